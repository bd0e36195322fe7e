"""What patterns are made of. The kit does the work inside a node, and never adds one."""

from .approval.decisions import Decision, Pending, Record
from .approval.gate import Approval, Gate, past_decisions
from .approval.ledger import Ledger
from .calls.attempt import Reply
from .calls.caller import Caller
from .calls.context import Context
from .calls.facts import new_facts
from .calls.review import Check, Reviewer
from .calls.typed import Format, ask_for
from .calls.view import Memory
from .calls.wrap_up import best_answer
from .core.budget import Budget
from .core.endings import Stop, answered, finished, for_users, gave_up, stopping
from .core.errors import ApprovalWaiting, NotYourThread, SetupError
from .core.graphs import MeteredGraph, held_messages
from .core.history import calls_of, describe, request_of, task_of, task_position, work_in
from .core.nesting import as_attempt, run_function, run_nested, unstreamed
from .core.nodes import begin, metered, new_turn, tell
from .core.settings import Table, read_settings
from .core.state import Graph, Growing, Input, Result, Update, Usage
from .models.loading import load_model
from .models.text_tools import TextToolModel
from .standalone import main
from .testing import ScriptedModel, calling, history_fault
from .threads.store import Threads
from .threads.turns import Thread, ThreadBusy
from .tools.calculator import calculator
from .tools.code_examples import passes_examples
from .tools.declared import idempotent, read_only
from .tools.files import load_tools
from .tools.guards import Watch, going_nowhere
from .tools.keys import idempotency_key
from .tools.keywords import KeywordIndex
from .tools.meaning import HybridIndex
from .tools.search import markdown_passages, search_tool
from .tools.toolbox import Toolbox, Tools, as_tool
from .tools.web import weather_tool, web_search_tool, wikipedia_tool
from .tracing.switch import traced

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
