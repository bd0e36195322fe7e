import pytest

from .test_graph import tool


@pytest.fixture
def paid():
    return []


@pytest.fixture
def tools(paid):
    def pay(account: str, amount: int) -> str:
        """Send money."""
        paid.append((account, amount))
        return "Paid."

    others = [tool(f"gauge{number}", "Read a gauge.") for number in range(8)]
    return [pay, tool("getForecast", "Whether it rains."), tool("inbox", "Read mail."), *others]
