"""LangChain's OpenAI client, made to cope with the many servers that only nearly speak its API."""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import urlsplit

from langchain_core.exceptions import ModelAPIError
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import Field

from ..turn.private import messages_in
from .wire import CALL_EXTRAS, SENT_BACK, Assembly, text_of

# Options that a request can do without, if the server refuses them.
OPTIONAL = ("stream_options", "temperature", "top_p", *SENT_BACK)
# OpenAI's reasoning models refuse the older name. Ollama and others ignore the newer one.
REPLY_LIMITS = ("max_tokens", "max_completion_tokens")
NO_REASONING = re.compile(r"reasoning_content.{0,40}(must be passed back|is missing)")
OTHER_REFUSALS = {"streaming": r"['\"]stream['\"]", "system role": r"(?i)system.? (role|message)"}
REFUSAL = re.compile(
    r"unsupported|unknown|unrecogni[sz]ed|unexpected|extra|not (support|allowed|permitted)",
    re.IGNORECASE,
)


class ErrorInReply(ModelAPIError):
    """A server sent HTTP 200, and then an error or something that is no completion."""

    def __init__(self, body: Any) -> None:
        super().__init__(str(body)[:2_000])
        self.code = body.get("code") if isinstance(body, dict) else None


class OpenAICompatible(ChatOpenAI):
    refused: set[str] = Field(default_factory=set, exclude=True)

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    def leave_out_refused(self, error: Exception) -> bool:
        """Remember which optional field `error` complains of. True if there is a new one."""
        text = str(error)
        if getattr(error, "status_code", None) not in (400, 422, 500):
            return False
        named = {"no reasoning"} if NO_REASONING.search(text) else set()
        if not named and REFUSAL.search(text):
            optional = (*OPTIONAL, *self._limit_names()[:1])
            named |= {name for name in optional if re.search(rf"\b{name}\b", text)}
            named |= {name for name, words in OTHER_REFUSALS.items() if re.search(words, text)}
        new, self.refused = named - self.refused, self.refused | named
        self.disable_streaming = self.disable_streaming or "streaming" in self.refused
        return bool(new)

    def _get_request_payload(self, input_: Any, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **kwargs)
        if "messages" in payload:  # the Responses API has `input`, and carries its own reasoning
            history = messages_in(self, input_)
            for message, sent in zip(history, payload["messages"], strict=True):
                if message.type == "ai":
                    self._send_back(message.additional_kwargs, sent)
            if "system role" in self.refused:
                _fold_system_prompt(payload["messages"])
        if limit := payload.pop("max_completion_tokens", None):
            payload |= dict.fromkeys(self._limit_names()[:1], limit)
        return {name: value for name, value in payload.items() if name not in self.refused}

    def _limit_names(self) -> list[str]:
        """The names that the limit on a reply may still have, the likeliest first."""
        host = urlsplit(self.openai_api_base or "https://api.openai.com").hostname or ""
        is_openai = host.endswith((".openai.com", ".azure.com"))
        names = reversed(REPLY_LIMITS) if is_openai else REPLY_LIMITS
        return [name for name in names if name not in self.refused]

    def _send_back(self, kept: dict[str, Any], sent: dict[str, Any]) -> None:
        sent.update({name: kept[name] for name in SENT_BACK if name in kept.keys() - self.refused})
        if "no reasoning" in self.refused:  # DeepSeek wants some even in another model's reply
            sent["reasoning_content"] = sent.get("reasoning_content") or " "
        calls = sent.get("tool_calls", [])
        for call, extras in zip(calls, kept.get(CALL_EXTRAS, []), strict=False):
            call.update({name: extras[name] for name in extras.keys() - self.refused})

    def _create_chat_result(self, response: Any, generation_info: Any = None) -> ChatResult:
        body = response.model_dump(warnings=False) if hasattr(response, "model_dump") else response
        choice = _first_choice(body)
        if not isinstance(choice.get("message"), dict):
            raise ErrorInReply("The reply holds no message.")
        assembly = Assembly()
        assembly.add(choice["message"], is_whole=True)
        assembly.add_usage(body.get("usage"))
        plain = {"role": "assistant", "content": text_of(choice["message"].get("content"))}
        result = super()._create_chat_result(
            body | {"choices": [choice | {"message": plain}], "usage": assembly.usage},
            generation_info,
        )
        message = result.generations[0].message
        assert isinstance(message, AIMessage)
        message.tool_calls, message.invalid_tool_calls = assembly.calls()
        message.additional_kwargs |= assembly.extras()
        if hasattr(response, "choices") and hasattr(response.choices[0].message, "parsed"):
            message.additional_kwargs["parsed"] = response.choices[0].message.parsed
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: Any, default_chunk_class: type, base_generation_info: Any
    ) -> ChatGenerationChunk | None:
        """Pass the text on. The rest waits in `wire` until the stream can be read as a whole."""
        if "type" in chunk and "choices" not in chunk:  # an event of the SDK's structured output
            return super()._convert_chunk_to_generation_chunk(chunk, default_chunk_class, None)
        choice = _first_choice(chunk)
        delta = choice.get("delta") or {}
        plain = choice | {"delta": {"role": "assistant", "content": text_of(delta.get("content"))}}
        converted = super()._convert_chunk_to_generation_chunk(
            chunk | {"choices": [plain], "usage": None}, default_chunk_class, base_generation_info
        )
        assert converted is not None
        converted.message.additional_kwargs["wire"] = (delta, chunk.get("usage"))
        return converted

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        assembly = Assembly()
        for chunk in super()._stream(*args, **kwargs):
            yield assembly.take_from(chunk)
        yield assembly.last_chunk()

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        assembly = Assembly()
        async for chunk in super()._astream(*args, **kwargs):
            yield assembly.take_from(chunk)
        yield assembly.last_chunk()


def _fold_system_prompt(messages: list[dict[str, Any]]) -> None:
    """Gemma's templates have no system role."""
    if len(messages) > 1 and messages[0]["role"] == "system":
        prompt = messages.pop(0)["content"]
        if isinstance(task := messages[0]["content"], str):
            messages[0]["content"] = f"{prompt}\n\n{task}"
        else:
            messages[0]["content"] = [{"type": "text", "text": prompt}, *task]


def _first_choice(body: Any) -> dict[str, Any]:
    if not isinstance(body, dict):
        raise ErrorInReply(body)
    choice = (body.get("choices") or [{}])[0] or {}
    if error := body.get("error") or choice.get("error"):
        raise ErrorInReply(error)
    if choice.get("finish_reason") in ("error", "abort", "insufficient_system_resource"):
        raise ErrorInReply(f"The reply ended with '{choice['finish_reason']}'.")
    return choice
