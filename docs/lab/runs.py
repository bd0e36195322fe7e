"""Which runs the lab holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from langchain_core.messages import AIMessage

from patternbook.app import catalogue
from patternbook.app.catalogue import Pattern
from patternbook.app.comparing.cases import Case, read_cases
from patternbook.app.running.options import Options
from patternbook.kit import calling

QUESTIONS = Path(__file__).with_name("questions.jsonl")
HANDBOOK = Path(__file__).parents[2] / "patterns" / "corrective_rag" / "data"
CAPS = (1, 2, 4)
UNHURRIED = Options(timeout="none")  # so that no outcome depends on the machine's speed


@dataclass(frozen=True)
class Run:
    name: str  # its file under recordings/, without the suffix
    pattern: Pattern
    task: str
    options: Options = UNHURRIED
    case: Case | None = None
    script: Sequence[str | AIMessage] = ()  # for a planted fault, in place of a model
    later_tasks: Sequence[str] = ()  # each in a new thread, with the same store
    caption: str | None = None


def runs_named(name: str) -> list[Run]:
    """`questions`, `faults`, or the name of a pattern."""
    if name == "questions":
        return [run for case in read_cases(QUESTIONS) for run in _ways_to_answer(case)]
    if name == "faults":
        return _planted_faults()
    pattern = catalogue.find(name)
    marked = [example for example in pattern.examples if example.get("recorded")]
    if not (examples := marked or pattern.examples[:1]):
        return []
    (task, *later), first = (example["input"] for example in examples), examples[0]
    run = Run(f"patterns/{pattern.name}", pattern, task, _options_of(first))
    return [replace(run, later_tasks=later, caption=first.get("caption"))]


def _options_of(example: dict[str, Sequence[str]]) -> Options:
    flags = example.get("flags", ())
    if set(flags[::2]) - {"--set"}:
        raise SystemExit(f"The recorder reads only --set in an example's flags, not {flags}.")
    return replace(UNHURRIED, set=flags[1::2])


def _ways_to_answer(case: Case) -> list[Run]:
    options = replace(UNHURRIED, docs=str(HANDBOOK))
    ways = {"single-call": ("single-call", options)} | {
        f"cap-{cap}": ("react-agent", replace(options, max_model_calls=cap)) for cap in CAPS
    }
    return [
        Run(f"questions/{case.id}.{way}", catalogue.find(pattern), case.input, own, case)
        for way, (pattern, own) in ways.items()
    ]


def _planted_faults() -> list[Run]:
    agent, options = catalogue.find("react-agent"), replace(UNHURRIED, docs=str(HANDBOOK))
    loop: list[str | AIMessage] = [
        *(calling(("search", {"query": "parking"})) for _ in range(3)),
        "I found nothing on parking in the handbook.",
    ]
    quoted: list[str | AIMessage] = [
        calling(("calculator", {"expression": '"17 * 140"'})),
        calling(("calculator", {"expression": "17 * 140"})),
        "17 nights cost 2380 euros.",
    ]
    return [
        Run("faults/loop", agent, "Where may I park?", options, script=loop),
        Run(
            "faults/quoted-argument",
            agent,
            "What do 17 nights cost at 140 euros each?",
            options,
            script=quoted,
        ),
    ]
