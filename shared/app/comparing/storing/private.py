"""Write files that only their owner can read. Results hold users' text, as the store does."""

import os
from pathlib import Path

OWNER_ONLY = 0o600


def append(file: Path, text: str) -> None:
    with open(file, "ab", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as stream:
        stream.write(text.encode(errors="replace"))
        stream.flush()
        os.fsync(stream.fileno())


def replace(file: Path, text: str) -> None:
    """Through a draft, so that a kill leaves either the old file or the new one."""
    draft = file.with_name(f".{file.name}.draft")
    draft.unlink(missing_ok=True)
    append(draft, text)
    draft.replace(file)
