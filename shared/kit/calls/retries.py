"""Get one usable reply from a model, whatever it or its server does."""

import asyncio
import math
from functools import partial

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.errors import GraphBubbleUp

from ..turn.endings import Stop
from ..turn.errors import SetupError
from ..turn.history import with_note
from ..turn.running import current_node, tell
from ..turn.text import clip, one_line
from ..turn.waiting import OutOfTime
from . import faults
from .attachments import as_sent, unreadable_in
from .attempt import Reply, Request, attempt
from .context import Context
from .endpoint import Endpoint
from .replies import MALFORMED, finish_of, flaw_of
from .view import view_of

MOST_SHRINKS = 8
SECOND_CHANCES = {
    "empty_reply": ["Your last reply was empty. Go on with the task."] * 2,
    "cut_off": ["Your last reply was cut off at the length limit. Answer more briefly."],
    "invalid_format": ["Your last reply was malformed, and was discarded. Try again."],
}


async def usable_reply(endpoint: Endpoint, request: Request, context: Context) -> Reply:
    """Give an empty, cut-off or malformed reply another chance or two."""
    if endpoint.must_set_window:
        from ..providers.ollama import set_window

        await set_window(endpoint, current_node().meter.left("seconds", request.wrapping_up))
    messages, request.window = request.messages, int(endpoint.window / endpoint.density)
    if not any(message.type != "system" for message in messages):
        return Reply(stop=Stop("model_error", "There was no message to send."))
    if stop := unreadable_in(messages, endpoint.profile):
        return Reply(stop=stop)
    used = dict.fromkeys(SECOND_CHANCES, 0)
    while True:
        reply = await _fitting(endpoint, request, context)
        if (flaw := flaw_of(reply.message)) == "paused":
            from ..providers.claude import continued

            send = partial(_fitting, endpoint, context=context)
            reply = await continued(reply.message, request, send)
            flaw = flaw_of(reply.message)
        if reply.stop or not flaw:
            return reply
        if request.wrapping_up or used.get(flaw, 0) == len(SECOND_CHANCES.get(flaw, ())):
            return Reply(stop=Stop(flaw, _what_it_said(reply, flaw)))
        note, used[flaw] = SECOND_CHANCES[flaw][used[flaw]], used[flaw] + 1
        tell(note)
        request.messages = [*messages[:-1], with_note(messages[-1], note)]


async def _fitting(endpoint: Endpoint, request: Request, context: Context) -> Reply:
    """Send less and less, for as long as the server says that it is too much."""
    refused_size = math.inf
    for _ in range(MOST_SHRINKS):
        tool_tokens = endpoint.tool_tokens(request.tools)
        view, size = await view_of(request, tool_tokens, context, partial(_ask_alone, endpoint))
        if size >= refused_size or size > (endpoint.stated_window or math.inf):
            break
        reply, error = await _retrying(endpoint, request, as_sent(view, endpoint.profile), size)
        if not (error and reply.stop and reply.stop.reason == "context_overflow"):
            if refused_size < math.inf and not reply.stop:
                # Remembered, so that later calls need not overflow first.
                endpoint.window = min(endpoint.window, int(request.window * endpoint.density))
            return reply
        refused_size, smaller = size, min(request.window, size) * 2 // 3
        request.window = min(smaller, faults.stated_window(error) or smaller)
        tell("The request was too long. Sending less.")
    return Reply(stop=Stop("context_overflow", f"It needs about {size:,} tokens."))


async def _retrying(
    endpoint: Endpoint, request: Request, view: list[AnyMessage], size: int
) -> tuple[Reply, Exception | None]:
    failures = 0
    while True:
        adaptations = endpoint.adaptations
        try:
            return await attempt(endpoint, request, view, size), None
        except GraphBubbleUp:
            raise
        except OutOfTime:
            return Reply(stop=Stop("time_limit", "The model did not reply in time.")), None
        except Exception as error:
            kind, words = faults.kind_of(error), one_line(error, endpoint.secrets)
            if faults.VOID_THINKING.search(str(error)) and not request.thinks_anew:
                request.thinks_anew = True
                tell("The model's earlier thinking no longer fits the request. Leaving it out.")
                continue
            try:
                if endpoint.adapt(kind, error, bool(request.schema and not request.tools)):
                    endpoint.adaptations += 1
                    tell(f"{words} Trying another way.")
            except SetupError as not_copied:
                words = f"{words} {not_copied}"
            if endpoint.adaptations > adaptations:  # a parallel request may have been first
                continue
            failures += 1
            pause = faults.pause_after(error, failures)
            has_time = pause < current_node().meter.left("seconds", request.wrapping_up)
            if kind not in faults.PASSING or failures >= faults.ATTEMPTS or not has_time:
                return Reply(stop=Stop("model_error" if kind == "no_tools" else kind, words)), error
            tell(f"{words} Trying again in {pause:.1f} s.")
            await asyncio.sleep(pause)


async def _ask_alone(endpoint: Endpoint, text: str) -> Reply:
    return await usable_reply(endpoint, Request([HumanMessage(text)], ""), Context())


def _what_it_said(reply: Reply, flaw: str) -> str:
    """A filtered reply's own text is never passed on, only the provider's words of refusal."""
    if flaw == "invalid_format":
        return f"The provider ended it with: {', '.join(finish_of(reply.message) & MALFORMED)}"
    said = reply.message.additional_kwargs.get("refusal") if flaw == "filtered" else reply.text
    return f"It said: {clip(str(said), 2_000)}" if said else ""
