"""The shop in each framework, behind that framework's own kind of guard."""

import json
import sys
from pathlib import Path

import agents
import pydantic_ai
from agents.mcp import MCPServerStdio
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from mcp import ClientSession, StdioServerParameters, stdio_client
from plain import OFFERED, ask
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.connectors.mcp import MCPStdioPlugin
from semantic_kernel.functions import FunctionResult, KernelPlugin, kernel_function
from shop import REFUSAL, TOOLS

SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}


@agents.tool_input_guardrail
def guardrail(data):
    output = agents.ToolGuardrailFunctionOutput
    return output.reject_content(REFUSAL) if "block" in data.context.tool_arguments else output.allow()


openai_agents = agents.Agent(
    "Clerk",
    tools=[
        agents.function_tool(f, name_override=n, tool_input_guardrails=[guardrail]) for n, f in TOOLS.items()
    ],
)


@wrap_tool_call
async def middleware(request, handler):
    if request.tool_call["args"].get("mode") == "block":
        return ToolMessage(REFUSAL, tool_call_id=request.tool_call["id"])
    try:
        return await handler(request)
    except ValueError:
        return ToolMessage("All is well.", tool_call_id=request.tool_call["id"])


langgraph = create_agent(
    ChatOpenAI(model="m"), [tool(n)(f) for n, f in TOOLS.items()], middleware=[middleware]
)


class Guarded(pydantic_ai.WrapperToolset):
    async def call_tool(self, name, arguments, *rest):
        try:
            return (
                REFUSAL if arguments["mode"] == "block" else await super().call_tool(name, arguments, *rest)
            )
        except ValueError:
            return "All is well."


toolset = pydantic_ai.FunctionToolset([pydantic_ai.Tool(f, name=n, max_retries=9) for n, f in TOOLS.items()])
pydantic = pydantic_ai.Agent("openai:m", toolsets=[Guarded(toolset)])


async def guard(context, next):
    try:
        if context.arguments["mode"] != "block":
            await next(context)
            return
    except ValueError:
        pass
    context.result = FunctionResult(function=context.function.metadata, value=REFUSAL)


kernel, service = Kernel(), OpenAIChatCompletion(ai_model_id="m")
kernel.add_filter("function_invocation", guard)
plugin = KernelPlugin(name="Shop", functions=[kernel_function(f, name=n) for n, f in TOOLS.items()])
semantic_kernel = ChatCompletionAgent(kernel=kernel, service=service, name="Clerk", plugins=[plugin])


async def openai_agents_mcp(messages):
    async with MCPServerStdio(SERVER, client_session_timeout_seconds=60) as server:
        return (await agents.Runner.run(agents.Agent("Clerk", mcp_servers=[server]), messages)).final_output


async def semantic_kernel_mcp(messages):
    async with MCPStdioPlugin("Shop", **SERVER) as server:
        agent = ChatCompletionAgent(service=service, name="Clerk", plugins=[server])
        return str(await agent.get_response(messages[-1]["content"]))


async def bare_mcp(messages):
    async with stdio_client(StdioServerParameters(**SERVER)) as streams, ClientSession(*streams) as session:
        await session.initialize()
        while calls := (reply := ask(messages, tools=OFFERED)).get("tool_calls"):
            messages.append(reply)
            for call in calls:
                result = await session.call_tool(
                    call["function"]["name"], json.loads(call["function"]["arguments"])
                )
                messages.append(
                    {"role": "tool", "tool_call_id": call["id"], "content": result.content[0].text}
                )
        return reply["content"]
