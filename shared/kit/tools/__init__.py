"""Run the tool calls of a reply: their arguments, deadlines, results and guards."""
