"""What a route is, and how the model is asked to choose one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..kit import Format, SetupError, Step, checked_step

OTHER = "other"
NAME = re.compile(r"[^:|\n]*[^\W_][^:|\n]*")  # LangGraph keeps : and | out of a node's name
ANY_LABEL = Format(
    {"type": "object", "properties": {"route": {"type": "string"}}, "required": ["route"]}
)


@dataclass(frozen=True)
class Route:
    """`handler` is a prompt, a function from the task to the answer, or another graph."""

    description: str
    handler: Step = ""
    examples: Sequence[str] = ()


def with_fallback(routes: Mapping[str, Route]) -> dict[str, Route]:
    """The routes, checked. Unless one is called `other`, a plain one of that name is added."""
    if not isinstance(routes, Mapping) or not routes:
        raise SetupError("Routing needs at least one route, in a mapping from name to Route.")
    for name, route in routes.items():
        _validate(name, route)
        if (first := named(name, routes)) != name:
            raise SetupError(f"The routes {first!r} and {name!r} have the same name.")
    return {**routes} if named(OTHER, routes) else {**routes, OTHER: Route("None of the above.")}


def menu(routes: Mapping[str, Route]) -> str:
    """The routes and their examples, as the classifier reads them."""
    lines = [f"- {name}: {route.description}" for name, route in routes.items()]
    lines += [
        f"\nMessage: {example}\n{ANY_LABEL.dump({'route': name})}"
        for name, route in routes.items()
        for example in route.examples
    ]
    return "\n".join(lines)


def choice_of(names: Iterable[str]) -> Format:
    return Format(ANY_LABEL.json_schema | {"properties": {"route": {"enum": list(names)}}})


def label_in(reply: str) -> str:
    """Models that are asked for JSON sometimes send the bare label."""
    with suppress(ValueError):
        return str(ANY_LABEL.parse(reply)["route"])
    return reply


def named(label: str, names: Iterable[str]) -> str | None:
    """The name that `label` spells, whatever its case, quotes or separators."""
    return next((name for name in names if _plain(name) == _plain(label)), None)


def _plain(label: str) -> str:
    return re.sub(r"[\s_-]+", " ", label.casefold()).strip(" \"'`*.")


def _validate(name: str, route: Route) -> None:
    if not NAME.fullmatch(name):
        raise SetupError(
            f"A route's name needs a letter or digit, and can't contain : or |. Rename {name!r}."
        )
    if not isinstance(route, Route) or not route.description.strip():
        raise SetupError(f"Route {name!r} must be a Route with a description.")
    checked_step(route.handler, f"Route {name!r}")
    if isinstance(route.examples, str):
        raise SetupError(f"The examples of route {name!r} must be a list.")
