"""The tables in the docs list everything that the source has, with the source's values."""

import re

from patternbook.kit.standalone import EXIT_CODES
from patternbook.kit.turn.endings import REASONS
from tests.command import ROOT

UNITS = {"MB": 10**6, "MiB": 2**20, "GiB": 2**30}

# The start of a row: a file, and its constant or an expression that finds the value.
LIMITS = {
    "A task on standard input": ("shared/app/running/user_files.py", "LARGEST_BYTES"),
    "The files of `--attach`": ("shared/app/running/attaching.py", "LARGEST_BYTES"),
    "A TOML file": ("shared/kit/turn/settings.py", "LARGEST_BYTES"),
    "A thread's id": ("shared/kit/threads/records.py", r"THREAD_ID = .*\{1,(\d+)\}"),
    "`--context-tokens`": ("shared/kit/calls/context.py", "SMALLEST_WINDOW"),
    "`PATTERNBOOK_TOKEN`": ("shared/kit/serving/tokens.py", "SHORTEST_TOKEN"),
    "Files under": ("shared/app/documents/files.py", "MAX_FILES"),
    "A document": ("shared/app/documents/readers.py", "MAX_MEGABYTES"),
    "A Word, Excel": ("shared/app/documents/package.py", "MAX_UNPACKED_MEGABYTES"),
    "XML elements": ("shared/app/documents/package.py", "MAX_ELEMENTS"),
    "Pages in a PDF": ("shared/app/documents/pdf.py", "MAX_PDF_PAGES"),
    "Passages": ("shared/app/documents/readers.py", "MAX_PASSAGES"),
    "Terms": ("shared/kit/ready/keywords.py", "MAX_TERMS"),
    "A task file": ("shared/app/comparing/reading/files.py", "LARGEST_BYTES"),
    "A file that `tasks`": ("shared/app/tasks/download.py", "LARGEST_BYTES"),
    "An xlsx file": ("shared/app/comparing/reading/workbook.py", "LARGEST_UNPACKED"),
    "Cases": ("shared/app/comparing/cases.py", "MOST_CASES"),
    "Turns in a case": ("shared/app/comparing/cases.py", "MOST_TURNS"),
    "Pauses in one turn": ("shared/app/comparing/running/conversation.py", "MOST_PAUSES"),
    "The header's place": ("shared/app/comparing/reading/rows.py", "HEADER_WITHIN"),
    "`--repeats`": ("shared/app/commands/comparing.py", r'(?s)"--repeats".*?Range\(1, (\d+)'),
    "`--concurrency`": ("shared/app/commands/comparing.py", r'(?s)"--concurrency".*?\(1, (\d+)'),
    "Each text that the judge": ("shared/app/comparing/scoring/judge.py", "LONGEST_TEXT"),
    "Nesting in a call's": ("shared/kit/calls/arguments.py", "MAX_DEPTH"),
    "A tool's result": ("shared/kit/tools/results.py", "LONGEST_RESULT"),
    "Items from a tool's": ("shared/kit/tools/results.py", "MOST_ITEMS"),
    "A calculator expression": ("shared/kit/ready/calculator.py", "MAX_LENGTH"),
    "Its brackets": ("shared/kit/ready/calculator.py", "MAX_NESTING"),
    "Its numbers": ("shared/kit/ready/calculator.py", "MAX_DIGITS"),
    "Its factorials": ("shared/kit/ready/calculator.py", "MAX_FACTORIAL"),
    "Its angles": ("shared/kit/ready/calculator.py", "MAX_ANGLE"),
    "A network tool's query": ("shared/kit/ready/web.py", "MAX_QUERY_LENGTH"),
    "A network tool's reply": ("shared/kit/ready/web.py", "MAX_REPLY_BYTES"),
    "Servers": ("shared/kit/mcp/file.py", "MOST_SERVERS"),
    "A streamed result": ("shared/kit/mcp/transports.py", "LARGEST_EVENT"),
    "An MCP tool's name": ("shared/kit/mcp/tools.py", "LONGEST_NAME"),
    "Nesting in its schema": ("shared/kit/mcp/schemas.py", "DEEPEST"),
    "Parts of its schema": ("shared/kit/mcp/schemas.py", "MOST_PARTS"),
    "Sections or samples": ("patterns/parallelization/graph.py", "MOST_BRANCHES"),
    "A text that `guardrails`": ("patterns/guardrails/screening.py", "LONGEST_TEXT"),
    "A message that": ("patterns/long_term_memory/statements.py", "LONGEST_MESSAGE"),
    "One user's facts": ("patterns/long_term_memory/memories.py", "MOST_FACTS"),
    "The CSV files": ("patterns/sql_agent/csv_tables.py", "LARGEST_BYTES"),
    "One value in its": ("patterns/sql_agent/sqlite.py", "LARGEST_VALUE"),
    "A check's feedback": ("patterns/reflection/checking.py", "LONGEST_FEEDBACK"),
    "The arguments of a call": ("patterns/code_act/functions.py", "LARGEST_ARGUMENTS"),
    "A program's data": ("patterns/code_act/sandbox.py", "LARGEST_FROZEN"),
    "A [saved]": ("shared/kit/ready/saved_results.py", "LONGEST_SAVED"),
    "A file that `deep-agent`": ("patterns/deep_agent/folder.py", "LARGEST_BYTES"),
    "A file that it writes": ("patterns/deep_agent/workspace.py", "LONGEST_WRITTEN"),
    "Files in one listing": ("patterns/deep_agent/folder.py", "MOST_FILES"),
    "Items on its to-do": ("patterns/deep_agent/todos.py", "MOST_TODOS"),
    "Skills": ("patterns/deep_agent/skills.py", "MOST_SKILLS"),
    "A skill's description": ("patterns/deep_agent/skills.py", "LONGEST_DESCRIPTION"),
    "A skill's instructions": ("patterns/deep_agent/skills.py", "LONGEST_LOADED"),
}
VERSIONS = {
    "Threads in SQLite": ("shared/kit/threads/file.py", "FORMAT"),
    "Threads in Postgres": ("shared/kit/threads/postgres.py", "FORMAT"),
    "The ledger": ("shared/kit/approval/ledger.py", r"claims_v(\d+)"),
    "A run's remembered flags": ("shared/app/running/remembering.py", "FORMAT"),
    "The record of calls": ("shared/kit/tools/effects.py", "FORMAT"),
    "A saved result": ("shared/kit/ready/saved_results.py", r"saved_v(\d+)"),
    "A fact": ("patterns/long_term_memory/memories.py", "FORMAT"),
    "A comparison": ("shared/app/comparing/storing/journal.py", "FORMAT"),
    "The record of a copy": ("shared/app/copying/writing.py", "RECORD_FORMAT"),
    "A keyword index": ("shared/kit/ready/keywords.py", "FORMAT"),
    "Its vectors": ("shared/kit/ready/meaning.py", r"vectors_v(\d+)"),
    "The index of": ("shared/app/documents/index.py", "FORMAT"),
    "A lab's recording": ("docs/lab/embed.py", "FORMAT"),
}


def rows(page, heading):
    """The cells of each row, in the page's tables whose first column has this heading."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [line[2:-2].split(" | ") for line in "".join(tables).splitlines()]


def in_source(file, name):
    """Read from the text, since importing these files takes seconds."""
    wanted = rf"(?m)^{name} = ([\d_ *]+)" if name.isidentifier() else name
    found = re.search(wanted, (ROOT / file).read_text("utf-8"))
    assert found, f"{file} has no {name}"
    return eval(found[1]) * (UNITS["MB"] if name.endswith("MEGABYTES") else 1)


def assert_agree(table, sources):
    shown = {}
    for label, cell, *_ in table:
        number, unit = re.search(r"(\d[\d,]*) ?(\w*)", cell).groups()
        key = next((start for start in sources if label.startswith(start)), label)
        shown[key] = int(number.replace(",", "")) * UNITS.get(unit, 1)
    assert shown == {label: in_source(*source) for label, source in sources.items()}


def test_every_pattern_is_in_the_table_for_choosing():
    names = [file.parent.name.replace("_", "-") for file in ROOT.glob("patterns/*/pattern.toml")]
    shown = [row[0] for row in rows("choose.md", "Pattern")]
    assert sorted(shown) == sorted(f"[{name}](patterns/{name}.md)" for name in names)


def test_every_status_has_its_exit_code():
    table = rows("reference/statuses.md", "`status`")
    assert {status.strip("`"): int(code) for status, code, _ in table} == EXIT_CODES


def test_every_reason_has_its_status():
    table = rows("reference/statuses.md", "`reason`")
    pauses = {"needs_approval": "paused", "needs_input": "paused"}
    expected = {code: reason.status for code, reason in REASONS.items()} | pauses
    assert {row[0].strip("`"): row[1].strip("`") for row in table} == expected


def test_the_limits_on_input_are_the_sources():
    assert_agree(rows("reference/input-limits.md", "Input"), LIMITS)


def test_the_versions_of_formats_are_the_sources():
    table = rows("reference/formats.md", "Format")
    assert_agree([row for row in table if row[1] != "LangGraph's"], VERSIONS)


def test_every_versioned_format_and_fixture_is_listed():
    versioned = {
        file.relative_to(ROOT).as_posix()
        for folder in ("shared", "patterns")
        for file in (ROOT / folder).rglob("*.py")
        if re.search(r"(?m)^\w*FORMAT = \d", file.read_text("utf-8"))
    }
    assert versioned <= {file for file, _ in VERSIONS.values()}
    shown = {name for row in rows("reference/formats.md", "Format") for name in row[-1].split("`")}
    fixtures = {path.name for path in ROOT.glob("tests/fixtures/*-format-*")}
    assert {name for name in shown if "-format-" in name} == fixtures
