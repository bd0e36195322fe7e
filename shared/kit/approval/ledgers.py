"""Find the ledger that lasts exactly as long as a checkpointer's threads do."""

import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from ..storage.addresses import postgres_part
from ..turn.errors import SetupError
from ..turn.waiting import on_thread
from .ledger import Ledger

_choosing = threading.Lock()


def check_has_ledger(saver: Any) -> None:
    if not saver:
        raise SetupError("Approval needs a checkpointer, so that a paused run can resume.")
    if _is_postgres(saver):
        postgres_part("approval.beside_postgres")  # a copy that lacks it says so before any run
    elif not isinstance(saver, InMemorySaver | SqliteSaver | AsyncSqliteSaver):
        raise SetupError(
            f"With {type(saver).__name__}, approval needs Approval(..., ledger=Ledger(WHERE)). "
            "WHERE is a file or a postgresql://HOST/NAME that every process shares. Without a "
            "ledger, an approved call could run twice."
        )


async def ledger_of(saver: Any) -> Ledger:
    """In the checkpointer's own database or, for one in memory, in a temporary file."""
    if not hasattr(saver, "_ledger"):
        check_has_ledger(saver)
        if _is_postgres(saver):
            opener = await postgres_part("approval.beside_postgres").opener_for(saver)
            await on_thread(_attach, saver, opener)
        else:
            await on_thread(_attach, saver, partial(_in_file, await _file_of(saver)))
    ledger: Ledger = saver._ledger
    return ledger


def _is_postgres(saver: Any) -> bool:
    module = sys.modules.get("langgraph.checkpoint.postgres.base")  # loaded, if anyone uses it
    return module is not None and isinstance(saver, module.BasePostgresSaver)


async def _file_of(saver: Any) -> str:
    query = "SELECT file FROM pragma_database_list WHERE name = 'main'"
    if isinstance(saver, SqliteSaver):
        with saver.cursor(transaction=False) as cursor:
            return str(cursor.execute(query).fetchone()[0])
    if isinstance(saver, AsyncSqliteSaver):
        ((file,),) = await saver.conn.execute_fetchall(query)
        return str(file)
    return ""


def _in_file(file: str) -> Ledger:
    if file:
        return Ledger(file)
    folder = tempfile.mkdtemp(prefix="ledger-")
    ledger = Ledger(Path(folder) / "ledger.db")
    weakref.finalize(ledger, shutil.rmtree, folder, ignore_errors=True)
    return ledger


def _attach(saver: Any, open_ledger: Callable[[], Ledger]) -> None:
    with _choosing:
        if not hasattr(saver, "_ledger"):
            saver._ledger = open_ledger()
