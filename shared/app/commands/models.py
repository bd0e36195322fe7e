"""`model check`, `model pull`, `model list` and `model remove`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ..running.options import Options, without_credentials
from ..running.user_files import load_environment
from ..terminal import console
from ..terminal.console import say
from .flags import as_json, of_a_model


@click.group()
def model() -> None:
    """Check your model, or manage the embedded local model."""


@model.command()
@of_a_model
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    default=120,
    help="Time limit per check. [default: 120]",
)
@as_json
def check(timeout: float, as_json: bool, **given: Any) -> int:
    """Test what a model supports, such as tool calling.

    It sends a few small requests. If a check fails, it names a flag that fixes it, if there is one.
    """
    console.reserve_output()
    load_environment(Path(".env"))
    from ...kit import Budget
    from ...kit.models.choosing import address_in_environment, provider_of
    from ..probing.checking import findings
    from ..running import wiring

    wiring.collect_warnings(console.note)
    options, budget = Options(**given), Budget(seconds=timeout)
    choice, loaded = wiring.chosen_model(options), wiring.model_for(options)
    address = options.base_url or address_in_environment(provider_of(choice.name))
    console.note(wiring.model_line(choice, address and without_credentials(address)))
    found = []
    for one in findings(loaded, options, budget):
        found.append(one)
        if not as_json:
            mark = "FAIL" if one.status == "fail" else one.status
            say(f"{mark:4} {one.check}" + (f": {one.detail}" if one.detail else ""))
            if one.advice:
                say(f"     {one.advice}")
    if as_json:
        say(json.dumps([asdict(one) for one in found]))
    return int(any(one.status == "fail" for one in found))


@model.command()
def pull() -> None:
    """Download the embedded model now, so that runs work offline."""
    from ..embedded import cache

    say(f"The embedded model is at {cache.ensure()}")


@model.command("list")
@as_json
def list_(as_json: bool) -> None:
    """List the downloaded models and their sizes."""
    from ..embedded import cache

    found = cache.contents()
    if as_json:
        say(json.dumps([{"name": p.name, "path": str(p), "bytes": n} for p, n in found.items()]))
    else:
        lines = [f"{path}  {cache.gigabytes(size)}" for path, size in found.items()]
        say("\n".join(lines) or "No model is downloaded. `model pull` fetches it.")


@model.command()
@click.option("--unused", is_flag=True, help="Delete only a model that an earlier release used.")
def remove(unused: bool) -> None:
    """Delete the downloaded models. A run that needs one downloads it again."""
    from ..embedded import cache

    freed = cache.remove(only_unused=unused)
    say(f"Freed {cache.gigabytes(freed)}." if freed else "There is no such model to delete.")
