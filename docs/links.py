"""Links are written to hold on GitHub. This makes those that leave `docs/` hold in the site."""

import posixpath
import re
from pathlib import Path

from pattern_pages import address_of_folder, anchor_of, source_files

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
CODE_OR_LINK = re.compile(
    r"^ *(?P<fence>`{3,}).*?^ *(?P=fence)$|\]\((?P<path>[^\s():#]+)(?P<anchor>#[^\s)]*)?\)",
    re.MULTILINE | re.DOTALL,
)
SHOWN_AS_THEY_ARE = {".gif", ".jpeg", ".jpg", ".pdf", ".png", ".svg", ".webp"}
UNSEARCHED = "---\nsearch:\n  exclude: true\n---\n"


class Links:
    def __init__(self) -> None:
        self.linked: dict[str, str | bytes] = {}  # the files that have no other place in the site

    def rewritten(self, markdown: str, folder: Path, address: str) -> str:
        """`markdown` was written in `folder`, and becomes the page at `address`."""

        def relinked(found: re.Match[str]) -> str:
            if found["fence"] or not (target := self._target((folder / found["path"]).resolve())):
                return found[0]
            if "#" not in target and not target.startswith("source/"):
                target += found["anchor"] or ""
            return f"]({posixpath.relpath(target, posixpath.dirname(address) or '.')})"

        return CODE_OR_LINK.sub(relinked, markdown)

    def _target(self, file: Path) -> str | None:
        """None leaves the link as it is, for MkDocs to check."""
        folder = file if file.is_dir() else file.parent
        if folder.parent == ROOT / "patterns" and (folder / "pattern.toml").exists():
            if file in (folder, folder / "README.md"):
                return address_of_folder(folder.name)
            if file in source_files(folder):
                return f"{address_of_folder(folder.name)}#{anchor_of(file.name)}"
        if file.is_relative_to(DOCS) and file.suffix != ".py":
            return file.relative_to(DOCS).as_posix()
        if file.is_relative_to(ROOT) and file.is_file():
            return self._added(file)
        return None

    def _added(self, file: Path) -> str:
        name = file.relative_to(ROOT).as_posix()
        if file.suffix.lower() in SHOWN_AS_THEY_ARE:
            self.linked[f"source/{name}"] = file.read_bytes()
            return f"source/{name}"
        # MkDocs leaves out names that start with a dot, and takes README.md for a folder's index.
        address = f"source/{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')}.md"
        code = f"``````{file.suffix[1:]}\n{file.read_text('utf-8')}\n``````"
        self.linked[address] = f"{UNSEARCHED}# `{name}`\n\n{code}\n"
        return address
