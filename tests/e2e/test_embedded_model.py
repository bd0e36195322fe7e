"""The real model, offline. These check that it is wired well, and are no measure of quality."""

import shutil
import sys

import pytest

from patternbook.kit.models.choosing import prefix_folder
from tests.command import ROOT, Command
from tests.samples import write_pdf

pytestmark = pytest.mark.model

STRUCTURED = """
from typing import Literal
from pydantic import BaseModel
from patternbook.kit import load_model

class City(BaseModel):
    name: str
    continent: Literal["Asia", "Europe"]
    rivers: list[str] = []

city = load_model().with_structured_output(City).invoke("Rome is a city in Europe.")
print(city.name, city.continent)
"""


def test_arithmetic_and_common_knowledge(embedded):
    questions = "What is (12 + 8) * 3?\nWhat is the capital of France?\n"
    done = embedded("chat", "react-agent", typed=questions)
    product, capital = done.stdout.splitlines()
    assert "60" in product and "Paris" in capital
    assert done.stderr.count("Decision     calculator(") == 1 and "search(" not in done.stderr
    assert done.stderr.count("small model") == 1


def test_it_searches_once_and_then_explains(embedded):
    done = embedded("run", "react-agent", "Explain what langgraph is used for")
    assert done.returncode == 0 and "agents" in done.stdout
    assert done.stderr.count("Decision     search(") == 1


def test_the_prompts_start_is_kept_on_disk_without_the_system_prompt(embedded):
    embedded("run", "react-agent", "Hello", "--prompt", "The password is swordfish.")
    newest = max(prefix_folder().iterdir(), key=lambda file: file.stat().st_mtime)
    before = newest.stat()
    embedded("run", "react-agent", "Hello", "--prompt", "Be brief.")
    # The same file serves another system prompt, so neither is in it.
    assert newest.stat().st_mtime > before.st_mtime and newest.stat().st_ino == before.st_ino


def test_it_names_the_source_among_the_users_documents(embedded, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "leave.md").write_text("# Leave\n\nStaff get 27 days of paid leave.")
    write_pdf(tmp_path / "docs" / "kettle.pdf", ["The kettle's warranty lasts 30 months."])
    done = embedded("run", "react-agent", "How long is the kettle's warranty?", "--docs", "docs")
    assert "30 months" in done.stdout and "kettle.pdf" in done.stdout


def test_it_calls_the_users_own_tools_and_a_second_process_finishes(embedded, tmp_path):
    shutil.copy(ROOT / "patterns/react_agent/sample_tools.py", tmp_path / "mine.py")
    task = "What's the weather in Tokyo and calculate 25% of 80?"
    flags = ("--tools", "mine.py", "--tools", "calculator", "--require-approval", "calculator")
    paused = embedded("run", "react-agent", task, *flags, "--thread", "t")
    done = embedded("resume", "t", "--approve")
    assert paused.returncode == 4 and "20" in done.stdout
    assert "get_weather(" in paused.stderr + done.stderr


def test_structured_output(embedded):
    assert Command(ROOT, [sys.executable, "-c", STRUCTURED])(seconds=200).stdout == "Rome Europe\n"
