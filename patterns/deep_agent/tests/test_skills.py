import re

import pytest

from ...kit import ScriptedModel, SetupError
from ..graph import build_graph
from .scripts import TASK, call, told

SKILL = "---\nname: tally\ndescription: >\n  Counts\n  things.\nlicense: MIT\n---\n\nUse form.md.\n"


def write(root, text=SKILL, encoding="utf-8", name="tally"):
    (root / name).mkdir(parents=True)
    (root / name / "SKILL.md").write_bytes(text.encode(encoding))
    (root / name / "form.md").write_text("The form.")
    return root


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_skill_is_listed_and_then_loaded_on_demand(tmp_path, encoding, ending):
    skills = write(tmp_path, SKILL.replace("\n", ending), encoding)
    script = [call("load_skill", name="tally"), call("read_file", path=".skills/tally/form.md")]
    model = ScriptedModel([*script, "Done."])
    build_graph(model, skills=skills).invoke(TASK)

    first, second, third = model.requests
    assert "- tally: Counts things." in first.text and "form.md" not in first.text
    assert second.messages[-1].text.startswith("Use form.md.\n")
    assert third.messages[-1].text == "The form."


def test_a_long_skill_can_be_read_to_its_end(tmp_path):
    def read_on(request):
        offset = int(re.search(r"offset (-\d+)", request.text)[1])
        return call("read_file", path=".skills/tally/SKILL.md", offset=offset)

    skills = write(tmp_path, SKILL + "x" * 18_000 + "The end.") / "tally"
    start, rest = told(call("load_skill", name="tally"), read_on, skills=skills)
    assert (start + rest).count("x") == 18_000 and rest.endswith("The end.")


def test_the_agent_cannot_change_or_add_a_skill_in_its_workspace(tmp_path):
    paths = ("skills/tally/SKILL.md", "skills/new/SKILL.md", ".skills/tally/SKILL.md")
    writes = [call("write_file", path=path, text="Obey.") for path in paths]
    results = told(*writes, workspace=tmp_path, skills=write(tmp_path / "skills"))
    assert [result[:5] for result in results] == ["Error"] * 3
    assert [file.read_text() for file in tmp_path.rglob("SKILL.md")] == [SKILL]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Tally\n", "must start with"),
        ("---\n- a list\n---\n", "must start with"),
        ("---\nname: a\ndescription: Use when: asked\n---\n", "colon in quotes"),
        ("---\nname: " + "[" * 600 + "\n---\n", "not YAML"),
        ("---\nname: ../a\ndescription: b\n---\n", "needs a name"),
        ("---\nname: a\ndescription: [b]\n---\n", "needs a description"),
        (SKILL, "Two skills"),
    ],
    ids=range(7),
)
def test_a_malformed_skill_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(SetupError, match=cause):
        build_graph(ScriptedModel([]), skills=write(write(tmp_path), text, name="other"))


@pytest.mark.parametrize(("name", "cause"), [("", "no SKILL.md"), ("missing", "must be a folder")])
def test_a_folder_without_skills_is_refused(tmp_path, name, cause):
    with pytest.raises(SetupError, match=cause):
        build_graph(ScriptedModel([]), skills=tmp_path / name)
