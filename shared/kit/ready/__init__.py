"""Ready-made parts that a pattern may use: tools, search, the sandbox and kept facts."""
