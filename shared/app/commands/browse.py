"""`list` and `show`."""

import json
from dataclasses import asdict
from typing import Any

import click

from .. import catalogue
from ..catalogue import Pattern
from ..errors import WrongCall
from ..terminal.console import note, say
from .flags import as_json


@click.command("list")
@as_json
def list_(as_json: bool) -> None:
    """List the patterns."""
    patterns = []
    for folder in catalogue.folders():
        try:
            patterns.append(catalogue.adopt(folder))
        except WrongCall as error:
            note(f"Warning: {error.message}")
    if as_json:
        return say(json.dumps([_as_data(pattern) for pattern in patterns]))
    width = max((len(pattern.name) for pattern in patterns), default=0)
    return say("\n".join(f"{pattern.name:{width}}  {pattern.summary}" for pattern in patterns))


@click.command()
@click.argument("name")
@as_json
def show(name: str, as_json: bool) -> None:
    """Show a pattern's summary, examples, flags and settings."""
    pattern = catalogue.find(name)
    say(json.dumps(_as_data(pattern)) if as_json else _described(pattern))


def _as_data(pattern: Pattern) -> dict[str, Any]:
    return {"name": pattern.name, **asdict(pattern), "folder": str(pattern.folder)}


def _described(pattern: Pattern) -> str:
    sections = {
        "Examples": [_example(pattern, example) for example in pattern.examples],
        "Flags that it takes, besides those for the model, limits and output": [
            " ".join(f"--{flag}" for flag in pattern.accepts)
        ],
        "Presets for --prompt": [", ".join(pattern.prompts)],
        "Settings for --set": [_setting(key, about) for key, about in pattern.settings.items()],
        "Extra fields in its result": [", ".join(pattern.outputs)],
        "Related": [", ".join(pattern.related)],
        "Read": [str(pattern.folder / file) for file in ("README.md", "graph.py")],
    }
    shown = ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if any(lines)]
    return "\n\n".join([f"{pattern.name} ({pattern.kind}): {pattern.summary}", *shown])


def _example(pattern: Pattern, example: dict[str, Any]) -> str:
    return " ".join(["run", pattern.name, f'"{example["input"]}"', *example.get("flags", [])])


def _setting(key: str, about: dict[str, Any]) -> str:
    default = f", default {json.dumps(about['default'])}" if "default" in about else ""
    return f"{key} ({about['type']}{default}): {about['help']}"
