from kitchen import TOOLS, deliver, door_code, take
from strands import Agent, ToolContext, tool
from strands.hooks import BeforeToolCallEvent
from strands.models.openai import OpenAIModel
from strands.vended_interventions.hitl import HumanInTheLoop

model = OpenAIModel(model_id="m")


@tool(context=True)
def spend(coins: int, tool_context: ToolContext) -> str:
    return take(tool_context.invocation_state, coins)


@tool(context=True)
def count(tool_context: ToolContext) -> int:
    state = tool_context.agent.state
    state.set("count", state.get("count") + 1)
    return state.get("count")


def ask_first(event: BeforeToolCallEvent) -> None:
    if event.interrupt("approval", reason="Sure?") != "y":
        event.cancel_tool = "Not allowed."


def wrapped(messages):
    return str(Agent(model, name="Cook", tools=[tool(door_code)])(messages[-1]["content"]))


agent = Agent(model, name="Cook", system_prompt="You cook.", tools=[tool(each) for each in TOOLS])
careful = Agent(model, tools=[tool(door_code), tool(deliver)], interventions=[HumanInTheLoop()])
hooked = Agent(model, tools=[tool(deliver)], hooks=[ask_first])
cashier = Agent(model, tools=[spend])
counter = Agent(model, tools=[count], state={"count": 0})
chef = Agent(model, name="Chef", tools=[agent.as_tool()])
on_bedrock = Agent(tools=[tool(door_code)])
