from pathlib import Path

from kitchen import TOOLS, deliver, door_code, take
from strands import Agent, ToolContext, tool
from strands.hooks import BeforeToolCallEvent
from strands.models.openai import OpenAIModel
from strands.multiagent import GraphBuilder
from strands.session.file_session_manager import FileSessionManager
from strands.vended_interventions.hitl import HumanInTheLoop

model = OpenAIModel(model_id="m")
SESSIONS = Path(__file__).with_name("sessions")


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


@tool(context=True)
def count_messages(tool_context: ToolContext) -> dict:
    return {"held": len(tool_context.agent.messages), "stored": len(list(SESSIONS.rglob("message_*")))}


def wrapped(messages):
    return str(Agent(model, name="Cook", tools=[tool(door_code)])(messages[-1]["content"]))


def pipeline():
    builder = GraphBuilder()
    builder.add_node(Agent(model, name="Cook", tools=[tool(door_code)]), "cook")
    builder.add_node(Agent(model, name="Critic"), "critic")
    builder.add_edge("cook", "critic")
    graph = builder.set_max_node_executions(2).build()
    return lambda messages: f"Verdict: {graph(messages[-1]['content']).results['critic'].result}".strip()


def ends_with_its_reply(transcript):
    assert [message.text for message in transcript.turns[0].messages] == ["Made.", "Dry.", "Verdict: Dry."]


agent = Agent(model, name="Cook", system_prompt="You cook.", tools=[tool(each) for each in TOOLS])
careful = Agent(model, tools=[tool(door_code), tool(deliver)], interventions=[HumanInTheLoop()])
hooked = Agent(model, tools=[tool(deliver)], hooks=[ask_first])
cashier = Agent(model, tools=[spend])
counter = Agent(model, tools=[count], state={"count": 0})
chef = Agent(model, name="Chef", tools=[agent.as_tool()])
stored = Agent(
    model,
    tools=[count_messages],
    messages=[{"role": "user", "content": [{"text": "From an earlier day."}]}],
    session_manager=FileSessionManager("real", str(SESSIONS)),
)
on_bedrock = Agent(tools=[tool(door_code)])
