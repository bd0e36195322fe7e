"""Search any LangChain retriever from a workflow, and keep its hits as plain data."""

from collections.abc import Iterable, Sequence

from langchain_core.messages import AnyMessage
from langchain_core.retrievers import BaseRetriever

from ..trust.sources import note_down, note_on
from ..turn.errors import SetupError
from ..turn.request import earlier_turns, task_of

Passage = dict[str, str]  # its source, title and text


class Search:
    """Its methods block, so call them through `run_function`."""

    def __init__(self, retriever: BaseRetriever) -> None:
        if not hasattr(retriever, "invoke"):
            raise SetupError(
                f"`docs` takes a LangChain retriever, not a {type(retriever).__name__}."
            )
        self._retriever = retriever

    def find(self, query: str) -> list[Passage]:
        hits = self._retriever.invoke(query)
        note_down(*(note_on("the documents", hit.page_content) for hit in hits))
        return [
            {
                "source": " ".join(str(hit.metadata.get("source") or "unknown source").split()),
                "title": str(hit.metadata.get("title") or ""),
                "text": hit.page_content,
            }
            for hit in hits
        ]

    def for_task(self, messages: Sequence[AnyMessage]) -> list[Passage]:
        """A follow-up, such as "And how heavy is it?", has its subject in the turn before."""
        task = task_of(messages)
        before = " ".join(str(message.text)[:500] for message in earlier_turns(messages)[-2:])
        hits = self.find(task)
        return (
            hits + [one for one in self.find(f"{task} {before}") if one not in hits]
            if before
            else hits
        )

    @staticmethod
    def quoted(passages: Iterable[Passage]) -> str:
        """Each on one line, so that no text inside it can pass for another passage."""
        return "\n\n".join(map(_quoted, passages))


def _quoted(passage: Passage) -> str:
    title = "" if passage["title"] in ("", passage["source"]) else f"{passage['title']}:"
    return " ".join(f"[{passage['source']}] {title} {passage['text']}".split())
