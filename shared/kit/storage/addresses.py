"""Tell a Postgres URL from a path, and show it without its password. This needs no driver."""

import re
import sys
from typing import Any
from urllib.parse import unquote

from ..turn.errors import SetupError
from ..turn.features import optional

URL = re.compile(
    r"(?P<scheme>postgres(?:ql)?://)(?:(?P<user>[^:@/?]*)(?::(?![^@]*password=)[^@/]*)?@)?"
    r"(?P<place>[^@?]*)(?:\?(?P<query>[^@]*))?"
)
NOT_A_PATH = re.compile(r"://|^postgres(ql)?:|(^|\s)password\s*=")
SECRET = re.compile(r"password|secret|_key$")
BAD_URL = (
    "The database must be a SQLite file's path, or postgresql://USER:PASSWORD@HOST:PORT/NAME. In "
    "a password, write @ as %40, / as %2F, & as %26 and % as %25."
)


def is_postgres(where: object) -> bool:
    """What is neither is refused, and never repeated: any part of it could be a password."""
    if URL.fullmatch(str(where)):
        return True
    if NOT_A_PATH.search(str(where)):
        raise SetupError(BAD_URL)
    return False


def without_password(url: str) -> str:
    if not (parts := URL.fullmatch(url)):
        raise SetupError(BAD_URL)
    pairs = (parts["query"] or "").split("&")
    query = "&".join(pair for pair in pairs if not SECRET.search(unquote(pair.partition("=")[0])))
    user = f"{parts['user']}@" if parts["user"] else ""
    return f"{parts['scheme']}{user}{parts['place']}{query and '?'}{query}"


def postgres_part(module: str) -> Any:
    """Import a module of the kit that only Postgres needs."""
    try:
        return optional(module, "postgres", "Postgres")
    except ImportError:
        packages = 'langgraph-checkpoint-postgres "psycopg[binary,pool]"'
        raise SetupError(f'Postgres needs: "{sys.executable}" -m pip install {packages}') from None
