"""The contenders with their models, live or recorded, ready to be run on a case."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel

from ....kit.models.choosing import is_local
from ...running import wiring
from ...terminal import console
from ..cases import Case
from ..replaying.player import Player
from ..replaying.recording import Recorder, describe_model
from ..replaying.replay import CHANGED
from ..rules import Rules
from ..storing.lines import Line
from .case_settings import check_settings
from .case_tools import tools_of
from .contenders import Contender
from .entrants import Entrant, model_for
from .planting import Planter
from .purse import Purse
from .script import check_script
from .trials import Trial

HOSTED_CONCURRENCY = 4


class Made(NamedTuple):
    line: Line
    tape: dict[str, Any]
    recorded: Line | None  # the run that it replays


class Bench:
    """Everything about the runs that can be refused is refused here."""

    def __init__(
        self,
        contenders: Sequence[Contender],
        cases: Sequence[Case],
        labels: Sequence[str],
        rules: Rules,
        purse: Purse,
    ) -> None:
        self._replay, self._plant, self._purse = rules.replay, rules.plant, purse
        brought = []
        for case in cases if contenders else ():
            brought += tools_of(case)
            check_script(case)
            check_settings(case, [one.pattern for one in contenders])
        options = {one.options.model: one.options for one in contenders if one.options.model}
        self.has_local = not self._replay and any(map(is_local, options))
        self.concurrency = rules.concurrency or (1 if self.has_local else HOSTED_CONCURRENCY)
        scratch = _scratch_folder()
        self._entrants = {
            one.row: Entrant(one, brought, labels, scratch, rules.tasks_folder)
            for one in contenders
        }
        self._models: dict[str | None, BaseChatModel] = {}
        for name in options:
            if self._replay:
                self._models[name] = Player([]).model(self._replay.models[name])
            else:
                self._models[name] = model_for(options[name], self.concurrency)
            purse.check_price(self._models[name], name)
        for row, entrant in self._entrants.items():
            if self._replay:
                self._replay.row_for(row)
            entrant.check(cases, self._models.get(row.model))
        searching = [one.options for one in contenders if one.options.docs]
        has_evidence = searching and any(case.evidence for case in cases)
        self._sources = wiring.documents(searching[0]).sources() if has_evidence else set()

    def described_models(self) -> dict[Any, Any]:
        return {name: describe_model(model) for name, model in self._models.items()}

    def run(self, contender: Contender, case: Case, repeat: int) -> Made:
        row, recorder = contender.row, Recorder()
        model, recorded, player = self._models.get(row.model), None, None
        if self._replay:
            recorded = self._replay.line_for(row, case, repeat)
            player = self._replay.player_for(recorded)
            model = player.model(self._replay.models[str(row.model)])
        model = model and recorder.listening_to(model)
        planter = Planter(self._plant) if self._plant else None
        handlers = [handler for handler in (player, planter) if handler]
        line = Trial(self._entrants[row], model, self._purse, handlers).line(case, self._sources)
        line["planted"] = planter.was_read if planter else None
        if player and player.change:  # even if the graph went on without the reply
            line |= {"status": "failed", "reason": CHANGED, "detail": player.change}
        return Made(line, recorder.tape(), recorded)


def _scratch_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="patternbook-"))
    console.before_leaving(lambda: shutil.rmtree(folder, ignore_errors=True))
    return folder
