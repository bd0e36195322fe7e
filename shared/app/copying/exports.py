"""The kit's public names, and the `kit/__init__.py` that exports those which a copy has."""

import ast
from collections.abc import Collection
from pathlib import Path

from .features import feature_with

EXPORTS = "kit/__init__.py"
INIT = '''\
"""The part of patternbook {version}'s kit that was copied. `copy --with` rewrites this file."""

{imports}

__all__ = [
{names}
]
'''
LEFT_OUT = """
if not TYPE_CHECKING:

    def __getattr__(name):
        left_out = {{
{features}
        }}
        if name in left_out:
            raise ImportError(not_copied(name, left_out[name]))
        raise AttributeError(name)
"""


def exports_of(kit: Path) -> dict[str, str]:
    """The module of each of the kit's public names."""
    return names_in((kit / "__init__.pyi").read_bytes())


def names_in(source: bytes) -> dict[str, str]:
    imports = (node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom))
    return {alias.name: node.module or "" for node in imports for alias in node.names}


def place_of(module: str) -> str:
    return f"kit/{module.replace('.', '/')}.py"


def init_for(places: Collection[str], exports: dict[str, str], version: str) -> bytes:
    present = {name: module for name, module in exports.items() if place_of(module) in places}
    left_out = [
        f'            "{name}": "{feature}",'
        for name, module in exports.items()
        if name not in present and (feature := feature_with(module))
    ]
    imported = present | ({"not_copied": "turn.features"} if left_out else {})
    imports = ["from typing import TYPE_CHECKING", ""] if left_out else []
    for module in sorted(set(imported.values())):
        own = [name for name in imported if imported[name] == module]
        imports.append(f"from .{module} import {', '.join(own)}")
    names = "\n".join(f'    "{name}",' for name in sorted(present))
    text = INIT.format(version=version, imports="\n".join(imports), names=names)
    return (text + (LEFT_OUT.format(features="\n".join(left_out)) if left_out else "")).encode()
