"""How a contender is built, and taken through a case."""
