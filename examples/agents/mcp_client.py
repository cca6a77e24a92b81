# /// script
# dependencies = ["mcp==2.4.1"]
# ///
"""Lists the tools over MCP and calls one: TOOLYARD_KEY=... uv run mcp_client.py NAME '{"argument": 1}'"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(name: str, arguments: str) -> None:
    url = os.environ.get("TOOLYARD_URL", "http://127.0.0.1:5004") + "/mcp"
    headers = {"Authorization": f"Bearer {os.environ['TOOLYARD_KEY']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=180) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        print(", ".join(tool.name for tool in (await client.list_tools()).tools))
        result = await client.call_tool(name, json.loads(arguments))
        print(result.structured_content or result.content)


asyncio.run(main(*sys.argv[1:]))
