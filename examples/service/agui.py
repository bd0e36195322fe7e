"""The desk, for front ends that speak AG-UI."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Annotated, Any

from ag_ui import core as ui
from ag_ui.encoder import EventEncoder
from agents.kit import Decision, NotYourThread, SetupError, Thread, TurnEvent
from desk import PER_REQUEST, Caller, graph, threads
from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import StreamingResponse
from signing_in import User, name_of, signed_in

LARGEST_MESSAGE = 8_000_000  # characters, with an image in Base64
POLL_SECONDS = 0.3
DECISION = {"type": "object", "properties": {"approved": {"type": "boolean"}}}

router = APIRouter()


@router.post("/agui")
async def run(
    given: ui.RunAgentInput, user: Annotated[User, Depends(signed_in)]
) -> StreamingResponse:
    """A run sends a new message or resumes a pause. With neither, it only catches up."""
    ticket = await ticket_of(given.thread_id, user)
    if turn := await turn_for(given, ticket, user):
        await anext(turn)  # a turn that can't start raises here, while a status code can be sent
    encoder = EventEncoder()
    encoded = (encoder.encode(event) async for event in events_of(given, turn, user))
    return StreamingResponse(encoded, media_type=encoder.get_content_type())


async def ticket_of(name: str, user: User) -> Thread | None:
    try:
        ticket = await threads.aget(name)
    except SetupError:
        return None
    if user.role != "staff" and ticket.owner != user.name:
        raise NotYourThread("This ticket belongs to someone else.")
    return ticket


async def turn_for(
    given: ui.RunAgentInput, ticket: Thread | None, user: User
) -> AsyncIterator[TurnEvent] | None:
    name = given.thread_id
    if given.resume:
        entry, *others = given.resume
        if others:
            raise HTTPException(422, "Resume one interrupt at a time.")
        if ticket and entry.interrupt_id in [call["id"] for call in ticket.pending]:
            is_approved = entry.status == "resolved" and entry.payload == {"approved": True}
            decision = Decision("approve" if is_approved else "reject", by=name_of(user, "staff"))
            return threads.astream_resume(graph, name, decision, calls=[entry.interrupt_id])
        answer = {"question": entry.interrupt_id, "answer": entry.payload or "No answer."}
        context = Caller(name_of(user, "customer"))
        return threads.astream_resume(graph, name, context=context, **answer)
    # The history is the server's. Of the client's copy, only a new last message counts.
    known = {message.id for message in await threads.amessages(graph, name)} if ticket else set()
    for last in given.messages[-1:]:
        if isinstance(last, ui.UserMessage) and last.id not in known:
            options = {"context": Caller(name_of(user, "customer")), "budget": PER_REQUEST}
            return threads.astream(graph, content_of(last), thread=name, **options)
    return None


def content_of(message: ui.UserMessage) -> str | list[dict[str, str]]:
    if len(message.model_dump_json()) > LARGEST_MESSAGE:
        raise HTTPException(413, "The message is too large.")
    if isinstance(message.content, str):
        return message.content
    blocks = []
    for part in message.content:
        if isinstance(part, ui.TextPart):
            blocks.append({"type": "text", "text": part.text})
        elif isinstance(part, ui.ImagePart) and isinstance(image := part.source, ui.DataSource):
            blocks.append({"type": "image", "base64": image.value, "mime_type": image.mime_type})
        else:
            raise HTTPException(415, "Send text, and images as data.")
    return blocks


async def events_of(
    given: ui.RunAgentInput, turn: AsyncIterator[TurnEvent] | None, user: User
) -> AsyncIterator[ui.BaseEvent]:
    ids = {"thread_id": given.thread_id, "run_id": given.run_id}
    yield ui.RunStartedEvent(**ids)
    try:
        if turn:
            async for event in turn:
                if shown := as_shown(event, given.run_id):
                    yield shown
        # After a reload, the turn may be running in another process.
        while (ticket := await ticket_of(given.thread_id, user)) and ticket.status == "running":
            await asyncio.sleep(POLL_SECONDS)
        history = await threads.amessages(graph, ticket.thread) if ticket else []
    except (ConnectionError, SetupError):
        yield ui.RunErrorEvent(message="The turn was interrupted. Try again.")
        return
    yield ui.MessagesSnapshotEvent(messages=list(transcript(history)))
    waiting = list(interrupts_of(ticket)) if ticket else []
    outcome = ui.RunFinishedInterruptOutcome(interrupts=waiting) if waiting else None
    yield ui.RunFinishedEvent(**ids, outcome=outcome)


def as_shown(event: TurnEvent, run: str) -> ui.BaseEvent | None:
    """Tool results and the classifier's output are not for customers."""
    if event["event"] == "token":
        return ui.TextMessageChunkEvent(message_id=event["id"], delta=event["text"])
    if event["event"] == "discard":
        return ui.CustomEvent(name="discard", value=event["id"])
    if event["event"] == "start" or event["event"] == "progress":
        text = f"Using {event['name']}" if event["event"] == "start" else str(event["data"])
        content = {"text": text}
        return ui.ActivitySnapshotEvent(message_id=run, activity_type="progress", content=content)
    return None


def transcript(history: list[Any]) -> Iterator[ui.UserMessage | ui.AssistantMessage]:
    for one in history:
        if one.type == "human" or (one.type == "tool" and one.name == "ask_user"):
            images = sum(block["type"] == "image" for block in one.content_blocks)
            if getattr(one, "status", "success") == "success":
                yield ui.UserMessage(id=one.id, content=f"{one.text}{' [image]' * images}")
        elif one.type == "ai" and not one.response_metadata.get("recap"):
            asked = [c["args"].get("question") for c in one.tool_calls if c["name"] == "ask_user"]
            if text := " ".join(map(str, asked)) if one.tool_calls else one.text:
                yield ui.AssistantMessage(id=one.id, content=str(text))


def interrupts_of(ticket: Thread) -> Iterator[ui.Interrupt]:
    for call in ticket.pending:
        text = f"{call['name']} {call['args']}"
        yield ui.Interrupt(id=call["id"], reason="approval", message=text, response_schema=DECISION)
    for one in ticket.questions:
        asked = {"message": one["text"], "response_schema": one["schema"]}
        yield ui.Interrupt(id=one["id"], reason="input_required", **asked)
