"""Ask a model for one usable reply, whatever it or its server does."""

import asyncio
import math
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from ..turn.budget import Budget
from ..turn.endings import Stop
from ..turn.errors import SetupError
from ..turn.history import with_note
from ..turn.nodes import current_step
from ..turn.text import clip, one_line
from ..turn.waiting import OutOfTime
from . import faults
from .attempt import Reply, Request, affordable, attempt
from .context import Context
from .endpoint import Endpoint
from .replies import flaw_of
from .view import view_of

MOST_SHRINKS = 8
SECOND_CHANCES = {
    "empty_reply": ["Your last reply was empty. Go on with the task."] * 2,
    "cut_off": ["Your last reply was cut off at the length limit. Answer more briefly."],
}


class Caller:
    """Calls `model` from inside a node: within the budget and the window, with retries."""

    def __init__(
        self,
        model: BaseChatModel,
        budget: Budget,
        *,
        tools: Sequence[BaseTool] = (),
        context: Context = Context(),
    ) -> None:
        self._context = context
        self._endpoint = Endpoint(model, tools, context.tokens)
        if budget.cost is not None and not self._endpoint.is_priced:
            raise SetupError(
                "A cost limit needs the price of the model and of any fallback, and one is not "
                "known. Give it with --price IN,OUT, or load_model(price=(IN, OUT))."
            )

    async def ask(self, messages: Sequence[AnyMessage], prompt: str = "") -> Reply:
        """Reply to a conversation, under the system `prompt`. The reply may call the tools."""
        return await self._ask(Request(messages, prompt, self._window(), with_tools=True))

    async def write(
        self,
        text: str,
        prompt: str = "",
        *,
        wrapping_up: bool = False,
        schema: dict[str, Any] | None = None,
    ) -> Reply:
        """Reply to `text` without tools. `wrapping_up` may spend what was kept back for it."""
        messages, window = [HumanMessage(text)], self._window()
        return await self._ask(Request(messages, prompt, window, False, wrapping_up, schema))

    def room(self, wrapping_up: bool = False) -> int:
        """How many tokens of text a call to `write` can carry, with room left to reply."""
        tokens = affordable(self._endpoint, wrapping_up) / self._endpoint.tokens_per_estimate
        return int(min(self._window(), tokens) * 0.6)

    def _window(self) -> int:
        """The window, in estimated tokens."""
        return int(self._endpoint.window / self._endpoint.density)

    async def _ask(self, request: Request) -> Reply:
        """Give an empty or cut-off reply another chance or two."""
        messages = request.messages
        if not any(message.type != "system" for message in messages):
            return Reply(stop=Stop("model_error", "There was no message to send."))
        chances = {flaw: list(notes) for flaw, notes in SECOND_CHANCES.items()}
        while True:
            reply = await self._fitting(request)
            if reply.stop or not (flaw := flaw_of(reply.message)):
                return reply
            if request.wrapping_up or not chances.get(flaw):
                return Reply(reply.message, Stop(flaw, _what_it_said(reply, flaw)))
            note = chances[flaw].pop()
            current_step().tell("notice", text=note)
            request.messages = [*messages[:-1], with_note(messages[-1], note)]

    async def _fitting(self, request: Request) -> Reply:
        """Send less and less, for as long as the server says that it is too much."""
        endpoint, refused_size = self._endpoint, math.inf
        for _ in range(MOST_SHRINKS):
            tool_tokens = endpoint.tool_tokens if request.with_tools else 0
            view, size = await view_of(request, tool_tokens, self._context, self)
            if size >= refused_size or size > (endpoint.stated_window or math.inf):
                break
            reply, error = await self._with_retries(request, view, size)
            if not (error and reply.stop and reply.stop.reason == "context_overflow"):
                if refused_size < math.inf and not reply.stop:
                    # Remembered, so that later calls need not overflow first.
                    endpoint.window = min(endpoint.window, int(request.window * endpoint.density))
                return reply
            refused_size, smaller = size, min(request.window, size) * 2 // 3
            request.window = min(smaller, faults.stated_window(error) or smaller)
            current_step().tell("notice", text="The request was too long. Sending less.")
        return Reply(stop=Stop("context_overflow", f"It needs about {size:,} tokens."))

    async def _with_retries(
        self, request: Request, view: list[AnyMessage], size: int
    ) -> tuple[Reply, Exception | None]:
        step, endpoint, failures = current_step(), self._endpoint, 0
        while True:
            try:
                return await attempt(endpoint, request, view, size), None
            except GraphBubbleUp:
                raise
            except OutOfTime:
                return Reply(stop=Stop("time_limit", "The model did not reply in time.")), None
            except Exception as error:
                kind, words = faults.kind_of(error), one_line(error, endpoint.secrets)
                if endpoint.adapt(kind, error):
                    step.tell("notice", text=f"{words} Trying without it.")
                    continue
                failures += 1
                pause = faults.pause_after(error, failures)
                has_time = pause < step.meter.left("seconds", request.wrapping_up)
                if kind not in faults.PASSING or failures >= faults.ATTEMPTS or not has_time:
                    reason = "model_error" if kind == "no_tools" else kind
                    return Reply(stop=Stop(reason, words)), error
                step.tell("notice", text=f"{words} Trying again in {pause:.1f} s.")
                await asyncio.sleep(pause)


def _what_it_said(reply: Reply, flaw: str) -> str:
    """A filtered reply's own text is never passed on, only the provider's words of refusal."""
    said = reply.message.additional_kwargs.get("refusal") if flaw == "filtered" else reply.text
    return f"It said: {clip(str(said), 2_000)}" if said else ""
