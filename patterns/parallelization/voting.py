"""Ask for samples that differ, and count what they vote for."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from .ballots import final_answer, pooled

__all__ = ["elect", "final_answer", "sample_instructions"]

# At temperature 0, one wording would give the same sample every time.
APPROACHES = (
    "Think step by step.",
    "Solve this one step at a time, and show each step.",
    "Explain your reasoning step by step.",
    "Say what is being asked, then work it out step by step.",
    "Work through it carefully, and check each step.",
)
ENDING = 'End with a line "Answer: " and the answer alone, in as few words as you can.'


class Outcome(NamedTuple):
    winner: str  # the whole of the earliest reply on the winning side
    votes: dict[str, int]
    tie: bool


def sample_instructions(samples: int) -> dict[str, str]:
    approaches = enumerate(islice(cycle(APPROACHES), samples), 1)
    return {f"sample {number}": f"{approach} {ENDING}" for number, approach in approaches}


def elect(replies: Sequence[str], ballot: Callable[[str], str]) -> Outcome:
    """An empty ballot abstains. A tie goes to the earliest reply."""
    ballots = [str(ballot(reply)) for reply in replies]
    if ballot is final_answer:  # a user's own ballots count as they are
        ballots = pooled(ballots)
    votes = dict(Counter(filter(None, ballots)).most_common())
    most = max(votes.values(), default=0)
    leaders = [choice for choice, count in votes.items() if count == most]
    winner = replies[ballots.index(leaders[0])] if leaders else replies[0]
    return Outcome(winner, votes, tie=len(leaders) != 1)
