"""The flags that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


class Limit(click.ParamType[float | str]):
    """A number, or `none` to lift the limit."""

    def __init__(self, kind: type[int] | type[float]) -> None:
        self.kind, self.name = kind, "n"

    def convert(self, value: Any, param: Any, ctx: Any) -> float | str:
        if str(value).lower() == "none":
            return "none"
        try:
            return self.kind(value)
        except ValueError:
            self.fail(f"'{value}' is not a {'whole ' * (self.kind is int)}number.", param, ctx)


def _group(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _flag(name: str, metavar: str, help_: str, **more: Any) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, help=help_, **more)


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
quiet = click.option("--quiet", "-q", is_flag=True, help="Show no trace.")
stream = click.option("--stream/--no-stream", default=True, help="Stream the model's replies.")
db = _flag(
    "--db", "PATH|URL", "A SQLite file or postgresql://... [default: PATTERNBOOK_DB, or a file]"
)
thread = _flag("--thread", "ID", "Start or continue the conversation of this name.")

# Each of these is a field of `options.Options`.
_MODEL = "--model", "PROVIDER:NAME", "openai:, anthropic:, google:, ollama:, local:FILE, embedded."
_BASE_URL = "--base-url", "URL", "The address of the model's server."
_PRICE = "--price", "IN,OUT", "Dollars a million tokens."
_PROMPT = "--prompt", "PRESET|FILE|TEXT", "The system prompt."
_of_a_client = _group(
    _flag("--model-option", "KEY=VALUE", "An option of the model's client.", multiple=True),
    click.option(
        "--tool-calling",
        type=click.Choice(["auto", "native", "text"], case_sensitive=False),
        default="auto",
        help="How the model calls tools.",
    ),
)
of_a_model = _group(_flag(*_MODEL), _flag(*_BASE_URL), _of_a_client)
_of_a_machine = _group(
    _flag("--docs", "PATH", "A file or folder to search."),
    click.option("--embeddings/--no-embeddings", default=None, help="Search by meaning too."),
    _flag("--allow-tool", "TOOL", "Keep only these tools. A TOOL may be a glob.", multiple=True),
    _flag("--deny-tool", "TOOL", "Remove these tools.", multiple=True),
)
_of_a_turn = _group(
    _flag("--tools", "FILE.py|NAME", "Your functions, or a ready-made tool.", multiple=True),
    _flag("--mcp", "FILE.json", "Tools from the servers of an `mcpServers` file."),
    _flag("--set", "KEY=VALUE", "One of the pattern's settings. `show` lists them.", multiple=True),
    _flag("--require-approval", "TOOL", "Pause for a person before it runs.", multiple=True),
    _flag("--auto-approve", "TOOL", "Run this destructive tool without asking.", multiple=True),
    _flag("--trusted", "TOOL", "No outsider can write what it returns.", multiple=True),
    _flag("--guard", "TOOL[:ARG,...]", "Ask unless a trusted source gave ARG.", multiple=True),
    _flag("--any-destination", "TOOL", "Let it take any URL or address.", multiple=True),
    _flag("--max-model-calls", "N", "Model calls in a turn. [default: 25]", type=Limit(int)),
    _flag("--max-tool-calls", "N", "Tool calls in a turn. [default: 200]", type=Limit(int)),
    _flag("--max-tokens", "N", "Tokens in a turn, in and out.", type=Limit(int)),
    _flag("--max-cost", "DOLLARS", "Cost of a turn.", type=Limit(float)),
    _flag("--timeout", "SECONDS", "Time for a turn. [default: 900]", type=Limit(float)),
    _flag("--tool-timeout", "SECONDS", "Time for a tool call. [default: 60]", type=Limit(float)),
    _flag("--context", "STRATEGY", "trim, summarize, or facts:FIELD,FIELD. [default: trim]"),
    _flag("--context-tokens", "N", "The size of the model's window.", type=int),
)
of_a_graph = _group(_flag(*_PRICE), _flag(*_PROMPT), _of_a_turn)
of_a_run = _group(of_a_model, _of_a_machine, of_a_graph)
of_a_comparison = _group(
    *(_flag(*flag, multiple=True) for flag in (_MODEL, _BASE_URL, _PRICE, _PROMPT)),
    _of_a_client,
    _of_a_machine,
    _of_a_turn,
)
