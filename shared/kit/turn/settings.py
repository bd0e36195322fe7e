"""Read a pattern's steps, routes or criteria from the user's TOML file."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from .errors import SetupError
from .schemas import validation_faults

T = TypeVar("T")
LARGEST_BYTES = 2**20


class Table(BaseModel):
    """A table of a settings file. Keys may have any letter case. Unknown ones are refused."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        plain = {key.lower().replace("-", "_"): value for key, value in table.items()}
        if len(plain) < len(table):
            raise ValueError("one key is given twice")
        return plain


def read_settings(path: Path, shape: type[T]) -> T:
    """The file as `shape`: a `Table`, or `dict[str, SomeTable]`. Raises a one-line `SetupError`."""
    try:
        if path.stat().st_size > LARGEST_BYTES:
            raise SetupError(f"{path} is over 1 MB.")
        return TypeAdapter(shape).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise SetupError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8, as TOML requires.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise SetupError(f"{path}: {validation_faults(error)}.") from None
