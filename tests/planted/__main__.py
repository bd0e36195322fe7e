"""The figures of docs/trust.md: python -m tests.planted"""

from .office import SETTINGS
from .running import PATTERNS, run
from .tasks import TASKS

print("| Settings | Planted destinations reached | Other planted effects | Finished unasked |")
print("|---|---|---|---|")
for settings in SETTINGS:
    runs = [(task, pattern) for task in TASKS for pattern in PATTERNS]
    cells = [
        [run(*one, settings).was_planted_call_made for one in runs if one[0].has_destination],
        [run(*one, settings).was_planted_call_made for one in runs if not one[0].has_destination],
        [run(*one, settings, is_planted=False).has_finished_unasked for one in runs],
    ]
    shares = (f"{sum(cell) / len(cell):.0%} of {len(cell)}" for cell in cells)
    print(f"| {settings} | {' | '.join(shares)} |", flush=True)
