"""Write tools, worked examples and a history as the plain chat turns of text ReAct."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.utils import merge_message_runs

from ..calls.arguments import types_of
from ..calls.replies import FORMAT_BREAK
from ..turn.history import to_json
from .examples import EXAMPLES, Example
from .grammar import Spec

SHORT_RESULT = 12  # characters
FORMAT = """\
To use a tool, reply:
Thought: what you need
Action: the tool's name
Action Input: its arguments, as JSON

Its result comes back as an Observation. When you can answer, reply:
Thought: why you can
Final Answer: the answer"""


def as_text_chat(
    messages: Sequence[BaseMessage], specs: Sequence[Spec], with_examples: bool
) -> list[BaseMessage]:
    prompts = [str(message.text) for message in messages if message.type == "system"]
    turns = list(_as_turns([m for m in messages if m.type != "system"], labelled=bool(specs)))
    if specs:
        prompts += ["Tools:\n" + "\n".join(map(_signature, specs)), FORMAT]
    if specs and with_examples:
        turns = [turn for example in EXAMPLES for turn in _shown(example)] + turns
    system = [SystemMessage("\n\n".join(prompts))] if prompts else []
    # Many chat templates insist that the user and the assistant take turns.
    return [*system, *merge_message_runs(turns)]


def _signature(spec: Spec) -> str:
    parameters = spec.get("parameters", {})
    properties, required = parameters.get("properties", {}), parameters.get("required", [])
    arguments = [
        f"{name}{'' if name in required else '?'}: {_type(schema)}"
        for name, schema in properties.items()
    ]
    notes = [f"\n  {n}: {s['description']}" for n, s in properties.items() if s.get("description")]
    return (
        f"- {spec['name']}({', '.join(arguments)}): {spec.get('description', '')}{''.join(notes)}"
    )


def _type(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return " | ".join(map(to_json, schema["enum"]))
    types = types_of(schema)
    is_simple = not types & {"array", "object"} and "format" not in schema
    return " | ".join(sorted(types)) or "any" if is_simple else to_json(schema)


def _shown(example: Example) -> list[BaseMessage]:
    turns: list[BaseMessage] = [HumanMessage(example.question)]
    for thought, calls in example.rounds:
        turns.append(AIMessage(_step(thought, [(name, args) for name, args, _ in calls])))
        turns += [_observed(result, args, len(calls)) for _, args, result in calls]
    results = [result for _, calls in example.rounds for _, _, result in calls]
    return [*turns, AIMessage(_final(example.answer, results[-1] if results else None))]


def _as_turns(messages: Sequence[BaseMessage], labelled: bool) -> Iterator[BaseMessage]:
    last_result: str | None = None
    asked: dict[str | None, Any] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            yield _observed(message.text, asked.get(message.tool_call_id, {}), len(asked))
        elif not isinstance(message, AIMessage):
            yield message
        elif not message.tool_calls:
            yield AIMessage(_final(message.text, last_result) if labelled else message.text)
        elif message.tool_calls[0]["name"] == FORMAT_BREAK:
            yield AIMessage(message.text or "...")
        else:
            asked = {call["id"]: call["args"] for call in message.tool_calls}
            yield AIMessage(
                _step(message.text, [(c["name"], c["args"]) for c in message.tool_calls])
            )
        last_result = str(message.text) if message.type == "tool" else None


def _step(thought: str, calls: Sequence[tuple[str, Any]]) -> str:
    actions = [f"Action: {name}\nAction Input: {to_json(args)}" for name, args in calls]
    return "\n".join([f"Thought: {thought}", *actions] if thought else actions)


def _observed(result: str, arguments: Mapping[str, Any], of: int) -> HumanMessage:
    """Where there are several results, each says which call it answers."""
    which = f"({', '.join(map(str, arguments.values()))[:80]}) " if of > 1 else ""
    return HumanMessage(f"Observation: {which}{result}")


def _final(answer: str, last_result: str | None) -> str:
    thought = "This is common knowledge." if last_result is None else "The observation answers it."
    if last_result and len(last_result) <= SHORT_RESULT:
        # Having just written the result, a small model keeps to it and copies no example's answer.
        thought = f"The result is {' '.join(last_result.split())}."
    return f"Thought: {thought}\nFinal Answer: {answer}"
