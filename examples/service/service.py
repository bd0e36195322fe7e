"""A support desk on a copied `support_agent`. Any number of these can share one Postgres."""

import json
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, Literal

import agui
from agents.kit import Decision, NotYourThread, SetupError
from desk import PER_REQUEST, Caller, graph, threads
from fastapi import Body, Depends, FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from signing_in import customer_id, staff_name

app = FastAPI()
app.include_router(agui.router)


@app.get("/")
def page() -> FileResponse:
    return FileResponse(Path(__file__).with_name("page.html"))


@app.post("/tickets/{ticket}/messages")
async def send(
    ticket: str,
    text: Annotated[str, Body(embed=True, max_length=10_000)],
    customer: Annotated[str, Depends(customer_id)],
) -> StreamingResponse:
    """One turn, as lines of JSON: the reply piece by piece, and then how it ended."""
    events = threads.astream(
        graph, text, thread=ticket, context=Caller(customer), budget=PER_REQUEST
    )
    await anext(events)  # a turn that can't start raises here, while a status code can be sent

    async def lines() -> AsyncIterator[str]:
        try:
            async for event in events:
                # The other events hold tool results and the classifier's output: not for customers.
                if event["event"] == "token":
                    yield line(token=event["text"], id=event["id"])
                elif event["event"] == "discard":  # that reply broke off, or was withdrawn
                    yield line(discard=event["id"])
                elif event["event"] == "pause" and event["questions"]:
                    yield line(question=event["questions"][0]["text"])
                elif event["event"] == "end":
                    yield line(status=event["status"], answer=event["text"])
        except ConnectionError:
            yield line(status="interrupted", answer="")

    return StreamingResponse(lines(), media_type="application/x-ndjson")


def line(**fields: str) -> str:
    return json.dumps(fields) + "\n"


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
