"""Who is calling. Put your own sign-in here: this one reads fixed tokens from the environment."""

import json
import os
import secrets
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

TOKENS: dict[str, str] = json.loads(os.environ["SERVICE_TOKENS"])  # {"TOKEN": "ROLE:NAME"}

Bearer = Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]


class User(NamedTuple):
    role: str  # customer or staff
    name: str


def signed_in(bearer: Bearer) -> User:
    for token, who in TOKENS.items():
        if secrets.compare_digest(token.encode(), bearer.credentials.encode()):
            return User(*who.split(":", 1))
    raise HTTPException(401, "Unknown token.", {"WWW-Authenticate": "Bearer"})


def name_of(user: User, needed_role: str) -> str:
    if user.role != needed_role:
        raise HTTPException(403, f"This needs the role {needed_role}.")
    return user.name


def customer_id(bearer: Bearer) -> str:
    return name_of(signed_in(bearer), "customer")


def staff_name(bearer: Bearer) -> str:
    return name_of(signed_in(bearer), "staff")
