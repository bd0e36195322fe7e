"""A real Ollama, serving the embedded model's file. These are no measure of quality."""

import shutil

import httpx
import pytest

from patternbook.kit import load_model
from patternbook.kit.models.choosing import embedded_file
from tests.ollama import NAME, WINDOW, running_ollama

PROGRAM = shutil.which("ollama")
pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(
        not PROGRAM, reason="no real Ollama was tested: `ollama` is not on the PATH"
    ),
]

TOOLS = '''
from langchain_core.tools import tool

@tool
def order_status(order: int) -> str:
    """Say where an order is."""
    return f"Order {order} is in Lisbon."
'''


def test_an_agent_calls_a_tool_on_both_routes(embedded, tmp_path):
    (tmp_path / "mine.py").write_text(TOOLS)
    command = ("run", "react-agent", "Where is order 41?", "--tools", "mine.py")
    command += ("--prompt", "Use the tool. Answer briefly.", "--model-option", "temperature=0")
    with running_ollama(PROGRAM, embedded_file()) as address:
        for provider, url in (("ollama", address), ("openai", f"{address}/v1")):
            model = ("--model", f"{provider}:{NAME}", "--base-url", url)
            done = embedded(*command, *model, "--tool-calling", "native")
            assert "Order 41 is in Lisbon." in done.stderr and "Lisbon" in done.stdout, done.stderr
            (loaded,) = httpx.get(f"{address}/api/ps", trust_env=False).json()["models"]
            assert loaded["context_length"] == WINDOW

        capped = load_model(f"openai:{NAME}", base_url=f"{address}/v1", max_tokens=3)
        assert capped.invoke("Count to 50.").usage_metadata["output_tokens"] <= 3
