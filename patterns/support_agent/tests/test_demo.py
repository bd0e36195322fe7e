"""Tests of `run.py`."""

from ..run import help_articles, look_up


def test_the_demo_has_customers_and_help_articles():
    assert (look_up("C1002")["balance"], look_up("C9")) == ("89.50", None)
    assert "unplug" in help_articles().invoke("red light")[0].page_content
