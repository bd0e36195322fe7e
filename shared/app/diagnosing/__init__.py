"""Read a stored turn, and name what went wrong in it."""
