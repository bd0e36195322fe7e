"""Let a pattern's `run.py` run alone, with `python -m`."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from .models.choosing import MODEL_FOR_KEY, choose_model
from .models.environment import add_to_environment
from .models.loading import load_model
from .tracing.switch import traced
from .turn.errors import SetupError
from .turn.private import INTERRUPT
from .turn.state import Graph

THREAD: RunnableConfig = {"configurable": {"thread_id": "main"}}
EXIT_CODES = {"answered": 0, "failed": 1, "stopped": 3, "paused": 4}


def main(build: Callable[..., Graph], price: tuple[float, float] | None = None) -> NoReturn:
    """Run the task on the command line, with the model that `PATTERNBOOK_MODEL` names."""
    try:
        if Path(".env").is_file():
            for note in add_to_environment(Path(".env").read_text("utf-8-sig", "replace")):
                print(note, file=sys.stderr)
        if any(re.fullmatch(r"--[a-z-]+(=.*)?|-h", word) for word in sys.argv[1:]):
            raise SetupError("This script takes only the task. Pass options to `build` in code.")
        if not (task := " ".join(sys.argv[1:]).strip()):
            raise SetupError('Give the task as an argument: "What is 17 * 23?"')
        graph = build(load_model(_chosen_model(), price=price), checkpointer=InMemorySaver())
        graph = traced(graph)
        result = graph.invoke({"messages": [("user", task)]}, THREAD)
        while (pauses := result.get(INTERRUPT)) and sys.stdin.isatty():
            answers = {pause.id: _ask(pause.value["pending"]) for pause in pauses}
            result = graph.invoke(Command(resume=answers), THREAD)
    except SetupError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except (KeyboardInterrupt, EOFError):
        sys.exit(130)
    if pauses:
        print(
            "A call needs approval, and nothing was run. Run this in a terminal to approve it.",
            file=sys.stderr,
        )
        sys.exit(EXIT_CODES["paused"])
    for refusal in result.get("refused", ()):
        print(_printable(refusal), file=sys.stderr)
    if result["detail"] and result["detail"] not in result["answer"]:
        print(result["detail"], file=sys.stderr)
    print(_printable(result["answer"]))
    sys.exit(EXIT_CODES[result["status"]])


def _printable(text: str) -> str:
    """Without control characters, which could redraw a terminal, or any that it can't show."""
    encoding = sys.stdout.encoding or "utf-8"
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _ask(pending: list[dict[str, Any]]) -> dict[str, dict[str, str]]:
    decisions = {}
    for call in pending:
        if "why" in call:
            print(_printable(call["why"]), file=sys.stderr)
        print(f"Run {call['name']} with {json.dumps(call['args'])}? (yes/no)", file=sys.stderr)
        decisions[call["id"]] = {"action": "approve" if input().strip() == "yes" else "reject"}
    return decisions


def _chosen_model() -> str:
    choice = choose_model()
    if choice.is_last_resort:
        keys = ", ".join(MODEL_FOR_KEY)
        raise SetupError(f"Set PATTERNBOOK_MODEL (as in openai:NAME), or one of {keys}.")
    print(f"Model: {choice.name} ({choice.because})", file=sys.stderr)
    return choice.name
