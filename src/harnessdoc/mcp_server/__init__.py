"""The MCP server. Its tools run the commands that people run, so an agent sees the same numbers as they do."""
