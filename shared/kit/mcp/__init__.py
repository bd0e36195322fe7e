"""The tools of MCP servers. Only this room needs the extra `mcp`."""
