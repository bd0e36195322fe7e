"""A chat model, with what has been learned about it: its price, its window and its refusals."""

import math
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding, RunnableWithFallbacks
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import SecretStr

from ..models.text_tools import TextToolModel, unwrapped
from ..turn.history import to_json
from .prices import price_of
from .replies import Schemas
from .sizes import text_tokens

ASSUMED_WINDOW = 128_000
REPLY_LIMIT_FIELDS = ("max_tokens", "max_output_tokens", "num_predict")
USUAL_REPLY_LIMIT = 16_000


class Endpoint:
    def __init__(self, model: BaseChatModel, tools: Sequence[BaseTool], window: int | None) -> None:
        self.model, self.tools = _told_its_window(model, window), tools
        specs = [convert_to_openai_tool(tool)["function"] for tool in tools]
        self.schemas: Schemas = {spec["name"]: spec.get("parameters", {}) for spec in specs}
        self._spec_tokens = text_tokens(to_json(specs)) if tools else 0
        core = unwrapped(self.model)
        self.price, self.may_switch = price_of(core), self.model is not core
        self.is_priced = all(price_of(one) for one in _models_in(self.model))
        self.streams = bool(getattr(core, "streaming", False))
        self.secrets = [v.get_secret_value() for v in vars(core).values() if type(v) is SecretStr]
        self.secrets += map(str, (getattr(core, "default_headers", None) or {}).values())
        own = getattr(core, "num_ctx", None) or (core.profile or {}).get("max_input_tokens")
        self.stated_window: int | None = min(filter(None, (window, own)), default=None)
        self.window = self.stated_window or ASSUMED_WINDOW
        self.tokens_per_estimate = self.density = 1.0
        self._longest_cap, self._last_cap = USUAL_REPLY_LIMIT, 0
        try:
            self._bind()
        except NotImplementedError:
            self._use_text_calls()

    def runnable(
        self, with_tools: bool, reply_limit: float, schema: dict[str, Any] | None
    ) -> Runnable[Any, Any]:
        is_capped = reply_limit < min(self._longest_cap, self.window // 2)
        model = _limited(self.model, reply_limit) if is_capped else self.model
        self._last_cap = 0 if model is self.model else int(reply_limit)
        if with_tools and self.tools:
            return self._bound if model is self.model else model.bind_tools(self.tools)
        if schema and isinstance(model, TextToolModel):
            return model.bind(json_schema=schema)
        return model

    def _use_text_calls(self) -> bool:
        """Switch to text tool calling, unless native calls were asked for by name."""
        insists = (unwrapped(self.model).metadata or {}).get("tool_calling") == "native"
        if insists or not self.tools or isinstance(self.model, TextToolModel):
            return False
        self.model = TextToolModel(model=self.model)
        self._bind()
        return True

    def calibrate(self, estimated: int, reported: int) -> None:
        """Figures and code take more tokens than prose does."""
        self.tokens_per_estimate = min(max(reported / estimated, 1), 4)
        if estimated > 500:  # in steps, or the cut would move with every call
            self.density = math.ceil(self.tokens_per_estimate * 4 - 0.25) / 4

    def adapt(self, kind: str, error: Exception) -> bool:
        """Do without what the server has refused, where that is possible. True if it was."""
        if kind == "no_tools":
            return self._use_text_calls()
        if self._last_cap and re.search(r"max_\w*tokens|completion tokens", str(error)):
            self._longest_cap, self._last_cap = self._last_cap // 2, 0  # more than it can write
            return True
        return kind == "model_error" and any(
            layer.leave_out_refused(error)
            for layer in (self.model, unwrapped(self.model))
            if hasattr(layer, "leave_out_refused")
        )

    def _bind(self) -> None:
        self._bound = self.model.bind_tools(self.tools) if self.tools else self.model
        self.tool_tokens = self._spec_tokens
        if self.tools and isinstance(self.model, TextToolModel):
            self.tool_tokens = self.model.preamble_tokens(self.tools)


def _models_in(model: Any) -> list[BaseChatModel]:
    """The chat model inside any wrappers, and each of its fallbacks."""
    if isinstance(model, RunnableWithFallbacks):
        return [one for runnable in model.runnables for one in _models_in(runnable)]
    if isinstance(model, TextToolModel | RunnableBinding):
        return _models_in(model.model if isinstance(model, TextToolModel) else model.bound)
    return [model]


def _told_its_window(model: BaseChatModel, window: int | None) -> BaseChatModel:
    """Ollama cuts a prompt to its small default window, with no error, unless it is told one."""
    core = unwrapped(model)
    if getattr(core, "num_ctx", 0) is not None:
        return model
    return _changed(model, "num_ctx", window or 8_192)


def _limited(model: BaseChatModel, tokens: float) -> BaseChatModel:
    """Keep the reply itself within what is left of the budget."""
    core = unwrapped(model)
    name = next((name for name in REPLY_LIMIT_FIELDS if name in type(core).model_fields), None)
    if name is None or tokens >= (getattr(core, name) or math.inf):
        return model
    return _changed(model, name, max(int(tokens), 1))


def _changed(model: BaseChatModel, name: str, value: int) -> BaseChatModel:
    if isinstance(model, TextToolModel):
        return model.model_copy(update={"model": _changed(model.model, name, value)})
    return model.model_copy(update={name: value}) if model is unwrapped(model) else model
