"""Drives the MCP server with the official Python SDK. It needs `coordinator` on the PATH."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import tempfile
import unittest

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

TOKEN = "chosen"
ENVIRONMENT = {"PATH": os.environ["PATH"], "CHILPAN_TOKEN": TOKEN}  # no key or address that leads off this machine
MODES = ("auto", "legacy")  # the newest protocol, and the one with a handshake and sessions


class SDKTest(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.dir = self.enterContext(tempfile.TemporaryDirectory())

    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)

    def serve(self):
        command = ["coordinator", "serve", "--dir", self.dir, "--http", ":0", "--json", "--log", "warn"]
        server = self.enterContext(subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE))
        self.addCleanup(server.terminate)
        self.url = json.loads(server.stdout.readline())["url"] + "/mcp"
        return server

    def stdio(self, mode):
        command = StdioServerParameters(command="coordinator", args=["mcp", "--dir", self.dir], env=ENVIRONMENT)
        return Client(command, mode=mode)

    @contextlib.asynccontextmanager
    async def http(self, mode):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False) as web,
            Client(streamable_http_client(self.url, http_client=web), mode=mode) as client,
        ):
            yield client

    async def call(self, client, tool, pattern, refused=False, **arguments):
        """Requires the reply to match, and returns the last group."""
        reply = await client.call_tool(tool, arguments)
        text = reply.content[0].text
        self.assertEqual(reply.is_error, refused, text)
        found = re.search(pattern, text, re.DOTALL)
        self.assertTrue(found, f"no {pattern} in: {text}")
        return found[found.lastindex or 0]

    async def share(self, a, b):
        """Has one assistant remember and queue something, and the other work it."""
        tools = {tool.name for tool in (await a.list_tools()).tools}
        self.assertEqual(tools, {"post", "read", "search", "view", "run", "follow", "lease", "complete", "query"})
        fact = await self.call(a, "post", r"Posted (e\d+)", text="The parser is in 파서.go.", key="parser")
        await self.call(b, "search", rf"SOURCE: \[{fact}\]", query="parser")
        await self.call(b, "view", "파서.go", query="Where is the parser?", budget=300)
        await self.call(b, "read", "파서.go", key="parser")
        await self.call(b, "read", "no entry e999", refused=True, id="e999")

        waiting = asyncio.create_task(self.call(b, "lease", r"Lease (\S+) .*Fix the parser", wait=50))
        run = await self.call(a, "run", r"Run (e\d+)", team="queue", goal="Fix the parser.")
        await self.call(b, "complete", "is done", lease=await waiting, text=f"Fixed [{fact}].")
        await self.call(a, "follow", "is done.*> Fixed", run=run)

    async def test_stdio(self):
        for mode in MODES:
            async with self.stdio(mode) as a, self.stdio(mode) as b:
                await self.share(a, b)

    async def test_http_shares_the_board_with_stdio(self):
        self.serve()
        for mode in MODES:
            async with self.http(mode) as a, self.stdio(mode) as b:
                self.assertEqual(a.protocol_version >= "2026-07-28", mode == "auto")
                await self.share(a, b)
                await self.share(b, a)

    async def test_the_end_of_a_session_hands_its_task_back(self):
        self.serve()
        async with self.http("auto") as last:
            await self.call(last, "run", "Run e1", team="queue", goal="Fix the parser.")
            for connect in (self.stdio, self.http):
                async with connect("legacy") as client:
                    await self.call(client, "lease", "Lease t1", wait=50)
            task = await self.call(last, "lease", r"Lease t1\.3.*", wait=50)
            self.assertNotIn("earlier attempt", task)

    async def test_a_server_that_stops_hands_its_task_back(self):
        server = self.serve()
        async with self.http("auto") as client:
            await self.call(client, "run", "Run e1", team="queue", goal="Fix the parser.")
            await self.call(client, "lease", r"Lease t1\.1")
        server.terminate()
        self.assertEqual(server.wait(), 0)
        async with self.stdio("auto") as client:
            await self.call(client, "lease", r"Lease t1\.2")


if __name__ == "__main__":
    unittest.main()
