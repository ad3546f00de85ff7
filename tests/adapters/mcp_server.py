"""A local MCP server, spoken to over stdio."""

from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

server = FastMCP("sites", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def visitors(site: str) -> int:
    """Count a site's visitors."""
    return 4217


@server.tool()
def purge(site: str) -> str:
    """Empty a site's cache."""
    return f"purged {site}"


if __name__ == "__main__":
    server.run()
