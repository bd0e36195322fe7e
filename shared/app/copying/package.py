"""What a copy needs to know of patternbook itself: its version, licence and requirements."""

import re
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

CHECKOUT = Path(__file__).parents[3]
# Only a local model needs it, and asking for one prints the install command.
NOT_NEEDED = {"xllamacpp"}
# These come with another requirement, which knows the versions that suit it.
COME_ALONG = {"openai", "referencing", "typing_extensions", "pydantic", "pydantic_core"}
# Where the start of a module's name does not say what to install.
PACKAGES = {
    "langgraph.checkpoint.sqlite": "langgraph-checkpoint-sqlite",
    "langgraph.checkpoint.postgres": "langgraph-checkpoint-postgres>=3.2,<3.3",
    "psycopg": "psycopg[binary]",
    "mcp": "langchain[mcp]",
    "fastmcp": "langchain[mcp]",
}


def version() -> str:
    return str(_project()["version"]) if _is_checkout() else metadata.version("patternbook")


def licence() -> bytes:
    if _is_checkout():
        return (CHECKOUT / "LICENSE").read_bytes()
    return (metadata.distribution("patternbook").read_text("licenses/LICENSE") or "").encode()


def requirements(modules: Iterable[str]) -> list[str]:
    """What to install for `modules` and the tests, in the versions that patternbook accepts."""
    declared = _project()["dependencies"] if _is_checkout() else metadata.requires("patternbook")
    ranges = {
        re.split(r"[^\w.-]", line)[0]: line.partition(";")[0].strip()
        for line in declared or []
        if "extra ==" not in line  # an installed package lists its extras' requirements too
    }
    installed = metadata.packages_distributions()
    names = {"pytest"}
    for module in modules:
        top = module.partition(".")[0]
        if known := [PACKAGES[start] for start in PACKAGES if f"{module}.".startswith(f"{start}.")]:
            names.update(known)
        elif top not in NOT_NEEDED | COME_ALONG:
            # A module may come from a part of the package that patternbook requires.
            name = top if top.replace("_", "-") in ranges else installed.get(top, [top])[0]
            names.add(name.lower().replace("_", "-"))
    return [ranges.get(name, name) for name in sorted(names)]


def _is_checkout() -> bool:
    return (CHECKOUT / "patternbook.py").is_file()


def _project() -> dict[str, list[str]]:
    return dict(tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"])
