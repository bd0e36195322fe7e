"""Skills: folders with a SKILL.md. The prompt lists them, and the model loads one when it must."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml  # type: ignore[import-untyped,unused-ignore]
from langchain_core.tools import BaseTool, ToolException

from ..kit import SetupError, as_tool, read_only, trusted
from .folder import Folder

SKILLS = ".skills"  # the folder in which the model sees their files
MOST_SKILLS = 200
LONGEST_DESCRIPTION = 1_024
LONGEST_LOADED = 18_000  # characters
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.{0,20000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
LISTING = "Before you do work that one of these skills covers, call load_skill and follow it."


class Skill(NamedTuple):
    name: str
    description: str
    instructions: str
    folder: Folder


class Skills:
    def __init__(self, root: Path | None) -> None:
        """`root` holds a folder for each skill, or is itself one."""
        self.root = root and root.resolve()
        self.by_name: dict[str, Skill] = {}
        for skill in map(_read, _skill_files(root) if root else ()):
            if self.by_name.setdefault(skill.name, skill) is not skill:
                raise SetupError(f"Two skills in {root} are named {skill.name}. Rename one.")

    def listing(self) -> str:
        lines = [f"- {name}: {skill.description}" for name, skill in self.by_name.items()]
        return "\n".join([LISTING, *lines]) if lines else ""

    def tools(self) -> list[BaseTool]:
        @trusted  # the user chose these instructions, as they chose the system prompt
        @read_only
        def load_skill(name: str) -> str:
            """Read a skill's instructions."""
            text, folder = self._named(name).instructions, f"{SKILLS}/{name}"
            is_cut = len(text) > LONGEST_LOADED
            rest = f" Its SKILL.md goes on, at offset {LONGEST_LOADED - len(text)}." * is_cut
            return f"{text[:LONGEST_LOADED]}\n[The files that it names are in {folder}/.{rest}]"

        return [as_tool(load_skill)] if self.by_name else []

    def paths(self, under: str) -> Iterator[str]:
        wanted, _, rest = under.removeprefix(SKILLS).lstrip("/").partition("/")
        for name in [wanted] if wanted else self.by_name:
            yield from (f"{SKILLS}/{name}/{one}" for one in self._named(name).folder.paths(rest))

    def read(self, path: str) -> str:
        name, _, rest = path.removeprefix(f"{SKILLS}/").partition("/")
        return self._named(name).folder.read(rest)

    def hold(self, place: Path) -> bool:
        roots = [self.root, *(skill.folder.root for skill in self.by_name.values())]
        return any(place.is_relative_to(root) for root in roots if root)

    def _named(self, name: str) -> Skill:
        if name not in self.by_name:
            raise ToolException(f"There is no such skill. There are: {', '.join(self.by_name)}.")
        return self.by_name[name]


def _skill_files(root: Path) -> list[Path]:
    if not root.is_dir():
        raise SetupError(f"The skills must be a folder, and {root} is not one.")
    name = "[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"
    if not (files := [*root.glob(name)] or sorted(root.glob(f"[!.]*/{name}"))):
        raise SetupError(f"There is no SKILL.md in {root}, or in a folder directly inside it.")
    if len(files) > MOST_SKILLS:
        raise SetupError(f"{root} has over {MOST_SKILLS} skills.")
    return files


def _read(file: Path) -> Skill:
    try:
        text = (folder := Folder(file.parent)).read(file.name)
        found = FRONT_MATTER.match(text)
        about = found and yaml.load(found[1], yaml.BaseLoader)  # it makes only texts and containers
    except ToolException as error:
        raise SetupError(f"{file}: {error}") from None
    except (yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "problem", None) or "it can't be read"
        advice = "Put a value that has a colon in quotes."
        raise SetupError(f"{file}: its front matter is not YAML: {cause}. {advice}") from None
    if not found or not isinstance(about, dict):
        raise SetupError(
            f"{file} must start with a name and a description in YAML, between lines of ---."
        )
    name, description = about.get("name"), about.get("description")
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]{1,64}", name):
        raise SetupError(f"{file} needs a name of up to 64 letters, digits and hyphens.")
    if not isinstance(description, str) or not 0 < len(description.strip()) <= LONGEST_DESCRIPTION:
        raise SetupError(f"{file} needs a description of up to {LONGEST_DESCRIPTION:,} characters.")
    return Skill(name, " ".join(description.split()), text[found.end() :].lstrip(), folder)
