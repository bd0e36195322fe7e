"""Get a validated object from a model: by the provider's structured output, or by the prompt."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..turn.endings import Stop
from ..turn.history import to_json
from ..turn.schemas import check_json_schema, json_schema_faults, validation_faults
from ..turn.text import clip
from .arguments import read_value
from .attempt import Reply
from .caller import Caller

ATTEMPTS = 3
FENCE = re.compile(r"```\w*\n(.*?)```", re.DOTALL)


class Format:
    """A Pydantic model, a dataclass, a TypedDict or a JSON Schema that a reply must fit."""

    def __init__(self, schema: Any) -> None:
        if type(schema).__name__.endswith("Strategy"):  # as `create_agent` takes it
            schema = schema.schema
        self._adapter: TypeAdapter[Any] | None = (
            None if isinstance(schema, dict) else TypeAdapter(schema)
        )
        self.json_schema = self._adapter.json_schema() if self._adapter else schema
        if self._adapter is None:
            check_json_schema(schema)
        self.instruction = f"only JSON that fits this JSON Schema: {to_json(self.json_schema)}"

    def parse(self, text: str) -> Any:
        """Raises `ValueError`, with words that tell a model what to change."""
        for candidate in _candidates(text):
            with suppress(ValueError):
                value = read_value(candidate)
                break
        else:
            raise ValueError("it is not one whole JSON value")
        if self._adapter is None:
            if faults := json_schema_faults(value, self.json_schema):
                raise ValueError(faults)
            return value
        try:
            return self._adapter.validate_json(to_json(value))
        except ValidationError as error:
            raise ValueError(validation_faults(error)) from None
        except Exception as error:  # the user's own validator
            raise ValueError(repr(error)) from None

    def dump(self, value: Any) -> str:
        return (
            self._adapter.dump_json(value, by_alias=True).decode()
            if self._adapter
            else to_json(value)
        )


async def ask_for(
    caller: Caller, form: Format, text: str, prompt: str = "", *, alone: bool = False
) -> Reply:
    """A reply whose `value` fits `form`. One that doesn't goes back with its faults."""
    request = asked = f"{text}\n\nReply with {form.instruction}"
    for _ in range(ATTEMPTS):
        reply = await caller.write(request, prompt, schema=form.json_schema, alone=alone)
        if reply.stop:
            return reply
        try:
            return Reply(reply.message, value=form.parse(reply.text))
        except ValueError as error:
            faults = str(error)
            request = f"{asked}\n\nYou replied: {clip(reply.text, 2_000)}\nThat is wrong: {faults}"
    return Reply(stop=Stop("invalid_format", f"In the last one, {faults}."))


def _candidates(text: str) -> Iterator[str]:
    yield text
    if len(fenced := FENCE.findall(text)) == 1:
        yield fenced[0]
    if start := re.search(r"[{\[]", text):
        yield text[start.start() : max(text.rfind("}"), text.rfind("]")) + 1]
