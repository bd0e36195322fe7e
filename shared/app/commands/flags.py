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


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
quiet = click.option(
    "--quiet", "-q", is_flag=True, help="Hide the trace of model calls and tool calls."
)
stream = click.option(
    "--stream/--no-stream",
    default=True,
    help="Show the model's replies as they arrive. This is on by default.",
)
db = _flag(
    "--db",
    "PATH|URL",
    "Where threads are stored: a SQLite file or a postgresql:// URL. [default: PATTERNBOOK_DB, or "
    "threads.db in your user data folder]",
)
thread = _flag(
    "--thread", "ID", "Start or continue the thread (a stored conversation) with this id."
)

# Each of these is a field of `options.Options`.
_MODEL = (
    "--model",
    "PROVIDER:NAME",
    "The model: openai:NAME, anthropic:NAME, google:NAME, ollama:NAME, local:FILE.gguf or "
    "embedded (a small local model). [default: PATTERNBOOK_MODEL, or a provider whose API key is "
    "set, or embedded]",
)
_BASE_URL = (
    "--base-url",
    "URL",
    "The URL of the model's server, such as an OpenAI-compatible endpoint.",
)
_PRICE = (
    "--price",
    "IN,OUT",
    "The model's price in dollars per million input and output tokens, as in 0.5,2.",
)
_PROMPT = (
    "--prompt",
    "PRESET|FILE|TEXT",
    "The system prompt: a preset that `show` lists, a file, or the text itself.",
)
_of_a_client = _group(
    _flag(
        "--model-option",
        "KEY=VALUE",
        "Pass an option to the model's client, as in temperature=0.",
        multiple=True,
    ),
    click.option(
        "--tool-calling",
        type=click.Choice(["auto", "native", "text"], case_sensitive=False),
        default="auto",
        help="Use the model's native tool calling, or parse tool calls from its text. With auto, "
        "text is used only if the model has no native tool calling. [default: auto]",
    ),
)
of_a_model = _group(_flag(*_MODEL), _flag(*_BASE_URL), _of_a_client)
_of_a_machine = _group(
    _flag("--docs", "PATH", "A file or folder of documents that the pattern can search."),
    click.option(
        "--embeddings/--no-embeddings",
        default=None,
        help="Search the documents with embeddings (semantic search) as well as by keyword.",
    ),
    _flag(
        "--allow-tool",
        "TOOL",
        "Give the model only these tools. TOOL is a name or a glob.",
        multiple=True,
    ),
    _flag(
        "--deny-tool",
        "TOOL",
        "Don't give the model these tools. TOOL is a name or a glob.",
        multiple=True,
    ),
)
_of_a_turn = _group(
    _flag(
        "--tools",
        "FILE.py|NAME",
        "Use the functions in a Python file as tools, or name a ready-made tool such as "
        "calculator.",
        multiple=True,
    ),
    _flag("--mcp", "FILE.json", "Use the tools of the MCP servers in this `mcpServers` file."),
    _flag(
        "--set",
        "KEY=VALUE",
        "Change a setting of the pattern. `show NAME` lists the settings.",
        multiple=True,
    ),
    _flag(
        "--require-approval",
        "TOOL",
        "Pause for human approval before each call to this tool.",
        multiple=True,
    ),
    _flag(
        "--auto-approve",
        "TOOL",
        "Run this tool without approval, even though it is marked as destructive.",
        multiple=True,
    ),
    _flag(
        "--trusted",
        "TOOL",
        "Trust this tool's results in the checks against prompt injection. Use it only if no "
        "outsider can influence those results.",
        multiple=True,
    ),
    _flag(
        "--guard",
        "TOOL[:ARG,...]",
        "Require approval for a call unless the value of each ARG came from a trusted source, "
        "such as the user. With no ARG, require approval once the model has read untrusted text.",
        multiple=True,
    ),
    _flag(
        "--any-destination",
        "TOOL",
        "Let this tool take any URL, email address or other destination without approval, even "
        "after the model has read untrusted text.",
        multiple=True,
    ),
    _flag("--max-model-calls", "N", "Maximum model calls per turn. [default: 25]", type=Limit(int)),
    _flag("--max-tool-calls", "N", "Maximum tool calls per turn. [default: 200]", type=Limit(int)),
    _flag(
        "--max-tokens", "N", "Maximum tokens per turn, counting input and output.", type=Limit(int)
    ),
    _flag("--max-cost", "DOLLARS", "Maximum cost per turn.", type=Limit(float)),
    _flag("--timeout", "SECONDS", "Time limit per turn. [default: 900]", type=Limit(float)),
    _flag(
        "--tool-timeout", "SECONDS", "Time limit per tool call. [default: 60]", type=Limit(float)
    ),
    _flag(
        "--context",
        "STRATEGY",
        "What to do when the history outgrows the context window: drop old messages (trim), "
        "summarize them (summarize), or keep the named fields of their tool results "
        "(facts:FIELD,FIELD). [default: trim]",
    ),
    _flag("--context-tokens", "N", "The size of the model's context window, in tokens.", type=int),
)
of_a_graph = _group(_flag(*_PRICE), _flag(*_PROMPT), _of_a_turn)
of_a_run = _group(of_a_model, _of_a_machine, of_a_graph)
of_a_comparison = _group(
    *(_flag(*flag, multiple=True) for flag in (_MODEL, _BASE_URL, _PRICE, _PROMPT)),
    _of_a_client,
    _of_a_machine,
    _of_a_turn,
)
