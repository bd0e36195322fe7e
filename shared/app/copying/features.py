"""What `copy --with` can add. The kit's modules of each bring all that they import."""

from collections.abc import Iterable

from ..errors import unknown

DEMO = "demo"
APPROVAL = ["approval.gate", "approval.decisions", "approval.ledger", "tools.guarded"]
THREADS = ["threads.store", "threads.events", "threads.turns", "ready.asking", *APPROVAL]
MODELS = ["models.loading", "models.text_tools"]
# The first module of each is the one that shows whether a copy has the feature.
FEATURES = {
    "approval": APPROVAL,
    "threads": THREADS,
    "postgres": ["threads.postgres", "storage.postgres", "approval.beside_postgres", *THREADS],
    "search": ["ready.search", "ready.passages", "ready.keywords", "ready.meaning"],
    "mcp": ["mcp.loading"],
    "tracing": ["tracing.switch"],
    "models": MODELS,
    "ready-tools": [
        "ready.web",
        "ready.calculator",
        "ready.files",
        "ready.sandbox",
        "ready.code_examples",
        "ready.reading",
        "ready.saved_results",
    ],
    DEMO: ["standalone", *MODELS],
}


def features_named(names: Iterable[str]) -> set[str]:
    chosen = {name.strip().lower() for several in names for name in several.split(",")}
    for name in sorted(chosen - {*FEATURES, "all"}):
        raise unknown("feature", name, [*FEATURES, "all"])
    return set(FEATURES) if "all" in chosen else chosen


def feature_with(module: str) -> str | None:
    return next((name for name, modules in FEATURES.items() if module in modules), None)
