"""One user's facts in a LangGraph store, each under its topic."""

import hashlib
import math
import re
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langgraph.store.base import BaseStore, Item

from ..kit import KeywordIndex, SetupError
from .changes import contradicts

FORMAT = 2  # in format 1, a topic had one fact and was its key
MOST_FACTS = 1_000
FUSION = 60  # the usual constant of reciprocal rank fusion

Facts = dict[str, str]  # by name: the topic or, if that has several facts, `allergy #3fa9c1`


class Memories:
    """Its methods block, so call them on a thread.

    A store has no transactions. So each fact gets a key of its own, and a write deletes only
    records that it has read: two processes that save at once lose nothing.
    """

    def __init__(self, store: BaseStore, user: str) -> None:
        # Hashed: a store may refuse a dot, ignore case, or match `_`, `%` and prefixes loosely.
        self._store, self._namespace = store, ("memories", _hashed(user))

    def all(self) -> Facts:
        """The newest first."""
        return _by_name(self._items())

    def recall(self, query: str, most: int, embeddings: Embeddings | None = None) -> Facts:
        """The topics that best match `query`, up to `most` facts, with the newest first."""
        facts = self.all()
        if len(facts) <= most:
            return facts
        rankings = [_by_words(facts, query)]
        if embeddings:
            rankings.append(_by_meaning(facts, query, embeddings))
        scores: Counter[str] = Counter()
        for ranking in rankings:
            scores.update({name: 1 / (FUSION + rank) for rank, name in enumerate(ranking)})
        # The rest of a topic comes along, since a newer fact may outdate the one that matched.
        best = {topic_of(name): score for name, score in reversed(scores.most_common())}
        chosen = sorted(facts, key=lambda name: (-best.get(topic_of(name), 0), -scores[name]))[
            :most
        ]
        return {name: fact for name, fact in facts.items() if name in chosen}

    def save(self, facts: Facts) -> None:
        """Set each topic, or name from `all`, to a fact. What stood there is replaced."""
        items = self._items()
        replaced = [item for name in facts for item in items if _is_called(item, name)]
        self._write([(topic_of(name), fact) for name, fact in facts.items()], replaced, items)

    def add(self, facts: Sequence[tuple[str, str]]) -> Facts:
        """Keep each (topic, fact) beside those that it doesn't contradict. Returns the new ones."""
        items = self._items()
        replaced = [
            item
            for item in items
            if any(new == _pair(item) or contradicts(*new, *_pair(item)) for new in facts)
        ]
        self._write(facts, replaced, items)
        news = set(facts) - set(map(_pair, items))
        return {name: fact for name, fact in self.all().items() if (topic_of(name), fact) in news}

    def forget(self, topic: str) -> None:
        """A whole topic, or one fact by its name from `all`."""
        for item in self._items():
            if _is_called(item, topic):
                self._store.delete(self._namespace, item.key)

    def _items(self) -> list[Item]:
        items = self._store.search(self._namespace, limit=2 * MOST_FACTS)
        if any(item.value.get("format") not in (1, FORMAT) for item in items):
            raise SetupError(
                f"These memories are newer than format {FORMAT}. Upgrade patternbook to read them."
            )
        return sorted(items, key=lambda item: item.value["saved"], reverse=True)

    def _write(
        self, facts: Sequence[tuple[str, str]], replaced: list[Item], items: list[Item]
    ) -> None:
        old_keys = {item.key for item in replaced}
        if len(facts) > len(old_keys) and len(items) + len(facts) - len(old_keys) > MOST_FACTS:
            raise ValueError(f"A user's memory holds {MOST_FACTS:,} facts. Forget some first.")
        saved = items[0].value["saved"] if items else 0
        for topic, fact in facts:
            saved = max(time.time(), saved + 1e-6)  # a clock may stand still, or go back
            record = {"format": FORMAT, "topic": topic, "fact": fact, "saved": saved}
            self._store.put(self._namespace, uuid.uuid4().hex, record, index=False)
        for key in old_keys:  # last, so that a crash leaves both
            self._store.delete(self._namespace, key)


def as_topic(name: str) -> str:
    """`Home_Town` is `home town`."""
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())


def topic_of(name: str) -> str:
    return re.sub(r" #[0-9a-f]{6}$", "", as_topic(name))


def listed(facts: Facts) -> str:
    order = ["(The newest is first. Where two conflict, the newer holds.)"] * (len(facts) > 1)
    return "\n".join([*(f"- {name}: {fact}" for name, fact in facts.items()), *order])


def _pair(item: Item) -> tuple[str, str]:
    return item.value["topic"], item.value["fact"]


def _by_name(items: Iterable[Item]) -> Facts:
    pairs = dict.fromkeys(map(_pair, items))
    sizes = Counter(topic for topic, _ in pairs)
    return {topic if sizes[topic] == 1 else _full_name(topic, fact): fact for topic, fact in pairs}


def _full_name(topic: str, fact: str) -> str:
    """It never passes to another fact, so forgetting twice does no harm."""
    return f"{topic} #{_hashed(fact)[:6]}"


def _is_called(item: Item, name: str) -> bool:
    return as_topic(name) in (item.value["topic"], _full_name(*_pair(item)))


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _by_words(facts: Facts, query: str) -> list[str]:
    documents = [Document(fact, metadata={"title": topic}) for topic, fact in facts.items()]
    with closing(KeywordIndex.from_documents(documents, k=len(facts))) as index:
        return [hit.metadata["title"] for hit in index.invoke(query)]


def _by_meaning(facts: Facts, query: str, embeddings: Embeddings) -> list[str]:
    wanted = embeddings.embed_query(query)
    vectors = embeddings.embed_documents([f"{topic}: {fact}" for topic, fact in facts.items()])
    nearness = {t: _nearness(wanted, vector) for t, vector in zip(facts, vectors, strict=True)}
    return sorted(facts, key=lambda topic: -nearness[topic])


def _nearness(query: Sequence[float], vector: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(query, vector, strict=True)) / (math.hypot(*vector) or 1)
