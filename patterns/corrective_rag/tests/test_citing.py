import re

import pytest

from ..citing import cited

TEXTS = {
    "leave.md": "Staff get 27 days of paid leave a year. No answer within a week means approval.",
    "hotels.md": "A hotel may cost 120 euros a night.",
    "london.md": "In London a hotel may cost 180 euros a night.",
    "net.md": "The ports are 80 and 443. A missed call is logged as NO ANSWER.",
    "zh.md": "员工每年可以报销一台笔记本电脑。",
}
SHOWN = [{"source": source, "title": "", "text": text} for source, text in TEXTS.items()]


def answer_to(reply, question="What are the rules?"):
    return cited(reply, SHOWN, question)[0]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("It is 180 euros.", "It is 180 euros. [london.md]"),
        ("It is 120 euros [3].", "It is 120 euros. [hotels.md]"),
        ("It is 120 euros. [leave.md]", "It is 120 euros. [hotels.md]"),
        ("It is 120. Leave is 27 days.", "It is 120. [hotels.md] Leave is 27 days. [leave.md]"),
        ("Leave is paid. It is 27 days.", "Leave is paid. It is 27 days. [leave.md]"),
        ("27 days, and 120 euros.", "27 days, and 120 euros. [leave.md] [hotels.md]"),
        ("1. 27 days\n2. 120 euros", "1. 27 days [leave.md]\n2. 120 euros [hotels.md]"),
        ("27 days. I hope that this helps!", "27 days. [leave.md] I hope that this helps!"),
        ("可以报销笔记本电脑[1]。", "可以报销笔记本电脑。 [zh.md]"),
        ("27 days. Paris is big [1].", "27 days. [leave.md] Paris is big."),
        ("Urlaub wird bezahlt [1].", "Urlaub wird bezahlt. [leave.md]"),
        ("Paris lies on the Seine.", "Paris lies on the Seine."),
        ("According to [law.pdf], 27 days.", "According to the documents, 27 days. [leave.md]"),
    ],
)
def test_each_claim_is_followed_by_the_passage_that_it_came_from(reply, expected):
    answer, citations = cited(reply, SHOWN, "What may a hotel cost a night?")

    assert answer == expected
    assert [passage["source"] for passage in citations] == re.findall(r"\[(.*?)\]", expected)


def test_a_bare_yes_cites_what_was_asked_about():
    assert answer_to("Yes.", "Is leave paid?") == "Yes. [leave.md]"


@pytest.mark.parametrize(
    "made_up",
    [
        "[law.pdf]",
        "[[law.pdf]]",
        "[9]",
        "[1][2]",
        "[Source: the law]",
        "[Staff Handbook]",
        "[Smith, 2020]",
        "[Passage 4]",
        "(source: law.pdf)",
        "【4】",
    ],
)
def test_a_source_that_the_model_made_up_is_not_shown(made_up):
    assert answer_to(f"It is 27 days {made_up}.") == "It is 27 days. [leave.md]"
    assert answer_to(f"It is 27 days. {made_up}") == "It is 27 days. [leave.md]"


@pytest.mark.parametrize("sources", [" law.pdf, net.md", "\n- law.pdf\n- net.md", " [1], [9]"])
def test_the_models_own_list_of_sources_goes(sources):
    assert answer_to(f"It is 27 days.\n\nSources:{sources}") == "It is 27 days. [leave.md]"


@pytest.mark.parametrize(
    "reply",
    [
        "Set ports to [80, 443], and read the first as ports[0] or ports[1].",
        "The ports [sic] are 80 (plain) and 443 (TLS), so press [Enter].",
        "The order of 80 and 443 is [1, 2], as in grid[1][2] or [[1, 2], [3, 4]].",
        "Port 443 is in [the guide](https://example.com/guide.pdf) and files['a.md'].",
        "Open two ports (80 and 443, says net.md) for x in [1, 2].",
        "For 80 and 443, pick a range [1, 3] of tries and open the file [ports.csv] first.",
        "- [x] Open ports [80] and [443] under [server]",
    ],
)
def test_other_brackets_are_left_alone(reply):
    assert answer_to(reply) == f"{reply} [net.md]"


def test_a_blank_to_fill_in_stays():
    assert answer_to("27 days. Sign it.\n[Your Name]").endswith("Sign it.\n[Your Name]")


def test_a_block_of_code_stays_whole():
    code = "```\nports = [80, 443]. [1]\n\nprint(ports [1])\n```"
    assert answer_to(code) == f"{code}\n[net.md]"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("No answer within a week means approval.", "approval. [leave.md]"),
        ("A missed call is logged as NO ANSWER.", "NO ANSWER. [net.md]"),
        ("Leave is 27 days. For dogs: NO ANSWER", "[leave.md] For dogs: NO ANSWER"),
        ("Leave is 27 days.\n\nNO ANSWER", "27 days. [leave.md]"),
    ],
)
def test_an_answer_that_has_the_words_no_answer_is_kept(reply, expected):
    assert answer_to(reply).endswith(expected)


@pytest.mark.parametrize(
    "reply",
    [
        "**NO ANSWER**",
        "No answer found.",
        "The answer is NO ANSWER.",
        "NO ANSWER. The passages cover paid leave, but do not mention dogs.",
        "Nothing on dogs was found, so NO ANSWER",
    ],
)
def test_a_refusal_is_no_answer(reply):
    assert cited(reply, SHOWN, "Can I bring my dog?") == ("", [])
