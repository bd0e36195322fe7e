"""What a step is, and how the work so far gets into its prompt."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from ..kit import SetupError, Stop, checked_step, fault_in, run_function
from ..kit import Step as Work

Finding = str | bool | None  # None or True passes a text, and words say what is wrong with it

BUILT_IN = ("task", "previous")
NAME = r"[^\W\d][\w-]*"
# Only a name in braces is a slot, so JSON needs no escaping. {{name}} is the plain text {name}.
SLOT = re.compile(rf"\{{(?P<plain>\{{{NAME}\}})\}}|\{{(?P<name>{NAME})\}}")


@dataclass(frozen=True)
class Step:
    """`prompt` may hold {task}, {previous} and any earlier step's {name}.

    A function or a compiled graph in its place gets the previous text, and gives the next.
    """

    prompt: Work
    check: Callable[[str], Finding | Awaitable[Finding]] | None = None

    @property
    def worker(self) -> Work:
        """What gets the request. For a prompt, that is the model with no further instructions."""
        return "" if isinstance(self.prompt, str) else self.prompt

    @property
    def is_function(self) -> bool:
        return callable(self.prompt)

    async def fault_in(self, draft: str) -> str | Stop | None:
        """What is wrong with `draft`, if anything, or a `Stop` if the check itself breaks."""
        return fault_in(await run_function(self.check, draft)) if self.check else None

    def request(self, task: str, results: Mapping[str, str]) -> str:
        """The prompt with its slots filled. One without slots is followed by the previous text."""
        if not isinstance(self.prompt, str):
            return [task, *results.values()][-1]
        values = {name.lower(): text for name, text in results.items()}
        values |= {"task": task, "previous": [task, *results.values()][-1]}
        prompt = self.prompt if _slots(self.prompt) else f"{self.prompt}\n\n{{previous}}"
        return SLOT.sub(lambda slot: slot["plain"] or values[slot["name"].lower()], prompt)


def validate(steps: Mapping[str, Step]) -> None:
    if not isinstance(steps, Mapping) or not steps:
        raise SetupError("A chain needs at least one step, in a mapping from name to Step.")
    known = list(BUILT_IN)
    for name, step in steps.items():
        if name.lower() in known:
            raise SetupError(f"The name {name!r} is taken. Rename that step.")
        _validate_step(name, step, known)
        known.append(name.lower())


def _validate_step(name: str, step: Step, known: list[str]) -> None:
    if not isinstance(step, Step) or not str(step.prompt).strip():
        raise SetupError(f"Step {name!r} must be a Step with a prompt.")
    checked_step(step.prompt, f"Step {name!r}")
    if step.check is not None and not callable(step.check):
        raise SetupError(f"The check of step {name!r} must be a function.")
    for slot in _slots(step.prompt) if isinstance(step.prompt, str) else ():
        if slot.lower() not in known:
            raise SetupError(
                f"Step {name!r} uses {{{slot}}}, which is not one of {', '.join(known)}. For "
                f"plain braces, write {{{{{slot}}}}}."
            )


def _slots(prompt: str) -> list[str]:
    return [slot["name"] for slot in SLOT.finditer(prompt) if slot["name"]]
