import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from patternbook.kit.ready.keywords import KeywordIndex
from patternbook.kit.ready.search import markdown_passages, search_tool
from patternbook.kit.turn.errors import SetupError

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def passage(source, text, title=None):
    return Document(text, metadata={"source": source} | ({"title": title} if title else {}))


def sources(index, query):
    return [hit.metadata["source"] for hit in index.invoke(query)]


@pytest.fixture(scope="module")
def index():
    texts = {
        "bees": "What the bees are doing is dancing near the hive.",
        "cafe": "The Café has an o\ufb03ce.",
        "tokyo": "東京は日本の首都です。猫が多い。",
        "kyoto": "京都の寺はとても古いです。",
        "beijing": "北京烤鸭是有名的菜。",
        "hindi": "भारत की राजधानी",
    }
    return KeywordIndex.from_documents(passage(*item) for item in texts.items())


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Why do they dance?", ["bees"]),
        ("what's \"hive* NEAR( title: -", ["bees"]),
        ("CAFE", ["cafe"]),
        ("office", ["cafe"]),
        ("日本の首都はどこですか", ["tokyo"]),
        ("猫", ["tokyo"]),
        ("京都について教えて", ["kyoto"]),
        ("烤鸭是什么", ["beijing"]),
        ("राजधानी", ["hindi"]),
        ("What is the capital of France?", []),
        ("Explain what the", []),
        ("火星は何ですか", []),
        ("", []),
    ],
)
def test_a_query_finds_its_passage_and_no_other(index, query, found):
    assert sources(index, query) == found


@quick
@given(noise=st.text(st.characters() | st.sampled_from('"*^:()\0\ud800\u0301'), max_size=30))
def test_any_text_is_a_safe_query(index, noise):
    assert "bees" in sources(index, f"hive {noise}")


def test_a_title_outweighs_a_mention():
    index = KeywordIndex.from_documents(
        [passage("mention", "Otters swim.", "Rivers"), passage("title", "Rivers flow.", "Otters")]
    )
    assert sources(index, "otters")[0] == "title"


def test_hits_are_few_and_weak_ones_are_dropped():
    others = [passage(f"other{n}", f"Policy number {n}.") for n in range(8)]
    padding = [passage("padding", "Unrelated words.")] * 12
    index = KeywordIndex.from_documents([*others, *padding, passage("best", "Refund policy.")])
    assert sources(index, "refund policy") == ["best"]
    assert len(sources(index, "policy")) == 3


def test_a_file_keeps_its_groups_and_a_failed_put_changes_nothing(tmp_path):
    def failing():
        yield passage("new", "walrus")
        raise KeyboardInterrupt

    with closing(KeywordIndex(path=tmp_path / "index")) as index:
        index.put("a", [passage("old", "walrus")], "first")
        with pytest.raises(KeyboardInterrupt):
            index.put("a", failing(), "second")
    with closing(KeywordIndex(path=tmp_path / "index")) as index:
        assert (sources(index, "walrus"), index.notes()) == (["old"], {"a": "first"})
        index.remove("a")
        assert (sources(index, "walrus"), index.notes()) == ([], {})


def test_a_file_of_another_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "index")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(SetupError, match="format 99"):
        KeywordIndex(path=tmp_path / "index")


def test_threads_write_and_search_at_once():
    index = KeywordIndex()

    def work(number):
        index.put(str(number), [passage(str(number), f"word{number}")])
        return sources(index, f"word{number}")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(200))) == [[str(number)] for number in range(200)]


def test_markdown_is_split_by_heading():
    text = "Intro\n# A\n## C#\nOne\n```sh\n# comment\n```\n## Empty ##\n\nB\n===\nTwo"
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        found = markdown_passages(saved, "a.md")
        assert [(p.metadata.get("title"), p.page_content) for p in found] == [
            (None, "Intro"),
            ("A > C#", "One\n```sh\n# comment\n```"),
            ("A > Empty", "Empty"),
            ("B", "Two"),
        ]


def test_a_long_section_is_split_between_paragraphs():
    paragraphs = [f"{word}. " * 60 + "End." for word in ("Alpha", "Gamma")]
    assert [p.page_content for p in markdown_passages("\n\n".join(paragraphs), "a")] == paragraphs


@quick
@given(st.lists(st.sampled_from(["\n", "\n\n", "# ", "## ", "```", "---", " ", ". ", "x" * 250])))
def test_passages_are_short_and_lose_nothing(parts):
    marks = [chr(0x4E00 + at) for at in range(len(parts))]
    text = "".join(p + m if p[0] in "#x " else p for p, m in zip(parts, marks, strict=True))
    found = markdown_passages(text, "a")
    assert all(0 < len(p.page_content) <= 600 for p in found)
    kept = "".join(p.metadata.get("title", "") + p.page_content for p in found)
    assert set(text) & set(marks) <= set(kept)
    assert kept.count("x") == text.count("x")


def test_the_tool_quotes_any_retriever():
    class Fixed(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [passage("a.md", "One\n\ntwo", "T"), passage("Row", query, "Row"), Document("x")]

    tool = search_tool(Fixed())
    expected = "[a.md] T: One two\n\n[Row] asked\n\n[unknown source] x"
    assert (tool.name, list(tool.args)) == ("search", ["query"])
    assert tool.invoke({"query": "asked"}) == expected
    assert asyncio.run(tool.ainvoke({"query": "asked"})) == expected


def test_the_tool_says_when_nothing_matches(index):
    assert search_tool(index, "the primer").invoke("France") == "Nothing in the primer matches."


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("ផ្សារបិទនៅថ្ងៃអាទិត្យ", "ផ្សារ"),
        ("ຕະຫຼາດປິດວັນອາທິດ", "ຕະຫຼາດ"),
        ("ဈေးသည်တနင်္ဂနွေနေ့တွင်ပိတ်သည်", "တနင်္ဂနွေ"),
        ("ตลาดปิดวันอาทิตย์", "ตลาด"),
        ("يُغْلَقُ السُّوقُ", "السوق"),
        ("يغلق السوق", "السُّوقُ"),
        ("يغلق السـوق", "السوق"),
        ("הַשּׁוּק סָגוּר", "השוק"),
        ("η αγορά κλείνει", "ΑΓΟΡΑ"),
        ("ры\u0301нок закрыт", "рынок"),  # noqa: RUF001
        ("کار می\u200cکنم", "میکنم"),
        ("کار میکنم", "می\u200cکنم"),
        ("Wochen\u00admarkt", "Wochenmarkt"),
        ("the depart-ment", "department"),
        ("a well-known firm", "known"),
        ("for 40¹ hours", "40"),
    ],
)
def test_a_word_is_found_in_any_script_and_spelling(text, query):
    index = KeywordIndex.from_documents([passage("it", text), passage("other", "401 bees")])
    assert sources(index, query) == ["it"]


def test_an_index_of_format_1_gets_todays_words(tmp_path):
    file, text = tmp_path / "old.db", "يُغْلَقُ السُّوقُ"
    KeywordIndex.from_documents([passage("it", text)], path=file).close()
    with closing(sqlite3.connect(file)) as old, old:
        old.execute("UPDATE words SET text = ?", (text,))
        old.execute("PRAGMA user_version = 1")
    with closing(KeywordIndex(path=file)) as index:
        index.check()
        assert sources(index, "السوق") == ["it"]


@pytest.mark.parametrize(
    "header",
    [
        "| Depot | Crates | Sacks |\n|---|---|---|",
        "Depot | Crates | Sacks\n:-- | --: | ---",
        "| | | |\n|---|---|---|\n| Stock | | |\n| Depot | Crates | Sacks |",
        "| Depot | 2024 | |\n|---|---|---|\n| | Crates | Sacks |",
    ],
)
@settings(quick, max_examples=20)
@given(widths=st.lists(st.integers(0, 700), min_size=2, max_size=30))
def test_each_row_of_a_table_stays_whole_under_its_header(header, widths):
    rows = [f"| Shed {n} | {'x' * width} | {n} |" for n, width in enumerate(widths)]
    text = "\n".join(["Before.", "", header, *rows, "", "After."])
    parts = [one.page_content for one in markdown_passages(text, "a.md")]
    assert all(any(row in part and header in part for part in parts) for row in rows)
    assert parts[0].startswith("Before.") and parts[-1].endswith("After.")


def test_a_cell_that_is_merged_downwards_is_in_each_passage():
    rows = ["| Depot | Bay |", "|---|---|", "| Oslo | 0 |", "| Bergen | 1 |"]
    rows += [f"| | {n} |" for n in range(2, 200)]
    last = markdown_passages("\n".join(rows), "a.md")[-1].page_content
    assert last.startswith("| Depot | Bay |\n|---|---|\n| Bergen | 1 |\n| | ")
