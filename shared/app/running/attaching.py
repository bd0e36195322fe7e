"""`--attach FILE`: the user's files, as LangChain's standard content blocks."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import WrongCall
from .user_files import existing, read_text

Block = dict[str, Any]

LARGEST_BYTES = 20 * 2**20  # of all the files together
PDF = "application/pdf"
# LangChain gives OpenAI the subtype as the format's name, and it knows only these two.
SPELLINGS = {"audio/x-wav": "audio/wav", "audio/mpeg": "audio/mp3"}


def attachments_from(names: Sequence[str]) -> list[Block]:
    paths = list(dict.fromkeys(existing(name, "--attach") for name in names))
    try:
        for path in paths:
            if not path.is_file():
                raise WrongCall(f"--attach: {path} is not a file. To search a folder, use --docs.")
        if sum(path.stat().st_size for path in paths) > LARGEST_BYTES:
            raise WrongCall(
                f"--attach takes at most {LARGEST_BYTES // 2**20} MB in all. "
                "To search longer documents, use --docs."
            )
        return list(map(_block_of, paths))
    except OSError as error:
        raise WrongCall(f"--attach: {error.filename} can't be read: {error.strerror}.") from None


def _block_of(path: Path) -> Block:
    """The content decides, since names mislead: `.ts` stands for video as well as TypeScript."""
    import filetype

    data = path.read_bytes()
    kind = filetype.guess_mime(data) if data else None
    # A text may start like a picture ("BMW"), but it has no NUL.
    if not kind or (kind != PDF and b"\0" not in data):
        return _text_block(path)
    medium, encoded = kind.partition("/")[0], base64.b64encode(data).decode()
    if kind == PDF:
        return {"type": "file", "base64": encoded, "mime_type": PDF, "filename": path.name}
    if medium in ("image", "audio", "video"):
        return {"type": medium, "base64": encoded, "mime_type": SPELLINGS.get(kind, kind)}
    raise WrongCall(
        f"--attach: {path} is not an image, PDF, audio, video or text file. "
        "Save it as one of those, or search it with --docs."
    )


def _text_block(path: Path) -> Block:
    if not (text := read_text(path)).strip():
        raise WrongCall(f"--attach: {path} is empty.")
    return {"type": "text-plain", "text": text, "mime_type": "text/plain", "title": path.name}
