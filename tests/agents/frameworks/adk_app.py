from google.adk.agents import Agent, SequentialAgent
from google.adk.apps import App
from google.adk.models import LlmResponse
from google.adk.tools import FunctionTool, LongRunningFunctionTool, ToolContext
from google.adk.tools.agent_tool import AgentTool
from kitchen import TOOLS, deliver, door_code, take


def new(name, **more):
    return Agent(name=name, model="gemini-2.5-flash", **more)


def spend(coins: int, tool_context: ToolContext) -> str:
    return take(tool_context.state, coins)


def open_ticket() -> dict:
    return {"status": "pending"}


agent = new("Cook", instruction="You cook.", tools=TOOLS)
careful = new("Cook", tools=[FunctionTool(tool, require_confirmation=True) for tool in (door_code, deliver)])
cashier = new("Cashier", tools=[spend])
desk = App(name="shop", root_agent=new("Desk", sub_agents=[new("Till", tools=[door_code])]))
chef = new("Chef", tools=[AgentTool(agent)])
pair = SequentialAgent(name="Pair", sub_agents=[new("writer", output_key="draft"), new("editor")])
guarded = new("Cook", tools=[deliver], before_tool_callback=lambda **_: {"status": "blocked"})
failing = new("Cook", tools=TOOLS, on_model_error_callback=lambda **_: LlmResponse(error_code="DOWN"))
censored = new("Cook", tools=TOOLS, after_model_callback=lambda **_: LlmResponse(error_code="SAFETY"))
patient = new("Cook", tools=[LongRunningFunctionTool(open_ticket)])
