"""The demo: the database of a fictional bicycle shop."""

from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from ..kit import Graph, main
from .database import Limits
from .graph import build_graph
from .opening import open_database

DEMO = Path(__file__).with_name("data") / "shop.sql"


def build(
    model: BaseChatModel,
    *,
    database: str | Path = DEMO,
    tables: str | None = None,
    seconds: float = Limits.seconds,
    rows: int = Limits.rows,
    bytes: int = Limits.bytes,
    **options: Any,
) -> Graph:
    """`tables` holds names, with commas between them."""
    names = None if tables is None else [one.strip() for one in tables.split(",") if one.strip()]
    opened = open_database(database, names, Limits(seconds, rows, bytes))
    return build_graph(model, database=opened, **options)


if __name__ == "__main__":
    main(build)
