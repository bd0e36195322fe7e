"""The kit's public names. `__init__.py` imports each one only when it is first used."""

from .approval.decisions import Decision, Record
from .approval.gate import Approval, Gate, past_decisions
from .approval.ledger import Ledger
from .calls.attempt import Reply
from .calls.caller import Caller
from .calls.context import Context
from .calls.dispatch import Dispatcher, dispatch_tool
from .calls.review import Check, Reviewer, fault_in, takes_the_task
from .calls.steps import Step, checked_step
from .calls.typed import Format, ask_for
from .calls.wrap_up import best_answer
from .mcp.loading import load_mcp_tools
from .models.loading import load_model
from .models.text_tools import TextToolModel
from .ready.asking import ask_user
from .ready.calculator import calculator
from .ready.code_examples import passes_examples
from .ready.files import load_tools
from .ready.keywords import KeywordIndex
from .ready.meaning import HybridIndex
from .ready.passages import Passage, Search
from .ready.reading import reading_tools
from .ready.sandbox import sandboxed
from .ready.saved_results import SavedResults, in_every_graph, saving_large_results, write_whole
from .ready.search import markdown_passages, search_tool
from .ready.web import weather_tool, web_search_tool, wikipedia_tool
from .standalone import main
from .testing import ScriptedModel, calling, history_fault
from .threads.events import TurnEvent
from .threads.store import Threads
from .threads.turns import Thread, ThreadBusy
from .tools.approver import Approver
from .tools.declared import any_destination, idempotent, read_only, trusted
from .tools.guarded import guarded
from .tools.guards import Watch, going_nowhere
from .tools.keys import idempotency_key
from .tools.team import Member, read_team, team_of
from .tools.toolbox import Toolbox, Tools, as_tool
from .tracing.switch import traced
from .trust.sources import in_own_words, is_the_users_own, remember_sources
from .turn.budget import Budget
from .turn.endings import Stop, finished, gave_up, or_stop
from .turn.errors import ApprovalWaiting, NotYourThread, SetupError
from .turn.graphs import MeteredGraph, held_messages, side_turn_messages
from .turn.history import calls_of, describe, open_calls, task_position, with_note, work_in
from .turn.nesting import as_attempt, run_function, run_nested
from .turn.nodes import begin, metered, new_turn
from .turn.private import instant
from .turn.request import request_of, task_of
from .turn.running import tell
from .turn.settings import Table, read_settings
from .turn.state import Graph, Growing, Input, Model, Result, Update
from .turn.streams import discard, unstreamed

__all__ = [
    "Approval",
    "ApprovalWaiting",
    "Approver",
    "Budget",
    "Caller",
    "Check",
    "Context",
    "Decision",
    "Dispatcher",
    "Format",
    "Gate",
    "Graph",
    "Growing",
    "HybridIndex",
    "Input",
    "KeywordIndex",
    "Ledger",
    "Member",
    "MeteredGraph",
    "Model",
    "NotYourThread",
    "Passage",
    "Record",
    "Reply",
    "Result",
    "Reviewer",
    "SavedResults",
    "ScriptedModel",
    "Search",
    "SetupError",
    "Step",
    "Stop",
    "Table",
    "TextToolModel",
    "Thread",
    "ThreadBusy",
    "Threads",
    "Toolbox",
    "Tools",
    "TurnEvent",
    "Update",
    "Watch",
    "any_destination",
    "as_attempt",
    "as_tool",
    "ask_for",
    "ask_user",
    "begin",
    "best_answer",
    "calculator",
    "calling",
    "calls_of",
    "checked_step",
    "describe",
    "discard",
    "dispatch_tool",
    "fault_in",
    "finished",
    "gave_up",
    "going_nowhere",
    "guarded",
    "held_messages",
    "history_fault",
    "idempotency_key",
    "idempotent",
    "in_every_graph",
    "in_own_words",
    "instant",
    "is_the_users_own",
    "load_mcp_tools",
    "load_model",
    "load_tools",
    "main",
    "markdown_passages",
    "metered",
    "new_turn",
    "open_calls",
    "or_stop",
    "passes_examples",
    "past_decisions",
    "read_only",
    "read_settings",
    "read_team",
    "reading_tools",
    "remember_sources",
    "request_of",
    "run_function",
    "run_nested",
    "sandboxed",
    "saving_large_results",
    "search_tool",
    "side_turn_messages",
    "takes_the_task",
    "task_of",
    "task_position",
    "team_of",
    "tell",
    "traced",
    "trusted",
    "unstreamed",
    "weather_tool",
    "web_search_tool",
    "wikipedia_tool",
    "with_note",
    "work_in",
    "write_whole",
]
