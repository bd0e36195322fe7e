"""Tool calling for any chat model that can follow instructions."""

import re
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, cast

from langchain_core.language_models import BaseChatModel, LangSmithParams, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.messages.tool import invalid_tool_call, tool_call
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import (
    Runnable,
    RunnableBinding,
    RunnableConfig,
)
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..calls.arguments import read_arguments, read_value
from ..calls.markup import WrittenCall, without_reasoning
from ..calls.replies import CORRECTED_TEXT, FORMAT_BREAK, flaw_of
from ..calls.sizes import text_tokens
from ..calls.wrappers import chat_models_in
from ..turn.history import to_json
from ..turn.private import names_of_model
from .grammar import Spec, json_grammar, step_grammar
from .react_parsing import LABEL, Parsed, answer_so_far, parse
from .react_prompt import FORMAT, as_text_chat

# The wrapper reports the call itself. The inner call would show in traces and streams twice.
UNSEEN: RunnableConfig = {"callbacks": []}
STOP = ["\nObservation:"]
OBSERVATION = re.compile(r"^\W*observation(?: ?\d+)?\W*:", re.IGNORECASE | re.MULTILINE)


class TextToolModel(BaseChatModel):
    """Drives `model` with Thought, Action and Action Input lines, and returns ordinary tool calls.

    With `grammar`, which llama.cpp understands, the model can write nothing but a valid step.
    """

    model: Any
    grammar: bool = False
    sends_stop: bool = True

    def model_post_init(self, context: Any) -> None:
        self.metadata = {**(self.metadata or {}), "wraps_a_model": True}

    @property
    def _llm_type(self) -> str:
        return "text-tools"

    @property
    def _inner(self) -> Any:
        """A binding with no callbacks of its own would take the run's, despite `UNSEEN`."""
        if isinstance(self.model, RunnableBinding):
            return self.model.with_config(UNSEEN | self.model.config)
        return self.model

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        """Traces name the model that answers, not this wrapper."""
        return cast(
            LangSmithParams, names_of_model(chat_models_in(self.model)[0], stop=stop, **kwargs)
        )

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        kwargs.pop("parallel_tool_calls", None)
        return self.bind(specs=[_spec(tool) for tool in tools], tool_choice=tool_choice, **kwargs)

    def preamble_tokens(self, tools: Sequence[Any]) -> int:
        """How much of the window the tools and their examples take."""
        preamble = as_text_chat([], [_spec(tool) for tool in tools], self.grammar)
        return sum(text_tokens(message.text) + 6 for message in preamble)

    def leave_out_refused(self, error: Exception) -> bool:
        """Reasoning models refuse `stop`. Without it, an invented observation is dropped later."""
        is_refused = self.sends_stop and bool(re.search(r"\bstop(.?sequences?)?\b", str(error)))
        self.sends_stop &= not is_refused
        return is_refused

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        exchange = _Exchange(self, messages, stop, **kwargs)
        return exchange.result(self._inner.invoke(exchange.chat, UNSEEN, **exchange.options))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        exchange = _Exchange(self, messages, stop, **kwargs)
        return exchange.result(await self._inner.ainvoke(exchange.chat, UNSEEN, **exchange.options))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        exchange = _Exchange(self, messages, stop, **kwargs)
        for chunk in self._inner.stream(exchange.chat, UNSEEN, **exchange.options):
            yield exchange.pass_on(chunk)
        yield exchange.last_chunk()

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        exchange = _Exchange(self, messages, stop, **kwargs)
        async for chunk in self._inner.astream(exchange.chat, UNSEEN, **exchange.options):
            yield exchange.pass_on(chunk)
        yield exchange.last_chunk()


class _Exchange:
    """One request in text, and its reply turned back into a message with calls."""

    def __init__(
        self,
        wrapper: TextToolModel,
        messages: list[BaseMessage],
        stop: list[str] | None,
        specs: Sequence[Spec] = (),
        tool_choice: Any = None,
        json_schema: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        specs, self.must_call = _choose(specs, tool_choice)
        self.schemas = {spec["name"]: spec["parameters"] for spec in specs}
        self.was_corrected = bool(messages) and messages[-1].name == FORMAT_BREAK
        # One tool that must be called is how LangChain asks for structured output.
        self.form = specs[0] if self.must_call and len(specs) == 1 else None
        if self.form:
            json_schema, specs = self.form["parameters"], []
            order = (
                f"{self.form.get('description', '')}\nReply with only JSON that fits this schema"
            )
            messages = [*messages, HumanMessage(f"{order.strip()}: {to_json(json_schema)}")]
        self.chat = as_text_chat(messages, specs, wrapper.grammar)
        self.options = options
        if stop := [*(stop or []), *(STOP if specs and wrapper.sends_stop else [])]:
            options["stop"] = stop
        if wrapper.grammar and (specs or json_schema):
            grammar = (
                json_grammar(json_schema) if json_schema else step_grammar(specs, self.must_call)
            )
            options["extra_body"] = {"grammar": grammar}
        self.chunks: list[Any] = []
        self.text = self.shown = ""

    def result(self, reply: AIMessage) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._converted(reply))])

    def pass_on(self, chunk: AIMessage) -> ChatGenerationChunk:
        """Only the answer streams. Until its label has come, the text may still be a call."""
        self.chunks.append(chunk)
        self.text += chunk.text
        sure = "" if self.form else answer_so_far(self.text) if self.schemas else self.text
        new, self.shown = sure[len(self.shown) :], max(sure, self.shown, key=len)
        return ChatGenerationChunk(message=AIMessageChunk(content=new))

    def last_chunk(self) -> ChatGenerationChunk:
        first, *rest = self.chunks or [AIMessageChunk(content="")]
        whole = self._converted(first + rest if rest else first)
        fields = whole.model_dump(exclude={"type", "id", "content"})
        if not whole.text.startswith(self.shown):  # what was streamed turned out to be reasoning
            fields["additional_kwargs"][CORRECTED_TEXT] = str(whole.text)
        rest_of_text = whole.text[len(self.shown) :]
        return ChatGenerationChunk(message=AIMessageChunk(content=rest_of_text, **fields))

    def _converted(self, reply: AIMessage) -> AIMessage:
        parsed = self._parsed(reply)
        message = AIMessage(
            parsed.thought if parsed.calls else parsed.answer or "",
            response_metadata=reply.response_metadata,
            usage_metadata=reply.usage_metadata,
        )
        if refusal := reply.additional_kwargs.get("refusal"):
            message.additional_kwargs["refusal"] = refusal
        for name, raw in parsed.calls:
            call_id = uuid.uuid4().hex[:9]
            if (arguments := read_arguments(raw)) is not None:
                message.tool_calls.append(tool_call(name=name, args=arguments, id=call_id))
            else:
                message.invalid_tool_calls.append(
                    invalid_tool_call(name=name, args=str(raw), id=call_id)
                )
        return message

    def _parsed(self, reply: AIMessage) -> Parsed:
        text = str(reply.text)
        if self.form:
            return Parsed(calls=[WrittenCall(self.form["name"], without_reasoning(text))])
        if not self.schemas:
            return Parsed(answer=text)
        parsed = parse(text, self.schemas)
        if parsed.calls or parsed.answer is not None:
            return parsed
        text = without_reasoning(text).strip()
        # Told once, a model that still writes plain prose is taken at its word.
        is_prose = self.was_corrected and not LABEL.search(text)
        if is_prose or not text or flaw_of(reply) or _is_json(text):
            return Parsed(answer=text)
        advice = f"Your reply had neither an Action nor a Final Answer.\n{FORMAT}"
        return Parsed(OBSERVATION.split(text)[0], [WrittenCall(FORMAT_BREAK, advice)])


def _spec(tool: Any) -> Spec:
    empty = {"type": "object", "properties": {}}
    return {"parameters": empty, **convert_to_openai_tool(tool)["function"]}


def _choose(specs: Sequence[Spec], choice: Any) -> tuple[Sequence[Spec], bool]:
    """The tools that `tool_choice` leaves, and whether one of them must be called."""
    if isinstance(choice, dict):
        choice = choice.get("function", choice)["name"]
    if choice == "none":
        return [], False
    return [s for s in specs if s["name"] == choice] or specs, choice not in (None, False, "auto")


def _is_json(text: str) -> bool:
    try:
        return isinstance(read_value(text), dict)
    except ValueError:
        return False
