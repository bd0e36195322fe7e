import pytest

from ..rules import Rule, any_of, redact


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("蓝鸟 计划", "请总结蓝鸟计划的进展", "请总结[x]的进展"),
        ("ความลับ", "นี่คือความลับของเรา", "นี่คือ[x]ของเรา"),
        ("Bluebird", "关于Bluebird的 _bluebird_ bluebirds", "关于[x]的 _[x]_ bluebirds"),
        ("blue bird", r"a\nblue%20bird, bluebird", r"a\n[x], bluebird"),
        ("bluebird", r"C:\bluebird", r"C:\[x]"),
        ("café", "cafe\u0301 ½", "[x] ½"),
        ("राम", "राम, रामायण", "[x], रामायण"),
    ],
)
def test_words_are_found_in_any_script(phrase, text, expected):
    assert redact(text, [Rule("x", any_of([phrase]), "redact")]) == expected


def test_undoing_escapes_does_not_shorten_what_a_rule_finds():
    assert redact("pw=a%20b c", [Rule("x", r"pw=\S+", "redact")]) == "[x] c"
