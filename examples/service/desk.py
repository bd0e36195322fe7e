"""The agent, its store and a tool of the service's own.

patternbook copy support-agent agents --with demo --with postgres
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from agents.kit import Budget, Threads, ask_user, read_only
from agents.kit.tracing import traced
from agents.support_agent.customer import Customer
from agents.support_agent.run import build
from langchain.chat_models import init_chat_model
from langchain.tools import ToolRuntime, tool

PER_REQUEST = Budget(model_calls=12, seconds=120)
FICTIONAL_ORDERS = """
CREATE TABLE orders (customer, item, status);
INSERT INTO orders VALUES ('C1001', 'modem', 'delivered'), ('C1003', 'router', 'shipped');
"""


def open_orders() -> sqlite3.Connection:
    """Put your own session factory here."""
    session = sqlite3.connect(":memory:")
    session.executescript(FICTIONAL_ORDERS)
    return session


@dataclass(frozen=True)
class Caller(Customer):
    """What the tools get. The model can neither see nor set it."""

    # A factory, and not the request's own session: that one closes when the client hangs up,
    # while the turn goes on, and an approval may come hours later in another process.
    open_session: Callable[[], sqlite3.Connection] = open_orders


@read_only
@tool
def my_orders(runtime: ToolRuntime[Caller]) -> list[dict[str, str]]:
    """List this customer's orders, with where each one is."""
    runtime.stream_writer("Looking through your orders")
    with closing(runtime.context.open_session()) as session:
        query = "SELECT item, status FROM orders WHERE customer = ?"
        rows = session.execute(query, [runtime.context.id])
        return [{"item": item, "status": status} for item, status in rows]


dollars_a_day = os.environ.get("SERVICE_DAILY_LIMIT")
threads = Threads(
    os.environ["PATTERNBOOK_DB"],
    daily_limit=float(dollars_a_day) if dollars_a_day else None,
    context_for=Caller,  # for a turn that staff resume
)
model = init_chat_model(os.environ["SERVICE_MODEL"])
# The demo's fictional customers and refunds. `build_graph` takes your own.
graph = traced(build(model, more_tools=[my_orders, ask_user], checkpointer=threads.checkpointer))
