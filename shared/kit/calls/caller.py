"""What a node calls: a model for one usable reply, or any step of the user's."""

from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage
from langchain_core.tools import BaseTool

from ..turn.budget import Budget
from ..turn.errors import SetupError
from ..turn.request import in_place_of_the_task, task_of
from ..turn.running import current_node
from ..turn.state import Model
from .attempt import Reply, Request, affordable
from .context import Context
from .endpoint import Endpoint
from .retries import usable_reply
from .steps import Step, run_code, run_graph, runs_as_a_graph
from .wrappers import as_configured, is_configurable


class Caller:
    """Calls `model` from inside a node: within the budget and the window, with retries.

    Only a call with `stream=True` shows its text under `stream_mode="messages"`.
    """

    def __init__(
        self,
        model: Model,
        budget: Budget,
        *,
        tools: Sequence[BaseTool] = (),
        context: Context = Context(),
    ) -> None:
        self._model, self._budget, self._tools, self._context = model, budget, tools, context
        self._fixed = None if is_configurable(model) else self._endpoint_of(model)

    async def ask(
        self,
        messages: Sequence[AnyMessage],
        prompt: str = "",
        *,
        tools: Collection[str] | None = None,
        schema: dict[str, Any] | None = None,
        stream: bool = False,
    ) -> Reply:
        """Reply to a conversation. It may call the `tools` of these names, or by default any."""
        endpoint = self._endpoint()
        # Always in the same order, or the provider's prompt cache would miss.
        offered = tuple(name for name in endpoint.tools if tools is None or name in tools)
        for name in set(tools or ()) - endpoint.tools.keys():
            raise SetupError(f"The tool {name!r} was chosen, but the agent has no such tool.")
        request = Request(messages, prompt, offered, schema=schema, stream=stream, is_resent=True)
        return await usable_reply(endpoint, request, self._context)

    async def write(
        self,
        text: str,
        prompt: str = "",
        *,
        wrapping_up: bool = False,
        schema: dict[str, Any] | None = None,
        stream: bool = False,
        alone: bool = False,
    ) -> Reply:
        """Reply to `text`, without tools. `wrapping_up` may spend what was kept back for it.

        Unless it is asked `alone`, the model also gets what the graph's caller sent: system
        messages, earlier turns and the task's attachments.
        """
        messages = [HumanMessage(text)] if alone else in_place_of_the_task(text, _conversation())
        request = Request(messages, prompt, (), wrapping_up, schema, stream)
        return await usable_reply(self._endpoint(), request, self._context)

    async def run(
        self,
        step: Step,
        task: str | Sequence[AnyMessage] | None = None,
        prompt: str = "",
        *,
        name: str = "",
        stream: bool = False,
        attempt: int = 0,
        context: Any = None,
        with_earlier_turns: bool = True,
    ) -> Reply:
        """Run a step: a system prompt, a function from text to text, or a graph over `messages`.

        It gets `task`, or by default the conversation. A graph's own results go into the state's
        `inner_results`, under `name`. Number each `attempt` at the same work, and a tool call that
        an earlier one made is not run again. `context` replaces LangGraph's runtime context.
        An address or a value in the system `prompt` is trusted, in a graph's tool calls too.
        """
        current_node().prompts.append(prompt)
        given = _conversation() if task is None else task
        if isinstance(given, str):
            given = in_place_of_the_task(given, _conversation(), with_earlier_turns)
        if runs_as_a_graph(step):
            return await run_graph(step, given, name, stream, attempt, context)
        if not isinstance(step, str):
            return await run_code(step, task_of(given))
        asked = in_place_of_the_task(task_of(given), given)
        request = Request(asked, f"{prompt}\n\n{step}".strip(), stream=stream)
        return await usable_reply(self._endpoint(), request, self._context)

    def room(self, wrapping_up: bool = False) -> int:
        """How many tokens of text a call to `write` can carry, with room left to reply."""
        endpoint = self._endpoint()
        tokens = affordable(endpoint, wrapping_up) / endpoint.tokens_per_estimate
        return int(min(endpoint.window / endpoint.density, tokens) * 0.6)

    def _endpoint(self) -> Endpoint:
        return self._fixed or self._endpoint_of(as_configured(self._model, current_node().config))

    def _endpoint_of(self, model: Model) -> Endpoint:
        endpoint = Endpoint(model, self._tools, self._context.tokens)
        if self._budget.cost is not None and not endpoint.is_priced:
            raise SetupError(
                "A cost limit needs the price of the model and of any fallback, but a price is "
                "not known. Give it with --price IN,OUT, or load_model(price=(IN, OUT))."
            )
        return endpoint


def _conversation() -> list[AnyMessage]:
    return current_node().read("messages") or []
