"""Properties of the redactor. They are not with the pattern, so that a copy needs no Hypothesis."""

import json
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from patternbook.guardrails.rules import Rule, redact
from patternbook.guardrails.run import SAMPLE, read_checks

CHECKS = read_checks(SAMPLE)[0]
KEYS = r"(sk-|sk-proj-|sk-ant-api03-|ghp_|xoxb-|AIza)[a-zA-Z0-9]{24,48}|AKIA[A-Z0-9]{16}"
ADDRESSES = r"[a-z0-9]{2,8}([._+-][a-z0-9]{1,8})?@[a-z]{1,8}\.(com|org|co\.uk)"
CARDS = ["4111111111111111", "5555 5555 5555 4444", "3782-822463-10005", "2223 0031 2200 3222"]
SECRETS = st.one_of(
    st.tuples(st.from_regex(KEYS, fullmatch=True), st.just("[api-key]")),
    st.tuples(st.from_regex(ADDRESSES, fullmatch=True), st.just("[email]")),
    st.tuples(st.sampled_from(CARDS), st.just("[card]")),
)
PIECES = [*"密钥はキーกุญแจ키យשبक \n\t\"'_/=:<>()*,²½™①…😀\u00a0", " ﬁ "]
NEIGHBOURS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
ENCODINGS = [str, lambda text: json.dumps(text)[1:-1], quote, lambda text: quote(quote(text))]


@given(NEIGHBOURS, SECRETS, NEIGHBOURS, st.sampled_from(ENCODINGS))
def test_a_secret_goes_and_its_neighbours_stay(before, secret, after, encode):
    text, label = secret
    if label == "[email]" and text[0].isdigit():
        before += " "  # a digit belongs to every script
    if label == "[api-key]":
        after = after.replace("_", "_ ")  # a key may go on after an underscore
    assert redact(encode(before + text + after), CHECKS) == encode(before) + label + encode(after)


@given(SECRETS, st.data())
def test_wide_letters_and_invisible_marks_hide_nothing(secret, data):
    text, label = secret
    wide = {letter: chr(ord(letter) + 0xFEE0) for letter in text} | {" ": "\u3000"}
    letters = [data.draw(st.sampled_from([letter, wide[letter]])) for letter in text]
    mark = data.draw(st.sampled_from(["", "\u200b", "\u00ad", "\u2060", "\ufe0f"]))
    assert redact(f"10² {mark.join(letters)} ½", CHECKS) == f"10² {label} ½"


@given(st.text() | st.text("\\%&#;25uxUnEe90aF\u0301\u200b\ud800"))
def test_any_text_keeps_all_but_what_was_found(text):
    assert redact(f"{text} zq@example.com", CHECKS).endswith(" [email]")
    assert redact(text, [Rule("x", "no such words", "redact")]) == text
    assert all(0 <= a < b <= len(text) for a, b in Rule("any", r"\S").spans(text))
