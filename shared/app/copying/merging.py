"""Merge two changed versions of a folder, in a scratch repository. Git also follows moved files."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import WrongCall

Files = Mapping[str, bytes]
SETTINGS = (
    "user.name=-",
    "user.email=-",
    "core.quotePath=false",
    f"core.attributesFile={os.devnull}",  # git reads the user's even without their config
    "merge.directoryRenames=false",
)


@dataclass(frozen=True)
class Merged:
    files: dict[str, bytes]
    clashes: list[str]
    diff: str  # from yours to the result


def merge(original: Files, yours: Files, new: Files) -> Merged:
    if not shutil.which("git"):
        raise WrongCall("update needs git for its merge, and git is not on the PATH.")
    with TemporaryDirectory() as scratch:
        repository = _Repository(Path(scratch))
        repository.commit(original)
        repository.git("branch", "yours")
        repository.commit(new)
        repository.git("switch", "yours")
        repository.commit(yours)
        repository.git("merge", "--no-ff", "--no-commit", "patternbook", may_clash=True)
        clashes = repository.git("diff", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]
        repository.git("add", "--all", "--force")
        return Merged(repository.files(), clashes, repository.git("diff", "--cached"))


class _Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.git("init", "--template=", "--initial-branch=patternbook")

    def git(self, *words: str, may_clash: bool = False) -> str:
        # The user's own settings could change line endings, run hooks or point at their project.
        variables = {name: one for name, one in os.environ.items() if not name.startswith("GIT_")}
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        line = ["git", *(word for one in SETTINGS for word in ("-c", one)), *words]
        done = subprocess.run(line, cwd=self._folder, env=variables, capture_output=True)
        if done.returncode not in (0, may_clash):
            cause = done.stderr.decode(errors="replace").strip()
            raise WrongCall(f"Nothing was updated, because git failed: {cause}")
        return done.stdout.decode(errors="replace")

    def commit(self, files: Files) -> None:
        self.git("rm", "-rfq", "--ignore-unmatch", ".")
        for place, content in files.items():
            (self._folder / place).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / place).write_bytes(content)
        self.git("add", "--all", "--force")
        self.git("commit", "--allow-empty", "--message=-")

    def files(self) -> dict[str, bytes]:
        places = self.git("ls-files", "-z").split("\0")[:-1]
        return {place: (self._folder / place).read_bytes() for place in places}
