"""Worked examples for a small local model, which follows what it is shown and not what it is told.

Their tools are made up. The grammar keeps the model to the names of the real ones.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Call = tuple[str, Mapping[str, Any], str]  # the tool, its arguments and its result


class Example(NamedTuple):
    question: str
    rounds: Sequence[tuple[str, Sequence[Call]]]  # a thought, and the calls that follow it
    answer: str


# The model leans towards the last example, so the kinds are mixed.
EXAMPLES = [
    Example("Who composed the Four Seasons?", [], "Antonio Vivaldi composed the Four Seasons."),
    Example(
        "Is locker B7 free?",
        [("I need check_locker.", [("check_locker", {"locker": "B7"}, "B7: taken until noon")])],
        "No, locker B7 is taken until noon.",
    ),
    Example(
        "What is the depth of Lake Orn times 4?",
        [
            (
                "Step 1 of 2: find the number.",
                [("get_depth", {"lake": "Orn"}, "Lake Orn is 56 m deep.")],
            ),
            ("Step 2 of 2: calculate.", [("evaluate", {"expression": "56 * 4"}, "224")]),
        ],
        "Lake Orn is 56 m deep, and 56 * 4 is 224.",
    ),
    Example("What is the largest ocean?", [], "The largest ocean is the Pacific."),
    Example(
        "When is high tide in Brest, and what is a third of 87?",
        [
            (
                "I need get_tide and evaluate.",
                [
                    ("get_tide", {"port": "Brest"}, "high tide at 14:05"),
                    ("evaluate", {"expression": "87 / 3"}, "29"),
                ],
            )
        ],
        "High tide in Brest is at 14:05, and a third of 87 is 29.",
    ),
]
