"""A chat model, with what has been learned about it: its price, its window and its refusals."""

import math
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import SecretStr

from ..turn.features import optional
from ..turn.history import to_json
from ..turn.prices import is_claude, price_of
from ..turn.private import names_of_model
from .replies import Schemas, repair
from .sizes import text_tokens
from .wrappers import chat_models_in, is_text_driven, layers_of, rebuilt, with_tools

ASSUMED_WINDOW = 128_000
LEAST_OLLAMA_WINDOW = 8_192
REPLY_LIMIT_FIELDS = ("max_tokens", "max_output_tokens", "num_predict")
USUAL_REPLY_LIMIT = 16_000
MOST_BINDINGS = 64

Names = tuple[str, ...]  # of the tools that one request offers


class Endpoint:
    def __init__(self, model: Any, tools: Sequence[BaseTool], window: int | None) -> None:
        self.model, self.given_window, self.repair = model, window, repair
        self.tools = {tool.name: tool for tool in tools}
        self._specs = {tool.name: convert_to_openai_tool(tool)["function"] for tool in tools}
        core, *_ = models = chat_models_in(self.model)
        self.prices = list(map(price_of, models))  # the first model's, and then its fallbacks'
        self.price, self.is_priced = self.prices[0], all(self.prices)
        self.may_switch = len(models) > 1
        self.profile: dict[str, Any] = dict(core.profile or {})
        self.streams = any(getattr(one, "streaming", False) for one in models)
        self.secrets = [secret for one in models for secret in _secrets_of(one)]
        self.has_claude = self._caches = any(is_claude(names_of_model(one)) for one in models)
        self.must_set_window = any(getattr(one, "num_ctx", 0) is None for one in models)  # Ollama
        self.served_window: int | None = None  # by Ollama's `/v1`
        self.state_window(getattr(core, "num_ctx", None) or self.profile.get("max_input_tokens"))
        if getattr(core, "num_ctx", 0) is None:
            self.window = window or LEAST_OLLAMA_WINDOW  # until its server has been asked
        self.adaptations = 0
        self.tokens_per_estimate = self.density = 1.0
        self._longest_cap, self._last_cap = USUAL_REPLY_LIMIT, 0
        self._takes_schemas = True
        self._bindings: dict[Names, tuple[Runnable[Any, Any], Schemas, int]] = {}
        try:
            self._binding(tuple(self.tools))
        except NotImplementedError:
            self._use_text_calls()

    def state_window(self, own: int | None) -> None:
        self.stated_window = min(filter(None, (self.given_window, own)), default=None)
        self.window = self.stated_window or ASSUMED_WINDOW

    def use(self, model: Any) -> None:
        self.model, self._bindings = model, {}

    def schemas(self, tools: Names) -> Schemas:
        return self._binding(tools)[1]

    def tool_tokens(self, tools: Names) -> int:
        return self._binding(tools)[2]

    def runnable(
        self, tools: Names, reply_limit: float, schema: dict[str, Any] | None, is_resent: bool
    ) -> Runnable[Any, Any]:
        model, self._last_cap = self._binding(tools)[0], 0
        if reply_limit < min(self._longest_cap, self.window // 2):
            self._last_cap = max(int(reply_limit), 1)
            model = rebuilt(model, lambda one: _limited(one, self._last_cap), through_text=True)
        if is_resent and self._caches:
            from ..providers.claude import with_caching

            model = rebuilt(model, with_caching, through_text=True)
        if schema and not tools:
            return rebuilt(model, lambda one: self._held_to(schema, one))  # type: ignore[no-any-return]
        return model

    def calibrate(self, estimated: int, reported: int) -> None:
        """Figures and code take more tokens than prose does."""
        self.tokens_per_estimate = min(max(reported / estimated, 1), 4)
        if estimated > 500:  # in steps, or the cut would move with every call
            self.density = math.ceil(self.tokens_per_estimate * 4 - 0.25) / 4

    def adapt(self, kind: str, error: Exception, had_schema: bool) -> bool:
        """Do without what the server has refused, where that is possible. True if it was."""
        if kind == "no_tools":
            return self._use_text_calls()
        if self._caches and re.search(r"cache_control|cachePoint|prompt caching", str(error)):
            self._caches = False
            return True
        if "use /v1/responses" in str(error):  # OpenAI's newer models take tools only there
            return self._use_responses_api()
        adapting = (one for one in layers_of(self.model) if hasattr(type(one), "leave_out_refused"))
        if kind == "model_error" and any(one.leave_out_refused(error) for one in adapting):
            return True
        if self._last_cap and re.search(r"max_\w*tokens|completion tokens", str(error)):
            self._longest_cap, self._last_cap = self._last_cap // 2, 0  # more than it can write
            return True
        if kind != "model_error":
            return False
        was_held = had_schema and self._takes_schemas and self.profile.get("structured_output")
        self._takes_schemas &= not was_held  # the prompt has the schema too
        return bool(was_held)

    def _held_to(self, schema: dict[str, Any], model: Any) -> Any:
        """Use the provider's own structured output. LangChain's clients all take this spelling."""
        if is_text_driven(model):
            return model.bind(json_schema=schema)
        has_it = self._takes_schemas and (model.profile or {}).get("structured_output")
        if not has_it or schema.get("type") != "object":
            return model
        named = {"name": "reply", "schema": schema}
        return model.bind(response_format={"type": "json_schema", "json_schema": named})

    def _binding(self, names: Names) -> tuple[Runnable[Any, Any], Schemas, int]:
        """The model with these tools, their parameters, and how many tokens they take."""
        if binding := self._bindings.get(names):
            return binding
        if not names:
            return self.model, {}, 0
        tools, specs = [self.tools[name] for name in names], [self._specs[name] for name in names]
        in_text = [one for one in layers_of(self.model) if is_text_driven(one)]
        tokens = in_text[0].preamble_tokens(tools) if in_text else text_tokens(to_json(specs))
        schemas = {spec["name"]: spec.get("parameters", {}) for spec in specs}
        if len(self._bindings) >= MOST_BINDINGS:
            self._bindings = {}
        binding = self._bindings[names] = with_tools(self.model, tools), schemas, tokens
        return binding

    def _use_text_calls(self) -> bool:
        """Switch to text tool calling, unless native calls were asked for by name."""
        insists = (chat_models_in(self.model)[0].metadata or {}).get("tool_calling") == "native"
        if insists or not self.tools or any(map(is_text_driven, layers_of(self.model))):
            return False
        text_tools = optional("models.text_tools", "models", "Text tool calling")
        self.use(text_tools.TextToolModel(model=self.model))
        return True

    def _use_responses_api(self) -> bool:
        def switched(model: Any) -> Any:
            return model.model_copy(update={"use_responses_api": True}) if can(model) else model

        def can(model: Any) -> bool:
            return not getattr(model, "use_responses_api", True)

        if is_new := any(map(can, chat_models_in(self.model))):
            self.use(rebuilt(self.model, switched, through_text=True))
        return is_new


def _secrets_of(model: Any) -> list[str]:
    keys = [value.get_secret_value() for value in vars(model).values() if type(value) is SecretStr]
    return [*keys, *map(str, (getattr(model, "default_headers", None) or {}).values())]


def _limited(model: Any, tokens: int) -> Any:
    """Keep the reply itself within what is left of the budget."""
    name = next((name for name in REPLY_LIMIT_FIELDS if name in type(model).model_fields), None)
    if name is None or tokens >= (getattr(model, name) or math.inf):
        return model
    return model.model_copy(update={name: tokens})
