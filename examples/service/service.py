"""A support desk on a copied `support_agent`. Any number of these can share one Postgres.

patternbook copy support-agent agents
"""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from agents.kit import Decision, NotYourThread, SetupError, Threads
from agents.kit.tracing import traced
from agents.support_agent.customer import Customer
from agents.support_agent.run import build
from fastapi import Body, Depends, FastAPI, Request
from fastapi.responses import JSONResponse, StreamingResponse
from langchain.chat_models import init_chat_model
from signing_in import customer_id, staff_name

threads = Threads(os.environ["PATTERNBOOK_DB"])
model = init_chat_model(os.environ["SERVICE_MODEL"])
# The demo's fictional customers and refunds. `build_graph` takes your own.
graph = traced(build(model, checkpointer=threads.checkpointer))
app = FastAPI()
running: set[asyncio.Task[Any]] = set()  # a turn goes on if its caller hangs up


@app.post("/tickets/{ticket}/messages")
async def send(
    ticket: str,
    text: Annotated[str, Body(embed=True, max_length=10_000)],
    customer: Annotated[str, Depends(customer_id)],
) -> StreamingResponse:
    """One turn, as lines of JSON: the reply piece by piece, and then how it ended."""
    events: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
    turn = asyncio.create_task(
        threads.arun(
            graph,
            text,
            thread=ticket,
            context=Customer(customer),
            on_event=events.put_nowait,
            tokens=True,
        )
    )
    running.add(turn)
    turn.add_done_callback(running.discard)
    turn.add_done_callback(lambda _: events.put_nowait(None))
    if await events.get() is None:
        await turn  # it never started, so this raises while a status code can still be sent

    async def lines() -> AsyncIterator[str]:
        while event := await events.get():
            # The other events hold tool results and the classifier's output: not for customers.
            if event["event"] == "token" and event["node"] == "think":
                yield json.dumps({"token": event["text"], "id": event["id"]}) + "\n"
            elif event["event"] == "discard":  # that reply broke off, or was withdrawn
                yield json.dumps({"discard": event["id"]}) + "\n"
        try:
            ending = {"status": turn.result().status, "answer": turn.result().answer}
        except ConnectionError:
            ending = {"status": "interrupted", "answer": ""}
        yield json.dumps(ending) + "\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson")


@app.get("/approvals", dependencies=[Depends(staff_name)])
async def approvals() -> list[dict[str, Any]]:
    waiting = await threads.awaiting()
    return [{"ticket": one.thread, **call} for one in waiting for call in one.pending]


@app.post("/tickets/{ticket}/approvals/{call}")
async def decide(
    ticket: str,
    call: str,
    staff: Annotated[str, Depends(staff_name)],
    action: Annotated[Literal["approve", "reject"], Body()],
    reason: Annotated[str, Body()] = "",
) -> dict[str, str]:
    """It names the call that staff saw, so a late click can't approve a later one."""
    done = await threads.aresume(graph, ticket, Decision(action, reason, by=staff), calls=[call])
    return {"status": done.status, "answer": done.answer}


@app.exception_handler(SetupError)
@app.exception_handler(ConnectionError)
def refuse(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, ConnectionError):
        return JSONResponse({"detail": "The database is unavailable. Try again."}, 503)
    return JSONResponse({"detail": str(error)}, 403 if isinstance(error, NotYourThread) else 409)
