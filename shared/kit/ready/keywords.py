"""A keyword retriever on SQLite FTS5."""

import json
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field, PrivateAttr

from ..turn.errors import SetupError

FORMAT = 2  # format 1 split text into other words
MAX_TERMS = 64
TITLE_WEIGHT = 4.0
WEAKEST_SHARE = 0.4  # of the best score: irrelevant hits mislead a small model

SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS groups (name TEXT PRIMARY KEY, note TEXT);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, owner TEXT, document TEXT);
CREATE INDEX IF NOT EXISTS passages_by_owner ON passages (owner);
CREATE VIRTUAL TABLE IF NOT EXISTS words
    USING fts5(title, text, tokenize = "porter unicode61 categories 'L* N* M*'");
COMMIT;
"""
BEST_MATCHES = f"""
SELECT document, score FROM (
    SELECT rowid AS id, -bm25(words, {TITLE_WEIGHT}, 1) AS score
    FROM words WHERE words MATCH ? ORDER BY score DESC, id LIMIT ?
) JOIN passages USING (id) ORDER BY score DESC, id
"""

FILLER = re.compile(
    """a|about|also|am|an|and|any|are|as|at|be|been|being|briefly|but|by|can|could|d|define
    |describe|did|do|does|doing|don|doesn|explain|for|from|give|had|has|have|he|her|here|him|his
    |how|i|if|in|into|is|isn|it|its|just|know|ll|m|many|me|mean|means|might|much|must|my|no|not
    |of|on|or|our|please|re|s|say|says|shall|she|should|so|some|t|tell|than|that|the|their|them
    |then|there|these|they|this|those|to|us|use|used|uses|using|ve|was|we|were|what|whats|when
    |where|which|who|whom|whose|why|will|with|would|you|your""",
    re.VERBOSE,
)
# Scripts whose words don't stand between spaces.
UNSPACED = re.compile(
    "([\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1050-\u108f\u1780-\u17d3"  # Thai to Khmer
    "\u1950-\u19c9\u1a20-\u1a7f\u1b00-\u1b4c\ua980-\ua9c0\ua000-\ua48c"  # Tai, Bali, Java, Yi
    "\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\U00020000-\U000323af\uac00-\ud7a3]+)"  # East Asia
)
# What one writer puts in and another leaves out.
OPTIONAL = re.compile(
    "[\u0300-\u0305\u0307-\u036f"  # accents, but for the breve, which makes a letter of its own
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u0730-\u074a"  # Arabic and Syriac vowels
    "\u00ad\u200d-\u200f\u2060\ufe00-\ufe0f\ufeff]"  # invisible characters
)
# Keyboards differ in their alef, yeh and kaf.
ARABIC_LETTERS = str.maketrans("\u0671\u06cc\u0649\u06a9", "\u0627\u064a\u064a\u0643")
RAISED_AFTER_A_DIGIT = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹₀-₉¼-¾])")
JOINT = re.compile("[-\u2010\u200b\u200c]")
COMPOUND = re.compile(rf"\b[^\W\d]++(?:{JOINT.pattern}[^\W\d]++)+")
UNSPACED_FILLER = re.compile(
    "について|教えて|ください|でしょう|あります|ですか?|ますか?|とは|どこ|いつ|なぜ|[何はがのをにでと]"
    "|为什么|什么|什麼|怎么|如何|哪里|多少|请问|[是的了吗嗎呢在]"
)


class KeywordIndex(BaseRetriever):
    """Finds passages by their words. One index may serve many threads at once.

    Documents carry `metadata["source"]`, and may carry a `metadata["title"]`, which weighs more.
    """

    path: Path | None = None
    """The file that keeps the index. Without one it lives in memory."""
    k: int = Field(default=3, ge=1)
    """The most hits that a query returns."""

    _db: sqlite3.Connection = PrivateAttr()
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        if self.path and not Path(self.path).exists():
            Path(self.path).touch(mode=0o600)  # it holds a copy of the documents
        self._db = sqlite3.connect(self.path or ":memory:", timeout=30, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self._db.close()  # Windows can't delete a damaged file while it is open.
            raise

    def _prepare(self) -> None:
        (found,) = self._db.execute("PRAGMA user_version").fetchone()
        if not 0 <= found <= FORMAT:
            raise SetupError(f"{self.path} is an index of format {found}, not {FORMAT}.")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        if found < FORMAT:
            self._db.executescript(SCHEMA)
            with self._db:
                self._db.execute("DELETE FROM words")
                for row, stored in self._db.execute("SELECT id, document FROM passages"):
                    self._insert_words(row, document_of(stored))
                self._db.execute(f"PRAGMA user_version = {FORMAT}")

    @classmethod
    def from_documents(cls, documents: Iterable[Document], **fields: Any) -> Self:
        """Build an index with these fields, such as `k`."""
        index = cls(**fields)
        index.put("", documents)
        return index

    def put(self, group: str, documents: Iterable[Document], note: str = "") -> None:
        """Replace a group of documents, such as one file's, and its note: all or nothing."""
        with self._lock, self._db:
            self._delete(group)
            self._db.execute("INSERT INTO groups VALUES (?, ?)", (group, note))
            for document in documents:
                self._insert(group, document)

    def remove(self, group: str) -> None:
        with self._lock, self._db:
            self._delete(group)

    def notes(self) -> dict[str, str]:
        """Each group's name, with the note that `put` was given."""
        with self._lock:
            return dict(self._db.execute("SELECT name, note FROM groups"))

    def sources(self) -> set[str]:
        """Every source and title."""
        query = "SELECT json_extract(document, '$[1].source', '$[1].title') FROM passages"
        with self._lock:
            pairs = set(self._db.execute(query))
        return {str(name) for (pair,) in pairs for name in json.loads(pair) if name}

    def check(self) -> None:
        """Raise `sqlite3.DatabaseError` if the index is damaged."""
        with self._lock, self._db:
            if self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("the index is damaged")
            if self._db.execute("SELECT 1 FROM passages WHERE NOT json_valid(document)").fetchone():
                raise sqlite3.DatabaseError("a passage is damaged")
            self._db.execute("INSERT INTO words (words) VALUES ('integrity-check')")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _delete(self, group: str) -> None:
        owned = "SELECT id FROM passages WHERE owner = ?"
        self._db.execute(f"DELETE FROM words WHERE rowid IN ({owned})", (group,))
        self._db.execute("DELETE FROM passages WHERE owner = ?", (group,))
        self._db.execute("DELETE FROM groups WHERE name = ?", (group,))

    def _insert(self, group: str, document: Document) -> None:
        stored = json.dumps([document.page_content, document.metadata], default=str)
        row = self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?)", (group, stored))
        self._insert_words(row.lastrowid, document)

    def _insert_words(self, row: int | None, document: Document) -> None:
        text, title = document.page_content, str(document.metadata.get("title") or "")
        self._db.execute(
            "INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)",
            (row, _indexable(title), _indexable(text)),
        )

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        return [document_of(stored) for stored in self._by_words(query, self.k)]

    def _by_words(self, query: str, limit: int) -> list[str]:
        """The best passages, as they are stored."""
        match = " OR ".join(f'"{term}"' for term in _terms(query))
        if not match:
            return []
        with self._lock:
            hits = self._db.execute(BEST_MATCHES, (match, limit)).fetchall()
        return [hit for hit, score in hits if score >= WEAKEST_SHARE * hits[0][1]]


def document_of(stored: str) -> Document:
    text, metadata = json.loads(stored)
    return Document(text, metadata=metadata)


def _folded(text: str) -> str:
    """One spelling for ligatures, full-width forms, marks and case, and no lone surrogates."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKD", RAISED_AFTER_A_DIGIT.sub(" ", text))  # 40¹ is not 401
    text = OPTIONAL.sub("", text).casefold().translate(ARABIC_LETTERS)
    return unicodedata.normalize("NFC", text).encode(errors="replace").decode()


def _with_compounds(text: str) -> str:
    """`e-mail` counts as `email` too. In a PDF, its hyphen may only have ended a line."""
    if not JOINT.search(text):
        return text
    return COMPOUND.sub(lambda word: f"{JOINT.sub('', word[0])} {word[0]}", text)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _indexable(text: str) -> str:
    """Text without spaces is indexed by each character and each pair of neighbours."""
    text = _with_compounds(_folded(text))
    return UNSPACED.sub(lambda run: f" {' '.join([*run[0], *_pairs(run[0])])} ", text)


def _terms(query: str) -> list[str]:
    """The words that matter. They hold no punctuation, so none can be FTS5 syntax."""
    query = _with_compounds(_folded(query))
    plain = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in query)
    terms = []
    for word in UNSPACED.sub(r" \1 ", UNSPACED_FILLER.sub(" ", plain)).split():
        if UNSPACED.match(word):
            terms += _pairs(word) or [word]
        elif not FILLER.fullmatch(word):
            terms.append(word)
    return list(dict.fromkeys(terms))[:MAX_TERMS]
