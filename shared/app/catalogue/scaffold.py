"""Write a new pattern's folder from the template."""

import keyword
import re
from pathlib import Path

from ..errors import WrongCall
from ..terminal.console import note
from . import finding

TEMPLATE = Path(__file__).with_name("template")
PACKAGE_INIT = '''\
"""Your own patterns. These lines let pytest follow their `from ..kit import ...`."""

import patternbook

__path__ = [*__path__, *patternbook.__path__]
'''


def write(name: str) -> Path:
    name = finding.hyphenated(name)
    module = name.replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", module) or keyword.iskeyword(module):
        raise WrongCall(
            "A pattern's name must start with a letter and have only letters, digits and hyphens, "
            "as in my-pattern."
        )
    home = finding.home_for_new_patterns()
    folder = home / module
    if name in finding.names() or module in finding.RESERVED or folder.exists():
        raise WrongCall(f"The name {name} is taken. Choose another name.")
    if not home.name.isidentifier():
        raise WrongCall(
            f"{home} can't hold patterns: pytest needs its name to be a valid Python package name."
        )
    try:
        for template in sorted(TEMPLATE.rglob("*.txt")):
            file = folder / template.relative_to(TEMPLATE).with_suffix("")
            file.parent.mkdir(parents=True, exist_ok=True)
            text = template.read_text("utf-8")
            file.write_text(
                text.replace("NEW-NAME", name).replace("NEW_FOLDER", f"{home.name}/{module}"),
                "utf-8",
            )
        if not (home / "__init__.py").exists():
            (home / "__init__.py").write_text(PACKAGE_INIT, "utf-8")
        elif (
            home not in finding.ROOTS and b"patternbook" not in (home / "__init__.py").read_bytes()
        ):
            lines = PACKAGE_INIT.partition("\n")[2]
            note(f"To run the pattern's tests, add these lines to {home / '__init__.py'}:\n{lines}")
    except OSError as error:
        raise WrongCall(f"{folder} can't be written: {error.strerror}.") from None
    return folder
