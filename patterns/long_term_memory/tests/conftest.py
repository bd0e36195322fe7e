import pytest
from langgraph.store.memory import InMemoryStore

from ..memories import Memories
from .test_graph import HOME


@pytest.fixture
def store():
    made = InMemoryStore()
    Memories(made, "ana").save(HOME)
    return made
