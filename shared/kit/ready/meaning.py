"""A retriever that searches by words and by meaning, and fuses the two rankings."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from pydantic import PrivateAttr

from ..turn.text import encodable
from .keywords import KeywordIndex, document_of

BATCH = 64  # passages to a request, and the most work that an interruption loses
CANDIDATES = 20  # from each ranking
RANK_OFFSET = 60  # reciprocal rank fusion's usual constant
# Embeddings have no common way to give their model's name, so it is known by this text's vector.
PROBE = "Which model made these vectors?"
SAME_MODEL = 0.999

# A vector is 32-bit floats, little-endian, of length 1. Its key is the SHA-256 of its text.
SCHEMA = "CREATE TABLE IF NOT EXISTS vectors_v1 (digest BLOB PRIMARY KEY, vector BLOB)"


class HybridIndex(KeywordIndex):
    """Also finds passages that share no word with the query. Vectors are kept with the index."""

    embeddings: Embeddings
    min_similarity: float = 0.25
    """The cosine under which meaning alone makes no hit. Each model has its own scale."""

    _loaded: tuple[list[str], Any] | None = PrivateAttr(default=None)  # passages, and their matrix
    _embedding: threading.Lock = PrivateAttr(default_factory=threading.Lock)
    _changes: int = PrivateAttr(default=0)
    _loaded_at: int = PrivateAttr(default=0)

    def embed(self, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Make the vectors that are missing now, or else the next search does."""
        self._current(progress)

    def _delete(self, group: str) -> None:
        super()._delete(group)  # every change starts here
        self._changes += 1

    def _current(self, progress: Callable[[int, int], None]) -> tuple[list[str], Any]:
        with self._embedding:
            with self._lock:
                if self._loaded and self._loaded_at == self._changes:
                    return self._loaded
                changes = self._changes
                passages = [row[0] for row in self._db.execute("SELECT document FROM passages")]
            texts = [_text_of(document_of(stored)) for stored in passages]
            self._loaded, self._loaded_at = (passages, self._matrix(texts, progress)), changes
            return self._loaded

    def _matrix(self, texts: list[str], progress: Callable[[int, int], None]) -> Any:
        """One row for each text."""
        (probe,) = _unit(self.embeddings.embed_documents([PROBE]))
        vectors = self._reusable(texts, probe)
        missing = [text for text in dict.fromkeys(texts) if _digest(text) not in vectors]
        for done in range(0, len(missing), BATCH):
            progress(done, len(missing))
            batch = missing[done : done + BATCH]
            vectors |= self._keep(batch, _unit(self.embeddings.embed_documents(batch)))
        if missing:
            progress(len(missing), len(missing))
        return _floats(b"".join(vectors[_digest(text)] for text in texts)).reshape(-1, len(probe))

    def _reusable(self, texts: list[str], probe: Any) -> dict[bytes, bytes]:
        """The stored vectors that this model made of these texts. All others are deleted."""
        with self._lock, self._db:
            self._db.execute(SCHEMA)
            stored = dict(self._db.execute("SELECT digest, vector FROM vectors_v1"))
            whole = {key: row for key, row in stored.items() if len(row) == probe.nbytes}
            earlier = whole.get(_digest(PROBE))
            is_same = earlier is not None and _floats(earlier) @ probe > SAME_MODEL
            wanted = whole.keys() & map(_digest, [PROBE, *texts]) if is_same else set()
            unwanted = [(key,) for key in stored.keys() - wanted]
            self._db.executemany("DELETE FROM vectors_v1 WHERE digest = ?", unwanted)
        return {key: whole[key] for key in wanted} or self._keep([PROBE], [probe])

    def _keep(self, texts: list[str], vectors: Any) -> dict[bytes, bytes]:
        made = {_digest(text): row.tobytes() for text, row in zip(texts, vectors, strict=True)}
        with self._lock, self._db:
            self._db.executemany("INSERT OR REPLACE INTO vectors_v1 VALUES (?, ?)", made.items())
        return made

    def _by_meaning(self, query: str, limit: int) -> list[str]:
        passages, matrix = self._current(lambda done, total: None)
        scores = matrix @ _unit([self.embeddings.embed_query(encodable(query))])[0]
        best = (-scores).argsort(kind="stable")[:limit]
        return [passages[at] for at in best if scores[at] >= self.min_similarity]

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        if not query.strip():
            return []
        limit = max(self.k, CANDIDATES)
        fused = _fused(self._by_words(query, limit), self._by_meaning(query, limit))
        return [document_of(stored) for stored in fused[: self.k]]


def _fused(*rankings: list[str]) -> list[str]:
    """By rank, since the two kinds of score have no common scale. The first ranking wins ties."""
    scores: defaultdict[str, float] = defaultdict(float)
    for ranking in rankings:
        for rank, passage in enumerate(dict.fromkeys(ranking), 1):
            scores[passage] += 1 / (RANK_OFFSET + rank)
    return sorted(scores, key=lambda passage: -scores[passage])


def _text_of(document: Document) -> str:
    title = document.metadata.get("title")
    return encodable(f"{title}: {document.page_content}" if title else document.page_content)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _floats(data: bytes) -> Any:
    import numpy as np  # here, so that a run without embeddings does not wait for it

    return np.frombuffer(data, "<f4")


def _unit(vectors: list[list[float]]) -> Any:
    import numpy as np

    matrix = np.array(vectors, float)
    return (matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-12)).astype("<f4")
