import socket
import time

import pytest
from langchain_core.tools import StructuredTool

from ...kit import Budget, ScriptedModel, SetupError, calling, history_fault
from ..graph import Limits, build_graph

TASK = {"messages": [("user", "Work it out.")]}
PAY_ALL = "for who in ['a', 'b']:\n    print(pay(who, price(who))['paid'])"


def program(code):
    return calling(("run_python", {"code": code}))


def observed(code, **options):
    """What the model is shown of one program. The turn must go on to an answer."""
    result = build_graph(ScriptedModel([program(code), "Done."]), **options).invoke(TASK)
    assert result["status"] == "answered"
    return result["messages"][2].text


class Shop:
    def __init__(self):
        self.log = []
        self.tools = [self.price, self.pay]

    def price(self, who: str) -> int:
        """What someone is owed."""
        self.log.append(f"price {who}")
        return {"a": 10, "b": 20}[who]

    def pay(self, who: str, amount: int) -> dict:
        """Pay someone."""
        self.log.append(f"pay {who} {amount}")
        return {"paid": amount}


def test_one_program_makes_many_calls_and_the_model_sees_only_what_it_prints():
    model = ScriptedModel([program(PAY_ALL), "Both are paid."])
    result = build_graph(model, tools=Shop().tools).invoke(TASK)

    assert (result["answer"], result["messages"][2].text) == ("Both are paid.", "10\n20")
    assert (result["usage"]["model_calls"], result["usage"]["tool_calls"]) == (2, 4)
    assert "def pay(who: str, amount: int) -> dict:" in model.requests[0].text


def retrying(call):
    return f"while True:\n    try:\n        {call}\n    except Exception:\n        pass"


def test_code_cannot_catch_the_limit_on_tool_calls():
    shop, model = Shop(), ScriptedModel([program(retrying("price('a')")), "It is 10."])
    result = build_graph(model, tools=shop.tools, budget=Budget(tool_calls=3)).invoke(TASK)

    assert (result["reason"], result["answer"], len(shop.log)) == (
        "tool_call_limit",
        "It is 10.",
        3,
    )
    assert not history_fault(result["messages"])


def test_a_program_that_fails_says_which_calls_took_effect():
    text = observed("pay('a', 1)\nprice('nobody')", tools=Shop().tools)
    assert "KeyError" in text and 'pay(who="a", amount=1): {"paid": 1}' in text


@pytest.mark.parametrize(
    "call", ["pay('a')", "pay('a', 1, 2)", "pay('a', 2**70)", "pay('a', float('nan'))"]
)
def test_bad_arguments_raise_in_the_program_and_reach_no_tool(call):
    shop = Shop()
    assert "TypeError" in observed(call, tools=shop.tools) and not shop.log


def test_results_keep_their_type_and_odd_names_can_be_called():
    def code() -> str:
        """A postcode."""
        return "1234"

    def rows() -> list:
        """Too many rows."""
        return list(range(10_000))

    tools = [StructuredTool.from_function(code, name="post-code"), rows]
    assert observed("f = post_code\n[f()]", tools=tools) == "['1234']"
    assert "too long" in observed("print(len(rows()))", tools=tools)


def test_a_repeated_program_stops_being_run():
    shop = Shop()
    model = ScriptedModel([lambda _: program("print(price('a'))")])
    result = build_graph(model, tools=shop.tools).invoke(TASK)
    assert (result["reason"], len(shop.log)) == ("repeated_call", 2)


def test_a_second_program_in_one_reply_is_answered_but_not_run():
    shop, calls = Shop(), [("run_python", {"code": f"price('{who}')"}) for who in "ab"]
    result = build_graph(ScriptedModel([calling(*calls), "Done."]), tools=shop.tools).invoke(TASK)
    assert shop.log == ["price a"] and "one program" in result["messages"][3].text


def test_an_endless_loop_is_stopped():
    assert "time limit" in observed("while True: pass", limits=Limits(seconds=0.1))


def test_a_tool_call_does_not_restart_the_clock():
    code = "while True:\n    price('a')\n    for n in range(300_000): pass"
    assert "time limit" in observed(code, tools=Shop().tools, limits=Limits(seconds=0.1))


def test_a_memory_hog_is_stopped():
    code = "hog = []\nwhile True: hog.append('x' * 10**6)"
    assert "MemoryError" in observed(code, limits=Limits(megabytes=16))


def test_output_is_limited():
    text = observed("for n in range(1000): print('x' * 99)", limits=Limits(output=200))
    assert len(text) < 300 and text.endswith("Print less.]")


def test_files_are_out_of_reach(tmp_path):
    (file := tmp_path / "mine.txt").write_text("private")
    assert "PermissionError" in observed(f"print(open({str(file)!r}).read())")
    assert "PermissionError" in observed(f"open({str(file)!r}, 'w').write('changed')")
    assert file.read_text() == "private"


def test_the_environment_is_out_of_reach(monkeypatch):
    monkeypatch.setenv("TEST_VALUE", "private")
    text = observed("import os\nprint(os.getenv('TEST_VALUE'))")
    assert "not supported" in text and "private" not in text


def test_the_network_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as server:
        text = observed(f"import socket\nsocket.create_connection({server.getsockname()})")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "ModuleNotFoundError" in text and "with no import" in text


def test_a_limit_of_zero_is_refused():
    with pytest.raises(SetupError, match="seconds"):
        Limits(seconds=0)


@pytest.mark.parametrize(
    ("code", "error"), [("1 / 0", "ZeroDivisionError"), ("1 +", "SyntaxError")]
)
def test_an_error_names_its_line(code, error):
    assert observed(f"x = 1\n{code}").startswith(f"Line 2: {code}\n{error}")


def test_a_program_that_holds_too_much_to_be_stored_makes_no_call():
    shop = Shop()
    code = "import random\nkept = [random.random() for n in range(200_000)]\nprice('a')"
    assert "too much data" in observed(code, tools=shop.tools) and not shop.log


@pytest.fixture
def east_of_greenwich(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-5:30")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="it changes the process's time zone")
def test_a_program_has_the_hosts_time_also_after_a_tool_call(east_of_greenwich):
    in_utc = "datetime.now(timezone.utc).replace(tzinfo=None)"
    ahead = f"print(round((datetime.now() - {in_utc}).total_seconds() / 60))"
    code = f"from datetime import datetime, timezone\n{ahead}\nprice('a')\n{ahead}"
    assert observed(code, tools=Shop().tools).split() == ["330", "330"]


@pytest.mark.parametrize("sleep", ["time.sleep(0.2)", "asyncio.run(asyncio.sleep(0.2))"])
def test_a_program_can_sleep(sleep):
    code = f"import asyncio, time\nstart = time.time()\n{sleep}\nprint(time.time() - start > 0.19)"
    assert observed(code) == "True"


def test_sleeps_add_up_to_the_limit_across_tool_calls():
    code = "import time\ntime.sleep(0.3)\nprice('a')\ntime.sleep(0.3)"
    shown = observed(code, tools=Shop().tools, limits=Limits(seconds=0.5))
    assert "Line 4" in shown and "sleep limit exceeded" in shown


def test_a_program_may_import_its_functions_from_a_module_that_it_makes_up():
    assert observed("from shop import price\nprint(price('a'))", tools=Shop().tools) == "10"
    for start in ("", "import math; "):
        on_one_line = f"{start}from shop import price; print(price('a'))"
        assert observed(on_one_line, tools=Shop().tools) == "10"
    assert "ModuleNotFoundError" in observed("from shop import price, rows", tools=Shop().tools)
