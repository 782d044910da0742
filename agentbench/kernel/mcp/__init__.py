"""Offers the tools of an MCP server, which runs as a child process, as kernel functions."""

from agentbench.kernel.mcp.plugin import McpPlugin, McpToolError

__all__ = ["McpPlugin", "McpToolError"]
