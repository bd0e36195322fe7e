"""Write a copy: all of it, or nothing, and never over what the user changed."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from ..errors import WrongCall

RECORD = ".patternbook.json"
RECORD_FORMAT = 1


class Destination:
    """A package in the user's project, with the record of what was copied into it before."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._hashes: dict[str, str] = {}
        self.kit_names: set[str] = set()
        self.backups: dict[str, str] = {}  # of each changed file that is overwritten: its new place
        if (folder / RECORD).is_file():
            self._read_record()

    def changes(self, files: Mapping[str, bytes], own: str, force: bool) -> dict[str, bytes]:
        """The files to write. `own` is the folder of the pattern that was asked for."""
        changes, clashes = {}, []
        for place, content in files.items():
            path, copied = self.folder / place, self._hashes.get(place)
            present = _hash(path.read_bytes()) if path.is_file() else None
            is_own = place.startswith(f"{own}/")
            # What an earlier copy brought stays, with any changes, while it has nothing to gain.
            is_settled = copied == _hash(content) or (copied and place.endswith("/run.py"))
            if present == _hash(content) or (present and is_settled and not is_own):
                continue
            changes[place] = content
            is_tuned = present and place.endswith("/run.py") and b"build_tuned" in path.read_bytes()
            if present not in (None, copied) or is_tuned:
                clashes.append(place)
        if clashes and not force:
            more = f" and {len(clashes) - 3} more" if len(clashes) > 3 else ""
            raise WrongCall(
                f"Nothing was copied: {', '.join(clashes[:3])}{more} in {self.folder} would be "
                "overwritten, with what you changed or tuned. Pass --force to do that, and keep "
                "a backup of each."
            )
        for place in clashes:
            self.backups[place] = self._free_place(place)
            changes[self.backups[place]] = (self.folder / place).read_bytes()
        return changes

    def write(self, changes: Mapping[str, bytes], files: Mapping[str, bytes], version: str) -> None:
        hashes = {place: _hash(content) for place, content in files.items()} | self._hashes
        hashes |= {place: _hash(files[place]) for place in changes.keys() & files.keys()}
        names = sorted(self.kit_names)
        record = {"format": RECORD_FORMAT, "version": version, "kit": names, "files": hashes}
        backups_first = {place: changes[place] for place in self.backups.values()} | dict(changes)
        self._write_all({**backups_first, RECORD: json.dumps(record, indent=1).encode()})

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
        except OSError as error:
            for leftover in [*drafts.values(), *reversed(made)]:
                with suppress(OSError):
                    leftover.rmdir() if leftover.is_dir() else leftover.unlink()
            raise WrongCall(f"Nothing was copied to {self.folder}: {error.strerror}.") from None
        for path, draft in drafts.items():
            draft.replace(path)

    def _read_record(self) -> None:
        try:
            record = json.loads((self.folder / RECORD).read_bytes())
            if record["format"] > RECORD_FORMAT:
                raise WrongCall(
                    f"{self.folder} was copied by a newer patternbook. Upgrade this one."
                )
            self._hashes, self.kit_names = dict(record["files"]), set(record["kit"])
        except (ValueError, KeyError, TypeError):
            raise WrongCall(
                f"{self.folder / RECORD} is damaged. Restore it, or delete it."
            ) from None


def _hash(content: bytes) -> str:
    """Git may change line endings on checkout, and that is no change of the user's."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
