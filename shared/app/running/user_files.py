"""Read the small files that flags name."""

import io
import os
from pathlib import Path

from ..errors import WrongCall
from ..terminal.console import note

LARGEST_BYTES = 4 * 2**20
OF_THE_STORE = r"PATTERNBOOK_DB|PG[A-Z_]+"  # the variables that opening it may need


def existing(path: str, flag: str) -> Path:
    expanded = os.path.expanduser(path)  # noqa: PTH111 (pathlib raises on odd names)
    if not os.path.exists(expanded):  # noqa: PTH110
        raise WrongCall(f"{flag}: {path or 'an empty path'} does not exist.")
    return Path(expanded).absolute()


def read_text(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
            raise WrongCall(f"{path} must be a file of at most {LARGEST_BYTES // 2**20} MB.")
        return decoded(path.read_bytes(), str(path))
    except OSError as error:
        raise WrongCall(f"{path} can't be read: {error.strerror}.") from None


def decoded(data: bytes, source: str) -> str:
    from ..documents.text import Unreadable, decode

    try:
        return decode(data, lambda doubt: note(f"Check {source}: {doubt}."))
    except Unreadable as error:
        raise WrongCall(f"{source} is {error}.") from None


def load_environment(file: Path, only: str | None = None) -> None:
    """Read a `.env` file, if it is there. What the environment already has stays."""
    if not file.is_file():
        return
    from dotenv.parser import parse_stream

    from ...kit.models.environment import add_to_environment

    text = read_text(file)
    if not only and (bad := [line for line in parse_stream(io.StringIO(text)) if line.error]):
        raise WrongCall(f"{file}, line {bad[0].original.line}: expected NAME=VALUE.")
    for warning in add_to_environment(text, only):
        note(f"Warning: {warning}")
