"""Read a failed model call: what kind of fault it was, and whether to try again, and when."""

import random
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

from langchain_core.exceptions import ContextOverflowError, ModelRefusalError

ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 0.5
PASSING = ("server_error", "rate_limited")


def _words(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


OVERFLOW = _words(
    r"context.?(length|window|size|limit)",  # OpenAI, vLLM, llama.cpp, Ollama, LM Studio, LiteLLM
    r"(prompt|input|request) (is |was )?too (long|large)",  # Anthropic, Bedrock, Groq
    r"input token count.{0,40}exceeds",  # Gemini
    r"maximum (prompt|model|input|sequence) length|max_model_len",  # xAI, vLLM
    r"tokens? \+ .?max_new_tokens|must have less than \d+ tokens",  # Hugging Face TGI
    r"reduce the length|exceeded model token limit",
    r"too many (input )?tokens(?!,? (per|please wait))",
)
NO_QUOTA = _words(
    r"insufficient.?(quota|credit|balance|funds)|credit balance|billing.?(hard.?limit|not.?active)",
    r"exceeded your current quota(?!.*retry)|spend(ing)? limit|usage limits?",
)
DAILY_QUOTA = _words(r"quotaId\W+\w*PerDay")  # Gemini suggests a short wait for this one too
BAD_KEY = _words(r"(invalid|incorrect).{0,4}api.?key|api.?key.{0,4}(not valid|invalid|expired)")
FILTER = _words(r"content.?(filter|policy|management policy)|flagged (by|for)")
NO_TOOLS = _words(
    r"(not|n't) support (tool|function)|support tool use|--jinja|--enable-auto-tool-choice",
    r"(tools?|function|tool).?(calling|use)? (is |are )?not (supported|enabled)",
)
UNSENDABLE = _words(r"Blocks? of type \w+ (is )?not supported")  # from LangChain's own clients
BAD_GENERATION = _words("tool_use_failed|failed_generation|error parsing tool call")
NETWORK = _words("Connect|Timeout|Transport|Protocol|ReadError|JSONDecode|Unavailable|Incomplete")
BUSY = _words(r"overloaded|try again|temporar|No generations? (found|chunks)")
VOID_THINKING = _words(r"Invalid \W*signature\W* in \W*thinking|thinking.{1,40} cannot be modified")
# An error inside a stream has the stream's status, 200, so only its name tells: Anthropic, Bedrock.
IN_A_STREAM = {
    429: _words(r"rate_limit_error|throttlingException"),
    500: _words(r"'(api|timeout)_error'|(internalServer|modelStreamError|\w+Unavailable)Exception"),
}
STATED_WINDOW = _words(
    r"(?:context (?:length|window|size)|maximum(?: [a-z]+){0,4}?|n_ctx'?|limit|tokens >)"
    r"(?: is| of(?: only)?)?[ :(]+(\d[\d,]{2,})"
)
STATED_PAUSE = _words(r"(?:try again in|retry in|retry after|retryDelay\W+) ?([\d.]+) ?(ms|s)")


def kind_of(error: BaseException) -> str:
    """A key of `REASONS`, or `no_tools` for a model that has no native tool calling."""
    text, status = _text(error), _status(error)
    if BAD_GENERATION.search(text):  # first, since it quotes the model, which may say anything
        return "server_error"
    is_used_up = NO_QUOTA.search(text) and not 0 < _asked_pause(error) <= 120
    if status == 402 or is_used_up or DAILY_QUOTA.search(text):
        return "no_quota"
    if isinstance(error, ModelRefusalError) or (FILTER.search(text) and status < 500):
        return "filtered"
    if status == 403 and "model_not_found" in text:  # the key is good, but not for this model
        return "model_not_found"
    if status in (401, 403) or BAD_KEY.search(text):
        return "key_refused"
    if status == 429 and "request too large" not in text.lower():
        return "rate_limited"
    if isinstance(error, ContextOverflowError) or status == 413 or OVERFLOW.search(text):
        return "context_overflow"
    if UNSENDABLE.search(text):
        return "unreadable_attachment"
    if NO_TOOLS.search(text):
        return "no_tools"
    if status:
        if status in (408, 409, 425) or status >= 500:
            return "server_error"
        return "model_not_found" if status == 404 else "model_error"
    classes = " ".join(kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)
    is_passing = (
        getattr(error, "is_retryable", False) or NETWORK.search(classes) or BUSY.search(text)
    )
    return "server_error" if is_passing else "model_error"


def pause_after(error: BaseException, failures: int) -> float:
    """How long to wait before the next attempt: what the server asked for, or a growing pause."""
    backoff = FIRST_PAUSE_SECONDS * 2.0 ** (failures - 1) * random.uniform(1, 1.25)
    return max(backoff, _asked_pause(error))


def stated_window(error: BaseException) -> int | None:
    """The size of the model's window, where an overflow error gives it."""
    match = STATED_WINDOW.search(_text(error))
    return int(match[1].replace(",", "")) if match else None


def _asked_pause(error: BaseException) -> float:
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", None), "headers", None) or {}
        with suppress(KeyError, ValueError):
            return float(headers["retry-after-ms"]) / 1000
        with suppress(KeyError, ValueError):
            return float(headers["retry-after"])
        with suppress(KeyError, ValueError):
            return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    with suppress(ValueError):
        if match := STATED_PAUSE.search(_text(error)):
            return float(match[1]) / (1000 if match[2] == "ms" else 1)
    return 0


def _status(error: BaseException) -> int:
    """The HTTP status of the error, wherever its library keeps it, or 0."""
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        places = ((cause, "status_code"), (cause, "code"), (response, "status_code"))
        found = [getattr(holder, name, "") for holder, name in places]
        if isinstance(response, dict):  # from botocore
            found.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
        for status in map(str, found):
            if re.fullmatch(r"[45]\d\d", status):
                return int(status)
    return next((status for status, names in IN_A_STREAM.items() if names.search(_text(error))), 0)


def _text(error: BaseException) -> str:
    parts = (f"{cause} {getattr(cause, 'body', '')}"[:5_000] for cause in _causes(error))
    return " ".join(" ".join(parts).split())


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(5):
        if error is not None:
            yield error
            error = error.__cause__
