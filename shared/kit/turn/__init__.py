"""The machinery of a turn: state, the budget, endings, and how nodes and nested graphs run."""
