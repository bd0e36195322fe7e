"""Keep an index of the user's files in the cache, and bring it up to date."""

import hashlib
import json
import os
import sqlite3
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from langchain_core.embeddings import Embeddings

from ...kit.models.choosing import cache_folder
from ...kit.ready.keywords import KeywordIndex
from ...kit.ready.meaning import HybridIndex
from ...kit.turn.errors import SetupError
from .files import find_files, printable
from .readers import READERS, read_file

FORMAT = 1
READING = 3  # Raise it when a reader's passages change, and every file is read again.
MAX_NAMED = 10


class Note(NamedTuple):
    """What the index remembers of a file."""

    stamp: str
    passages: int
    problem: str
    doubt: str = ""


def open_documents(
    path: Path,
    report: Callable[[str], None],
    progress: Callable[[int, int], None],
    embeddings: Embeddings | None = None,
) -> KeywordIndex:
    """The index of a file or folder, after reading whatever changed since the last run.

    `report` gets a line for each thing skipped. `progress(done, total)` counts the files that
    need reading, and is not called when there are none. With `embeddings` it then counts the
    passages that need a vector, and the index searches by meaning too.
    """
    root = _resolve(path)
    files, problems = find_files(root)
    index, notes = _updated_index(root, files, progress, embeddings)
    problems |= {name: note.problem for name, note in notes.items() if note.problem}
    if not any(note.passages for note in notes.values()):
        index.close()
        raise SetupError(_nothing_readable(path, problems))
    for line in _skipped_lines(problems, {name for name in notes if notes[name].passages}):
        report(line)
    doubts = [f"Check {name}: {note.doubt}." for name, note in notes.items() if note.doubt]
    for line in doubts[:MAX_NAMED]:
        report(printable(line))
    if rest := doubts[MAX_NAMED:]:
        report(f"The encoding of {len(rest):,} more files is a guess.")
    return index


def _resolve(path: Path) -> Path:
    try:
        return path.expanduser().resolve(strict=True)
    except FileNotFoundError:
        raise SetupError(printable(f"No such file or folder: {path}")) from None
    except (OSError, RuntimeError, ValueError) as error:
        raise SetupError(printable(f"Can't open {path}: {error}")) from None


def _updated_index(
    root: Path,
    files: dict[str, Path],
    progress: Callable[[int, int], None],
    embeddings: Embeddings | None,
) -> tuple[KeywordIndex, dict[str, Note]]:
    folder = cache_folder() / "documents"
    file = folder / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:24]}-v{FORMAT}.sqlite"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            index, known = _open_or_rebuild(file, embeddings)
            try:
                notes = _refresh(index, known, files, progress)
                if isinstance(index, HybridIndex):
                    index.embed(progress)
                return index, notes
            except BaseException:
                index.close()
                raise
    except (OSError, sqlite3.Error) as error:
        advice = "Free some space, or set PATTERNBOOK_CACHE to another folder."
        raise SetupError(f"Can't keep the index in {folder}: {error}. {advice}") from None


def _open_or_rebuild(
    file: Path, embeddings: Embeddings | None
) -> tuple[KeywordIndex, dict[str, Note]]:
    try:
        return _open(file, embeddings)
    except (sqlite3.DatabaseError, ValueError, TypeError):  # Damaged, or of another format.
        for suffix in ("-wal", "-shm", ""):
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        return _open(file, embeddings)


def _open(file: Path, embeddings: Embeddings | None) -> tuple[KeywordIndex, dict[str, Note]]:
    if not file.exists():
        file.touch(mode=0o600)
    index = HybridIndex(path=file, embeddings=embeddings) if embeddings else KeywordIndex(path=file)
    try:
        index.check()
        return index, {name: Note(*json.loads(note)) for name, note in index.notes().items()}
    except BaseException:
        index.close()
        raise


def _refresh(
    index: KeywordIndex,
    known: dict[str, Note],
    files: dict[str, Path],
    progress: Callable[[int, int], None],
) -> dict[str, Note]:
    """Each file is stored on its own, so an interrupted run loses one file's work at most."""
    for name in known.keys() - files.keys():
        index.remove(name)
    notes = {name: known[name] for name in files if _is_current(known.get(name), files[name])}
    stale = [name for name in files if name not in notes]
    for done, name in enumerate(stale):
        progress(done, len(stale))
        notes[name] = _store(index, name, files[name])
    if stale:
        progress(len(stale), len(stale))
    return notes


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{READING} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_current(note: Note | None, path: Path) -> bool:
    try:
        return note is not None and note.stamp == _stamp(path)
    except OSError:
        return False


def _store(index: KeywordIndex, name: str, path: Path) -> Note:
    doubts: list[str] = []
    try:
        stamp = _stamp(path)  # Taken first, so that an edit during the read shows next time.
        passages, problem = read_file(path, name, doubts.append)
    except OSError as error:  # It may pass, so leave no stamp: the next run tries again.
        stamp, passages, problem = "", [], error.strerror or "can't be opened"
    note = Note(stamp, len(passages), problem, *doubts)
    index.put(name, passages, json.dumps(note))
    return note


def _skipped_lines(problems: dict[str, str], partly_read: set[str]) -> list[str]:
    # A document that failed matters more than a picture that lay beside it.
    names = sorted(problems, key=lambda name: (Path(name).suffix.lower() not in READERS, name))
    lines = [
        f"Skipped {'part of ' if name in partly_read else ''}{name}: {problems[name]}."
        for name in names[:MAX_NAMED]
    ]
    if rest := names[MAX_NAMED:]:
        causes = Counter(problems[name] for name in rest)
        counts = [f"{cause} ({count:,})" for cause, count in causes.most_common(3)]
        others = "; and other causes" if len(causes) > len(counts) else ""
        lines.append(f"Skipped {len(rest):,} more: {'; '.join(counts)}{others}.")
    return [printable(line) for line in lines]


def _nothing_readable(path: Path, problems: dict[str, str]) -> str:
    first = _skipped_lines(problems, set())[:1]
    formats = f"The supported file types are: {', '.join(READERS)}."
    return " ".join([printable(f"Nothing readable in {path}."), *first, formats])
