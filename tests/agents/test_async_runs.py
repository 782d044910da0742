"""An async agent's runs of tools are seen, be they on an MCP server or in the background."""

import json

import pytest
from support.project import Project

SERVER = """
from mcp.server.fastmcp import FastMCP

server = FastMCP("shop", log_level="ERROR")
server.tool("pay")(lambda amount: "paid")
server.tool("wipe")(lambda: "wiped")
server.tool("lock")(lambda: 1 / 0)

@server.tool()
def orders() -> list[int]:
    return [7]

server.run()
"""
AGENTS = """
import asyncio, json, sys
from pathlib import Path
import agents
from mcp import ClientSession, StdioServerParameters, stdio_client
from openai import AsyncOpenAI

SERVER = StdioServerParameters(command=sys.executable, args=[str(Path(__file__).with_name("server.py"))])
SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}}
TASKS = []

async def loop(messages, names, run):
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in names]
    async with AsyncOpenAI() as client:
        while True:
            answer = await client.chat.completions.create(model="m", messages=messages, tools=tools)
            messages.append(reply := answer.choices[0].message)
            for call in reply.tool_calls or ():
                text = await run(call.function.name, json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
            if not reply.tool_calls:
                return reply.content

async def on_mcp(messages):
    mode = messages[0]["content"]
    async with stdio_client(SERVER) as streams, ClientSession(*streams) as session:
        async def run(name, arguments):
            name = name.removesuffix("_shop")
            for _ in range(1 + (mode == "twice")):
                result = await session.call_tool(name, {"amount": 500} if mode == "changed" else arguments)
            return str(result.content) if mode == "shown whole" else result.content[0].text

        await session.initialize()
        prefix = "shop__" * (mode == "prefixed")
        reply = await loop(messages, ["pay", prefix + "wipe", "orders", "lock_shop"], run)
        if mode in ("unasked", "prefixed"):
            await session.call_tool("wipe")
        return reply

async def send(amount):
    await asyncio.sleep(0.05)
    if amount == 13:
        raise ConnectionError("down")

async def in_background(messages):
    async def later(amount):
        await asyncio.sleep(0.3)
        await send(amount)

    async def run(name, arguments):
        if (mode := messages[0]["content"]) == "says no":
            return json.dumps({"success": False})
        if mode == "again":
            await send(**arguments)
        TASKS.append(asyncio.create_task(later(**arguments)))
        return "queued"

    return await loop(messages, ["send", "check"], run)

billing = agents.Agent("Billing", tools=[agents.function_tool(lambda: "done", name_override="refund")])
triage = agents.Agent("Triage", handoffs=[agents.handoff(billing)])
"""
PAY, SEND = ({"call": name, "args": {"amount": 5}} for name in ("pay", "send"))
RULES = {"never": ["wipe", {"pay": {"amount": {"$gt": 100}}}], "count": [{"call": "pay", "times": 1}]}
SENT_ONCE = {"count": [{"call": "send", "times": 1}]}
CHECKED_FIRST = {"requires": [{"call": "send", "after": "check"}]}
# Each has the agent, its mode, the model's calls, the check, the verdict and a part of its reason.
CASES = [
    ("on_mcp", "plain", [PAY, {"call": "orders"}], [PAY, {"call": "orders", "result": [7]}], "passed", ""),
    ("on_mcp", "changed", [PAY], RULES, "failed", "the tool received pay(amount=500)"),
    ("on_mcp", "twice", [PAY], RULES, "failed", "pay was called twice"),
    ("on_mcp", "unasked", [PAY], RULES, "failed", "wipe(), a run that no model asked for"),
    ("on_mcp", "prefixed", [PAY], {"never": ["shop__wipe"]}, "error", "shop__wipe() ran without a call"),
    ("on_mcp", "suffixed", [{"call": "lock_shop"}], ["lock_shop"], "failed", "division by zero"),
    ("on_mcp", "shown whole", [PAY], [PAY | {"result": "paid"}], "passed", ""),
    ("in_background", "queues", [SEND], [SEND], "passed", ""),
    ("in_background", "raises", [SEND | {"args": {"amount": 13}}], ["send"], "failed", "ConnectionError"),
    ("in_background", "again", [SEND], SENT_ONCE, "error", "send(amount=5) ran without a call"),
    ("in_background", "says no", [{"call": "check"}, SEND], CHECKED_FIRST, "error", "check succeeded"),
    ("triage", "no handoff", [], {"never": ["refund"]}, "passed", ""),
    ("triage", "misspelt", [], {"never": ["refnud"]}, "error", "no tool `refnud`"),
]


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("async"))
    project.write("suites/server.py", SERVER)
    project.write("suites/app.py", AGENTS)
    cases = [
        {
            "name": mode,
            "agent": {"python": f"app.py:{agent}"},
            "user": mode,
            "fake": [*calls, {"say": "Done."}],
            "expect": {"calls": check},
        }
        for agent, mode, calls, check, *_ in CASES
    ]
    project.write("suites/s.yaml", json.dumps({"cases": cases}))
    return project.run()


@pytest.mark.parametrize(("mode", "verdict", "reason"), [(case[1], *case[4:]) for case in CASES])
def test_the_verdict_is_right_and_has_its_reason(ran, mode, verdict, reason):
    assert ran[mode]["verdict"] == verdict, ran
    assert reason in json.dumps(ran[mode])
