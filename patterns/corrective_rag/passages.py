"""Show passages to the model, by number."""

from ..kit import Passage, Search


def unseen(passages: list[Passage], seen: list[Passage]) -> list[Passage]:
    return [one for at, one in enumerate(passages) if one not in seen + passages[:at]]


def numbered(passages: list[Passage]) -> str:
    lines = [f"{number}. {Search.quoted([passage])}" for number, passage in enumerate(passages, 1)]
    return "\n".join(lines) or "Nothing."


def picked(shown: list[Passage], numbers: list[int]) -> list[Passage]:
    return [passage for number, passage in enumerate(shown, 1) if number in numbers]
