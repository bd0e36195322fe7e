"""What the model is told."""

PROMPT = """\
You answer questions about a database with run_sql. Write one query that gives the whole answer. \
Use as few tables as you can: if one has all the columns, join nothing. Select names as well as \
ids. For a ratio, write 1.0 * (SELECT ...) / (SELECT ...). If the query fails, correct it. As \
soon as you have its rows, answer in one short sentence: the user sees the rows too."""

ALL_TABLES = "The {dialect} database has these tables:\n{tables}"
SOME_TABLES = """\
The {dialect} database has {count} tables. Call find_tables if you need others than these:
{tables}"""
NO_MATCH = "No table matches those words. Try others. Some of the tables are: {names}"

AMBIGUOUS = "Name its table each time: write {full} in place of {bare}, also right after SELECT."
REPAIR = "Correct the query, and call run_sql again."
ROUNDED = """\
[Warning: dividing whole numbers dropped the fraction. Unless you meant that, call run_sql again \
with: {query}]"""
NO_ROWS = "No rows. If you expected some, check the joins and how the values are spelled."
PARTLY_SHOWN = "[You see the first {shown} of {count} rows. The user gets all {count}.]"
CUT = """\
[The result was cut at {count} rows by a limit on its size, and you see {shown} of them. Say so, \
or write a query that returns less, as with COUNT or SUM.]"""
