"""List and forget on request. Neither tool takes a user, so a model can't name another."""

from collections.abc import Callable

from langchain_core.tools import BaseTool, ToolException, tool

from .memories import Memories, as_topic, listed, topic_of

EVERYTHING = "everything"
SEVERAL = (
    "Nothing was forgotten yet. Call again with the full name of each fact that the user meant:"
)
SHARED = "The same sentence is still kept under:"


def memory_tools(memories: Callable[[], Memories]) -> list[BaseTool]:
    @tool
    def list_memories() -> str:
        """List all that is remembered about the user."""
        return listed(memories().all()) or "Nothing is remembered."

    @tool
    def forget_memory(topic: str) -> str:
        """Only when the user asks you to forget: delete one topic, or "everything"."""
        memory, name = memories(), as_topic(topic)
        known = memory.all()
        if name != EVERYTHING and name not in known and name in map(topic_of, known):
            several = {one: fact for one, fact in known.items() if topic_of(one) == name}
            raise ToolException(f"{SEVERAL}\n{listed(several)}")
        for one in known if name == EVERYTHING and name not in known else [name]:
            memory.forget(one)
        left = memory.all()
        kept = {(topic_of(one), fact) for one, fact in left.items()}
        gone = {one: fact for one, fact in known.items() if (topic_of(one), fact) not in kept}
        if not gone:
            raise ToolException(f"Nothing was forgotten. The topics: {', '.join(known) or 'none'}")
        shared = ", ".join(one for one, fact in left.items() if fact in gone.values())
        return f"Forgotten: {', '.join(gone)}" + (shared and f". {SHARED} {shared}")

    list_memories.metadata = {"read_only": True, "trusted": True}  # the user's own words
    forget_memory.metadata = {"idempotent": True, "stays_inside": True}
    return [forget_memory, list_memories]
