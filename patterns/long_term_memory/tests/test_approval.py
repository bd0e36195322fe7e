"""Tests that need the kit's approval."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Approval, NotYourThread, ScriptedModel, calling
from ..graph import build_graph
from ..memories import Memories
from ..users import User
from .test_graph import HOME

THREAD = {"configurable": {"thread_id": "t"}}


def test_a_thread_is_its_users_also_while_it_waits_for_approval(store):
    graph = build_graph(
        ScriptedModel([calling(("forget_memory", {"topic": "home"})), "Done."]),
        store=store,
        approval=Approval(["forget_memory"]),
        checkpointer=InMemorySaver(),
    )
    ask = {"messages": [("user", "Forget my home.")]}
    (pause,) = graph.invoke(ask, THREAD, context=User("ana"))["__interrupt__"]
    approve = Command(resume={pause.value["pending"][0]["id"]: {"action": "approve"}})
    with pytest.raises(NotYourThread):
        graph.invoke(approve, THREAD, context=User("bo"))
    assert Memories(store, "ana").all() == HOME
    assert graph.invoke(approve, THREAD)["status"] == "answered"
    assert Memories(store, "ana").all() == {}
    with pytest.raises(NotYourThread):
        graph.invoke(ask, THREAD, context=User("bo"))
