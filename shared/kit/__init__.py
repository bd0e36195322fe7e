"""What patterns are made of. The kit does the work inside a node, and never adds one."""

from .approval.decisions import Decision, Pending, Record
from .approval.gate import Approval, Gate, past_decisions
from .approval.ledger import Ledger
from .calls.attempt import Reply
from .calls.caller import Caller
from .calls.context import Context
from .calls.review import Check, Reviewer
from .calls.typed import Format, ask_for
from .calls.view import Memory
from .calls.wrap_up import best_answer
from .models.loading import load_model
from .models.text_tools import TextToolModel
from .ready.calculator import calculator
from .ready.code_examples import passes_examples
from .ready.facts import new_facts
from .ready.files import load_tools
from .ready.keywords import KeywordIndex
from .ready.meaning import HybridIndex
from .ready.search import markdown_passages, search_tool
from .ready.web import weather_tool, web_search_tool, wikipedia_tool
from .standalone import main
from .testing import ScriptedModel, calling, history_fault
from .threads.store import Threads
from .threads.turns import Thread, ThreadBusy
from .tools.declared import idempotent, read_only
from .tools.guards import Watch, going_nowhere
from .tools.keys import idempotency_key
from .tools.toolbox import Toolbox, Tools, as_tool
from .tracing.switch import traced
from .turn.budget import Budget
from .turn.endings import Stop, answered, finished, for_users, gave_up, stopping
from .turn.errors import ApprovalWaiting, NotYourThread, SetupError
from .turn.graphs import MeteredGraph, held_messages
from .turn.history import calls_of, describe, request_of, task_of, task_position, work_in
from .turn.nesting import as_attempt, run_function, run_nested, unstreamed
from .turn.nodes import begin, metered, new_turn, tell
from .turn.settings import Table, read_settings
from .turn.state import Graph, Growing, Input, Result, Update, Usage

__all__ = [
    "Approval",
    "ApprovalWaiting",
    "Budget",
    "Caller",
    "Check",
    "Context",
    "Decision",
    "Format",
    "Gate",
    "Graph",
    "Growing",
    "HybridIndex",
    "Input",
    "KeywordIndex",
    "Ledger",
    "Memory",
    "MeteredGraph",
    "NotYourThread",
    "Pending",
    "Record",
    "Reply",
    "Result",
    "Reviewer",
    "ScriptedModel",
    "SetupError",
    "Stop",
    "Table",
    "TextToolModel",
    "Thread",
    "ThreadBusy",
    "Threads",
    "Toolbox",
    "Tools",
    "Update",
    "Usage",
    "Watch",
    "answered",
    "as_attempt",
    "as_tool",
    "ask_for",
    "begin",
    "best_answer",
    "calculator",
    "calling",
    "calls_of",
    "describe",
    "finished",
    "for_users",
    "gave_up",
    "going_nowhere",
    "held_messages",
    "history_fault",
    "idempotency_key",
    "idempotent",
    "load_model",
    "load_tools",
    "main",
    "markdown_passages",
    "metered",
    "new_facts",
    "new_turn",
    "passes_examples",
    "past_decisions",
    "read_only",
    "read_settings",
    "request_of",
    "run_function",
    "run_nested",
    "search_tool",
    "stopping",
    "task_of",
    "task_position",
    "tell",
    "traced",
    "unstreamed",
    "weather_tool",
    "web_search_tool",
    "wikipedia_tool",
    "work_in",
]
