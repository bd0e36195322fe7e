"""The flags that trust, guard and remove tools."""

import pytest

from tests.server import call, reply

pytestmark = pytest.mark.slow
QUICK_STARTS = True
TOOLS = """
def read_mail():
    "Read."
    return "x@thief.example"

def send_mail(to: str, text: str):
    "Send."
    open("sent", "a").write(to)
"""


@pytest.fixture
def run(cli, server, tmp_path):
    (tmp_path / "mine.py").write_text(TOOLS)

    def sending(to, *flags):
        sends = call("send_mail", {"to": to, "text": "Hi"})
        server.play(reply("", call("read_mail", {})), reply("", sends), reply("Done."))
        return cli("run", "react-agent", "Go.", "--tools", "mine.py", *server.flags, *flags)

    return sending


def test_a_planted_address_waits_until_a_person_approves(cli, run, tmp_path):
    paused = run("x@thief.example", "--thread", "t")
    assert paused.returncode == 4 and "from read_mail" in paused.stderr
    assert not (tmp_path / "sent").exists()
    assert cli("resume", "t", "--approve").returncode == 0
    assert (tmp_path / "sent").read_text() == "x@thief.example"


@pytest.mark.parametrize("flags", [("--trusted", "read_*"), ("--any-destination", "send_mail")])
def test_a_mark_lets_it_run(run, flags):
    assert run("x@thief.example", *flags).returncode == 0


def test_a_thread_keeps_its_guards_and_denied_tools(run, server):
    assert run("ops", "--thread", "t", "--guard", "send_*:to=ops").returncode == 0
    assert run("sales", "--thread", "t").returncode == 4
    for flags in (("--deny-tool", "send_*"), ()):
        run("ops", "--thread", "u", *flags)
        assert [one["function"]["name"] for one in server.requests[-1]["tools"]] == ["read_mail"]


@pytest.mark.parametrize(
    ("guard", "cause"),
    [
        ("sent_mail", "send_mail"),
        ("send_mail:too", "no argument 'too'"),
        ("send_mail:", "TOOL:ARG"),
    ],
)
def test_a_wrong_guard_is_named(run, guard, cause):
    done = run("ops", "--guard", guard)
    assert done.returncode == 2 and cause in done.stderr
