"""Write a copy: all of it, or nothing, and never over what the user changed."""

import hashlib
import io
import json
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from ..errors import WrongCall
from . import package
from .exports import EXPORTS, place_of
from .features import FEATURES

RECORD = ".patternbook.json"
RECORD_FORMAT = 2
PACK = ".patternbook.zip"  # the text that each file started from, which `update` merges against


@contextmanager
def naming_bad_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not error.filename:
            raise
        raise WrongCall(f"{error.filename} can't be used: {error.strerror}.") from None


class Destination:
    """A package in the user's project, with the record of what was copied into it before."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._hashes: dict[str, str] = {}
        self.originals: dict[str, bytes] = {}
        self.backups: dict[str, str] = {}  # of each changed file that is overwritten: its new place
        self.features: list[str] = []  # by name, because a later version may move their modules
        self.restored: list[str] = []  # the user had removed them
        if (folder / RECORD).exists() or (folder / PACK).exists():
            self._read_record()

    def changes(self, files: Mapping[str, bytes], own: str | None, force: bool) -> dict[str, bytes]:
        """The files to write. `own` is the folder of the pattern that is to be copied afresh."""
        if any(
            _hash(files[one]) != _hash(self.originals[one])
            for one in files.keys() & self.originals.keys() - {EXPORTS}
            if one.partition("/")[0] != own and not one.endswith("/run.py")  # flags change that
        ):
            raise WrongCall(
                f"Nothing was copied, because {self.folder} has the code of another version. "
                "Run `patternbook update` on it first."
            )
        changes, clashes = {}, []
        for place, content in files.items():
            path, copied = self.folder / place, self._hashes.get(place)
            present = _hash(path.read_bytes()) if path.is_file() else None
            is_own = place.partition("/")[0] == own
            # What an earlier copy brought stays, with any changes, while it has nothing to gain.
            is_settled = copied == _hash(content) or (copied and place.endswith("/run.py"))
            is_there = present == _hash(content) and place != EXPORTS  # its record may be behind
            if is_there or (present and is_settled and not is_own):
                continue
            changes[place] = content
            if copied and not present:
                self.restored.append(place)
            if place == EXPORTS and present and self._has_only_our_words(place, content):
                continue
            is_tuned = present and place.endswith("/run.py") and b"build_tuned" in path.read_bytes()
            if present not in (None, copied) or is_tuned:
                clashes.append(place)
        if clashes and not force:
            more = f" and {len(clashes) - 3} more" if len(clashes) > 3 else ""
            raise WrongCall(
                f"Nothing was copied: {', '.join(clashes[:3])}{more} in {self.folder} would be "
                "overwritten, along with your edits or the flags that you tuned them with. Pass "
                "--force to overwrite them and keep a backup of each."
            )
        for place in clashes:
            self.backups[place] = self._free_place(place)
            changes[self.backups[place]] = (self.folder / place).read_bytes()
        return changes

    def write(
        self,
        changes: Mapping[str, bytes],
        files: Mapping[str, bytes],
        originals: Mapping[str, bytes],
    ) -> None:
        hashes = {place: _hash(content) for place, content in files.items()} | self._hashes
        self._hashes = hashes | {one: _hash(files[one]) for one in changes.keys() & files.keys()}
        for place in (one for one in originals if one in changes or one not in self.originals):
            self.originals[place] = originals[place]
        backups_first = {place: changes[place] for place in self.backups.values()} | dict(changes)
        self._write_all(backups_first | self._record())

    def replace(
        self, changes: Mapping[str, bytes], removed: Sequence[str], originals: Mapping[str, bytes]
    ) -> None:
        """After a merge, from which on the copy rests on other `originals`."""
        others = {one: self._hashes[one] for one in self._hashes if one not in self.originals}
        self._hashes = others | {place: _hash(content) for place, content in originals.items()}
        self.originals = dict(originals)
        self._write_all({**changes, **self._record()})
        for place in removed:
            (self.folder / place).unlink()

    def _record(self) -> dict[str, bytes]:
        with ZipFile(pack := io.BytesIO(), "w") as archive:
            for place, content in sorted(self.originals.items()):  # undated, so that it is stable
                archive.writestr(ZipInfo(place), content, ZIP_DEFLATED)
        record = {
            "format": RECORD_FORMAT,
            "version": package.version(),
            "features": [
                name
                for name, modules in FEATURES.items()
                if all(place_of(one) in self.originals for one in modules)
            ],
            "files": dict(sorted(self._hashes.items())),
        }
        return {PACK: pack.getvalue(), RECORD: json.dumps(record, indent=1).encode()}

    def _has_only_our_words(self, place: str, content: bytes) -> bool:
        """A formatter changes the layout, the quotes and the order of imports, but no word."""
        texts = (self.folder / place).read_bytes(), self.originals.get(place, b""), content
        now, *ours = (sorted(re.findall(rb"\w+", text)) for text in texts)
        return now in ours

    def _free_place(self, place: str) -> str:
        """An earlier backup is never overwritten either."""
        names = (f"{place}.backup{number if number > 1 else ''}" for number in count(1))
        return next(name for name in names if not (self.folder / name).exists())

    def _write_all(self, files: Mapping[str, bytes]) -> None:
        """Each file is written beside its place first, so a full disk leaves the old ones whole."""
        drafts: dict[Path, Path] = {}
        made: list[Path] = []
        try:
            for place, content in files.items():
                path = self.folder / place
                if path.is_dir():
                    raise IsADirectoryError(0, f"{place} is a folder")
                made += [folder for folder in reversed(path.parents) if not folder.exists()]
                path.parent.mkdir(parents=True, exist_ok=True)
                drafts[path] = path.with_name(f".{path.name}.draft")
                drafts[path].write_bytes(content)
                if path.exists():
                    shutil.copymode(path, drafts[path])
        except OSError as error:
            for leftover in [*drafts.values(), *reversed(made)]:
                with suppress(OSError):
                    leftover.rmdir() if leftover.is_dir() else leftover.unlink()
            raise WrongCall(f"Nothing was written to {self.folder}: {error.strerror}.") from None
        for path, draft in drafts.items():
            draft.replace(path)

    def _read_record(self) -> None:
        try:
            record = json.loads((self.folder / RECORD).read_bytes())
            is_newer = _release(record["version"]) > _release(package.version())
            if is_newer or record["format"] > RECORD_FORMAT:
                raise WrongCall(
                    f"{self.folder} was copied by a newer patternbook. Upgrade patternbook."
                )
            self._hashes = dict(record["files"])
            if record["format"] == 1:
                raise WrongCall(self._how_to_move_on())
            with ZipFile(self.folder / PACK) as archive:
                self.originals = {place: archive.read(place) for place in archive.namelist()}
            self.features = [name for name in record.get("features", []) if name in FEATURES]
            # A merge of two branches can leave the record of one beside the pack of the other.
            kit = {one for one in {*self._hashes, *self.originals} if one.startswith("kit/")}
            is_mixed = any(self._hashes[one] != _hash(self.originals[one]) for one in kit)
            if is_mixed or any(map(_leaves_the_copy, self.originals)):
                raise ValueError
        except (ValueError, KeyError, TypeError, OSError, BadZipFile, zlib.error):
            raise WrongCall(
                f"{RECORD} or {PACK} in {self.folder} is missing or damaged, or they don't match. "
                "Restore both from the same commit, or copy into a new folder."
            ) from None

    def _how_to_move_on(self) -> str:
        present = {one: self.folder / one for one in self._hashes if (self.folder / one).is_file()}
        changed = [
            place
            for place, path in present.items()
            if _hash(text := path.read_bytes()) != self._hashes[place] or b"def build_tuned" in text
        ]
        removed = [place for place in self._hashes if place not in present]
        return (
            f"{self.folder} was copied by an earlier patternbook, which kept no originals to "
            "merge with. It was left as it is, and still works. To upgrade, copy its patterns "
            "into a new folder, make your changes there again, and put that folder in its place. "
            f"You changed: {', '.join(changed) or 'nothing'}."
        ) + (f" You removed: {', '.join(removed)}." if removed else "")


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?:^|\.)(\d+)", version.partition("+")[0])]


def _leaves_the_copy(place: str) -> bool:
    parts = place.replace("\\", "/").split("/")
    return ":" in place or any(not part or part.startswith(".") for part in parts)


def _hash(content: bytes) -> str:
    """Git may change line endings on checkout, and that is no change of the user's."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
