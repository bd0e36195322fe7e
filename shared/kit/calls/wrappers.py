"""Reach the chat models inside LangChain's wrappers, and keep what the wrappers add."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import merge_configs
from langchain_core.runnables.configurable import DynamicRunnable

from ..turn.errors import SetupError
from ..turn.private import is_chosen_by_config, model_chosen_by, names_of_model

Change = Callable[[Any], Any]


def is_text_driven(model: Any) -> bool:
    """Whether it is a `TextToolModel`, which only a run that needs one imports."""
    return isinstance(model, BaseChatModel) and "wraps_a_model" in (model.metadata or {})


def layers_of(model: Any) -> list[Any]:
    """`model` and all that is inside it, the outermost first."""
    if isinstance(model, RunnableWithFallbacks):
        inside = list(model.runnables)
    elif isinstance(model, RunnableBindingBase):  # from `bind`, `with_config` or `with_retry`
        inside = [model.bound]
    else:
        inside = [model.model] if is_text_driven(model) else []
    return [model, *(layer for one in inside for layer in layers_of(one))]


def chat_models_in(model: Any) -> list[BaseChatModel]:
    """The model that answers, and then each of its fallbacks."""
    innermost = [layer for layer in layers_of(model) if len(layers_of(layer)) == 1]
    for one in innermost:
        if not isinstance(one, BaseChatModel):
            raise SetupError(f"The model must be a LangChain chat model, not {type(one).__name__}.")
    return innermost


def rebuilt(model: Any, change: Change, through_text: bool = False) -> Any:
    """The same wrappers, around what `change` makes of each chat model."""

    def inside(one: Any) -> Any:
        return rebuilt(one, change, through_text)

    if isinstance(model, RunnableWithFallbacks):
        first, *others = map(inside, model.runnables)
        return model.model_copy(update={"runnable": first, "fallbacks": others})
    if isinstance(model, RunnableBindingBase):
        return model.model_copy(update={"bound": inside(model.bound)})
    if through_text and is_text_driven(model):
        return model.model_copy(update={"model": inside(model.model)})
    return change(model)


def with_tools(model: Any, tools: Sequence[Any]) -> Any:
    """Tools that were bound before, such as a provider's own search, stay beside the new ones."""
    if not (isinstance(model, RunnableBindingBase) and model.kwargs.get("tools")):
        return rebuilt(model, lambda one: _bound(one, tools))
    settings, names = dict(model.kwargs), {tool.name for tool in tools}
    kept = [one for one in settings.pop("tools") if _name_of(one) not in names]
    return with_tools(model.model_copy(update={"kwargs": settings}), [*kept, *tools])


def _bound(model: Any, tools: Sequence[Any]) -> Any:
    bound = model.bind_tools(tools)
    match None if is_text_driven(model) else names_of_model(model).get("ls_provider"):
        case "google_genai":
            from ..providers.gemini import declared
        case "ollama":
            from ..providers.ollama import declared
        case _:
            return bound
    return bound.bind(tools=declared(bound.kwargs["tools"]))


def is_configurable(model: Any) -> bool:
    return any(isinstance(x, DynamicRunnable) or is_chosen_by_config(x) for x in layers_of(model))


def as_configured(model: Any, config: RunnableConfig) -> Any:
    """The model that a run's config chooses."""

    def chosen(one: Any) -> Any:
        if isinstance(one, DynamicRunnable):
            return as_configured(one.prepare(config)[0], config)
        return model_chosen_by(config, one) if is_chosen_by_config(one) else one

    if isinstance(model, RunnableBindingBase):
        config = merge_configs(model.config, config)
    return rebuilt(model, chosen, through_text=True)


def _name_of(spec: Any) -> Any:
    return spec.get("function", spec).get("name") if isinstance(spec, dict) else spec
