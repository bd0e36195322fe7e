"""A contender whose tools and documents are ready. Its graph is built anew for each run."""

import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from ....kit import Approval, Budget, Graph
from ....kit.approval.gate import matching
from ....kit.models.choosing import is_local
from ....kit.tools.declared import is_destructive
from ...errors import WrongCall, unknown
from ...running import wiring
from ...running.options import Options
from ...running.tool_policy import with_policy
from ..cases import Case
from ..scorers import label_instruction
from .case_settings import with_settings
from .case_tools import tools_of
from .contenders import Contender
from .own_graphs import OwnGraph
from .script import listed_calls


class Entrant:
    def __init__(
        self,
        contender: Contender,
        brought: Sequence[BaseTool],
        labels: Sequence[str],
        scratch: Path,
        tasks_folder: Path,
    ) -> None:
        """`brought` has the tools of all the cases, since a flag may name any of them."""
        self.contender, self._brought, self._labels = contender, brought, labels
        self._scratch, self._tasks_folder = scratch, tasks_folder
        pattern, options = contender.pattern, contender.options
        self._arguments = wiring.arguments_for(pattern, options, brought)
        if labels and pattern.takes_labels:
            self._arguments["labels"] = labels
        self._offered = [tool.name for tool in self._usual_tools()]
        self.budget: Budget = self._arguments["budget"]
        self.is_own = isinstance(pattern, OwnGraph)
        for tool in filter(is_destructive, self._arguments.get("tools", ()) if self.is_own else ()):
            raise WrongCall(
                f"{tool.name} is destructive, and {pattern.name} would run it without approval. "
                "Leave it out with --deny-tool, or have that graph load the tool and require "
                "approval for it."
            )

    def check(self, cases: Sequence[Case], model: Any) -> None:
        """Build the graph once, so that a wrong call is refused before any case runs."""
        for case in cases:
            self._options_for(case)
        self._check_names(cases)
        with self.built(cases[0], model):
            pass

    @contextmanager
    def built(self, case: Case, model: Any) -> Iterator[Graph]:
        """With a thread, a memory and a folder for its demo's files that no other run has."""
        pattern, arguments = self.contender.pattern, self._arguments_for(case)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            arguments |= {key: Path(folder, key) for key in self._default_places(arguments)}
            yield wiring.build(pattern, model, arguments, InMemorySaver(), InMemoryStore())

    def context(self, case: Case) -> Any:
        return wiring.runtime_context(self.contender.pattern, self._options_for(case))

    def task(self, case: Case, turn: Case) -> str:
        pattern, task = self.contender.pattern, turn.input
        is_labelled = turn.expected or turn is case.parts[-1]
        if self._labels and is_labelled and not pattern.takes_labels:
            task = f"{task}\n\n{label_instruction(self._labels)}"
        return wiring.prepared_input(pattern, self._options_for(case), task)

    def offered(self, case: Case) -> list[str]:
        if not (tools := self._brought_by(case)):
            return self._offered
        return [tool.name for tool in with_policy(tools, self.contender.options)]

    def _check_names(self, cases: Sequence[Case]) -> None:
        """A misspelt name would hold back nothing, or count nothing."""
        pattern = self.contender.pattern
        brought = {tool.name for tool in self._brought if "tools" in pattern.accepts}
        names = {*brought, *self._offered, *pattern.own_tools}
        for glob in self.contender.options.require_approval if brought else ():
            if not matching(glob, names):
                raise unknown("tool", glob, names)
        parts = (part for case in cases for part in case.parts)
        forbidden = {call.name for part in parts for call in listed_calls(part, "forbidden")}
        if names and (absent := ", ".join(sorted(forbidden - names))):
            warnings.warn(
                f"A case forbids {absent}, which {pattern.name} was not given as a tool.",
                stacklevel=1,
            )

    def _options_for(self, case: Case) -> Options:
        pattern, options = self.contender.pattern, self.contender.options
        return with_settings(options, pattern, case, self._tasks_folder)

    def _brought_by(self, case: Case) -> list[BaseTool]:
        return tools_of(case) if "tools" in self.contender.pattern.accepts else []

    def _usual_tools(self) -> Sequence[BaseTool]:
        pattern, options = self.contender.pattern, self.contender.options
        tools = self._arguments.get("tools")
        if tools is None and (demo_tools := getattr(pattern.load(), "demo_tools", None)):
            tools = demo_tools(None, **options.settings(pattern))
        return tools or ()

    def _arguments_for(self, case: Case) -> dict[str, Any]:
        pattern, arguments, options = (
            self.contender.pattern,
            self._arguments,
            self._options_for(case),
        )
        has_demo_tools = "tools" in arguments and not (options.tools or options.mcp)
        if has_demo_tools and options is not self.contender.options:  # they depend on the settings
            arguments = arguments | wiring.arguments_for(pattern, options, self._brought)
        arguments = arguments | options.settings(pattern)
        if tools := self._brought_by(case):
            arguments["tools"] = with_policy(tools, options)
        approval: Approval | None = arguments.get("approval")
        if approval and tools:  # a gate on a tool that only other cases have would be refused
            present = {*(tool.name for tool in arguments["tools"]), *pattern.own_tools}
            rules = {name: rule for name, rule in approval.rules.items() if matching(name, present)}
            arguments["approval"] = replace(approval, tools=rules)
        return arguments

    def _default_places(self, arguments: Mapping[str, Any]) -> list[str]:
        """The settings that say where a demo keeps its files, unless the user chose a place."""
        return [
            key
            for key, about in self.contender.pattern.settings.items()
            if about["type"] == "path"
            and arguments.get(key) == Path(about.get("default", "")).expanduser().absolute()
        ]


def model_for(options: Options, concurrency: int) -> BaseChatModel:
    """A local model gets a slot for each run, so that their tokens are computed together."""
    slots = [f"n_parallel={concurrency}"] if is_local(options.model or "") else []
    return _loaded(
        Options(
            model=options.model,
            base_url=options.base_url,
            model_option=(*slots, *options.model_option),
            price=options.price,
            tool_calling=options.tool_calling,
        )
    )


_loaded = cache(wiring.model_for)
