"""Every pattern, found by folder, keeps the contract and the common outline."""

import re

import pytest

from patternbook.app import catalogue
from patternbook.app.conformance import CHECKS, run_check

OUTLINE = [
    "What it is",
    "Run it",
    "The graph",
    "Where it fits",
    "Where it doesn't",
    "Trade-offs",
    "What production needs",
    "What is ready here and what isn't",
    "Related patterns",
    "Related components",
    "Test it",
    "Copy it",
    "Sources",
]
pytestmark = pytest.mark.parametrize("name", catalogue.names())


@pytest.mark.slow
@pytest.mark.parametrize("check", CHECKS)
def test_the_contract(name, check):
    assert run_check(check, catalogue.find(name)) is None


def test_the_readme_has_the_common_outline_and_its_links_hold(name):
    pattern = catalogue.find(name)
    readme = (pattern.folder / "README.md").read_text("utf-8")
    assert readme.startswith(f"# {name}\n")
    assert re.findall(r"^## (.*)", readme, re.MULTILINE) == OUTLINE
    assert all(
        (pattern.folder / link).exists() for link in re.findall(r"\]\((?!http)([^#)]*)", readme)
    )
    assert set(pattern.related) <= set(catalogue.names())
