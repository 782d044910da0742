"""The kernel alone, as an application uses it: application.py CASES TURNS ROWS TOOLS."""

import asyncio
import json
import sys

import plugin

from agentbench import Agent, Kernel
from agentbench.wire import Reply, ToolCall

cases, turns, rows, tools = map(int, sys.argv[1:5])


class Model:
    async def complete(self, request, on_text=None):
        last = request["messages"][-1]
        if last["role"] == "tool":
            return Reply("Found it.")
        return Reply(calls=[ToolCall("1", "look_up", json.dumps({"guest": last["content"], "rows": rows}))])


async def main():
    desk = getattr(plugin, f"Desk{tools}")
    for case in range(cases):
        kernel = Kernel(Model())
        kernel.add_plugin(desk())
        agent = Agent(kernel)
        for _ in range(turns):
            assert (await agent.ask(f"g{case}")).text == "Found it."


asyncio.run(main())
