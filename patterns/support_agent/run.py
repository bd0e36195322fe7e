"""The demo: a fictional internet provider, with customers in SQLite and help in Markdown."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import tool
from pydantic import Field

from ..kit import Graph, KeywordIndex, idempotency_key, main, markdown_passages
from .customer import Customer, Desk
from .escalation import Briefing
from .graph import build_graph

DATA = Path(__file__).with_name("data")
DESK = Desk(trust_typed_ids=True)  # there is no signing in at a command line


def look_up(customer_id: str) -> dict[str, Any] | None:
    with closing(sqlite3.connect(":memory:")) as customers:
        customers.executescript((DATA / "customers.sql").read_text("utf-8"))
        customers.row_factory = sqlite3.Row
        row = customers.execute("SELECT * FROM customers WHERE id = ?", [customer_id]).fetchone()
    return dict(row) if row else None


def help_articles() -> KeywordIndex:
    files = sorted(DATA.glob("help/*.md"))
    return KeywordIndex.from_documents(
        [part for file in files for part in markdown_passages(file.read_text("utf-8"), file.name)]
    )


def runtime_context(customer: str) -> Customer:
    return Customer(DESK.normalised(customer) or customer)


def build(
    model: BaseChatModel,
    *,
    docs: Any = None,
    records: Path = Path("support-demo.db"),
    **options: Any,
) -> Graph:
    def keep(kind: str, key: str, entry: Any) -> None:
        if not records.exists():
            records.touch(mode=0o600)  # it holds what customers wrote
        with closing(sqlite3.connect(records)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS records (key PRIMARY KEY, kind, entry)")
            row = (key, kind, json.dumps(entry))
            database.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", row)

    @tool
    def refund(customer_id: str, amount: Annotated[float, Field(gt=0)]) -> str:
        """Pay money back, when the customer asks for it."""
        keep("refund", idempotency_key(), {"customer_id": customer_id, "amount": amount})
        return f"Refunded {amount:.2f} to {customer_id}."

    def on_escalate(briefing: Briefing) -> None:
        keep("briefing", briefing["id"], briefing)

    return build_graph(
        model,
        lookup=look_up,
        retriever=help_articles() if docs is None else docs,
        refund=refund,
        on_escalate=on_escalate,
        desk=DESK,
        **options,
    )


if __name__ == "__main__":
    main(build)
