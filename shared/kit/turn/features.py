"""Import a part of the kit that a copy may have left out."""

from importlib import import_module
from pathlib import Path
from typing import Any

from .errors import SetupError

KIT = __name__.removesuffix(".turn.features")


def optional(module: str, feature: str, purpose: str) -> Any:
    try:
        return import_module(f"{KIT}.{module}")
    except ModuleNotFoundError as error:
        if not str(error.name).startswith(f"{KIT}."):
            raise  # it is a library that is missing
        raise SetupError(not_copied(purpose, feature)) from None


def not_copied(purpose: str, feature: str) -> str:
    package = Path(__file__).parents[2]
    names = (file.parent.name.replace("_", "-") for file in package.glob("*/graph.py"))
    command = f'patternbook copy {min(names, default="NAME")} "{package}" --with {feature}'
    return f"{purpose} is not in this copy. Add it with: {command}"
