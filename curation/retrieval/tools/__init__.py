"""Outside search tools: programs and MCP servers that a TOML file describes."""
