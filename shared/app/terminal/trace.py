"""Show a run as it happens: input, decisions, observations and the answer."""

from typing import Any, TextIO

from rich.console import Console
from rich.status import Status
from rich.text import Text

from ...kit.turn.history import describe
from ...kit.turn.state import Usage
from ...kit.turn.text import clip
from .console import dollars, is_fancy, safe

LABEL_WIDTH = 13
LONGEST_TEXT = 700
COLOURS = {
    "Input": "cyan",
    "Thought": "bright_black",
    "Decision": "yellow",
    "Observation": "blue",
    "Error": "red",
    "Note": "magenta",
    "Progress": "magenta",
    "Reply": "green",
    "Answer": "green",
}


class Trace:
    def __init__(self, file: TextIO, is_live: bool = True) -> None:
        fancy = is_fancy() and file.isatty()
        self._console = Console(file=file, force_terminal=fancy, no_color=not fancy, soft_wrap=True)
        self._spinner = Status("working", console=self._console) if fancy and is_live else None
        self._streamed = ""
        self._shown_ids: set[str] = set()
        self._is_mid_line = False
        self.last_reply = ""

    def __call__(self, event: dict[str, Any]) -> None:
        text = str(event.get("text", ""))
        match event["event"]:
            case "token":
                self._shown_ids.add(event["id"])
                return self._token(text)
            case "discard" if event["id"] in self._shown_ids:  # what is printed can't be taken back
                self._shown_ids.remove(event["id"])
                self.line("Note", "The reply above is withdrawn.")
                self._streamed = self.last_reply = ""
            case "task" if text:  # a pattern that checks its input shows none until it has
                self.line("Input", clip(text, LONGEST_TEXT))
            case "reply":
                self._reply(text, event["calls"])
            case "result":
                self.line("Observation" if event["ok"] else "Error", clip(text, LONGEST_TEXT))
            case "progress":
                self.line("Progress", clip(str(event["data"]), LONGEST_TEXT))
            case "pause" | "end":
                return None
            case "notice":
                self.line("Note", text)
                self._streamed = ""
        return self.wait()

    def wait(self) -> None:
        if self._spinner and not self._is_mid_line:
            self._spinner.start()

    def line(self, label: str, text: str) -> None:
        self.rest()
        self._write(label, text, end="\n")

    def rest(self) -> None:
        """Stop what moves, and end a line that is being streamed."""
        if self._spinner:
            self._spinner.stop()
        if self._is_mid_line:
            self._console.print()
            self._is_mid_line = False

    def _token(self, text: str) -> None:
        self._streamed += text
        if self._is_mid_line:
            self._write("", text, end="")
        elif text.strip():
            self.rest()
            self._write("Reply", text.lstrip(), end="")
            self._is_mid_line = True

    def _reply(self, text: str, calls: list[Any]) -> None:
        if text and text not in self._streamed:
            self.line("Thought" if calls else "Reply", text)
        for call in calls:
            self.line("Decision", clip(describe(call), LONGEST_TEXT))
        self.rest()
        self._streamed, self.last_reply = "", text

    def _write(self, label: str, text: str, end: str) -> None:
        # Indented, so that no text can pass for a line of the trace.
        body = safe(text).replace("\n", "\n" + " " * LABEL_WIDTH)
        head = (label.ljust(LABEL_WIDTH) if label else "", f"bold {COLOURS.get(label, '')}")
        self._console.print(Text.assemble(head, body), end=end)


def totals(usage: Usage) -> str:
    return ", ".join(
        [
            _counted(usage["model_calls"], "model call"),
            _counted(usage["tool_calls"], "tool call"),
            spending(usage),
        ]
    )


def spending(usage: Any) -> str:
    cost = "cost unknown" if usage["cost"] is None else dollars(usage["cost"])
    cached = f" ({usage['cached_tokens']:,} cached)" if usage.get("cached_tokens") else ""
    tokens = f"{usage['input_tokens']:,} tokens in{cached}, {usage['output_tokens']:,} out"
    return f"{tokens}, {cost}, {usage['seconds']:.1f} s"


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
