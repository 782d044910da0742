from kitchen import TOOLS, deliver, is_open
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import interrupt

model = ChatOpenAI(model="m")
agent = create_agent(model, TOOLS, system_prompt="You cook.", name="Cook")


def wrapped(messages):
    return agent.invoke({"messages": messages})["messages"][-1].text


@tool
def send(to: str) -> str:
    """Asks first."""
    return deliver(to) if interrupt(f"Send to {to}?") == "yes" else "kept"


def speak(state):
    return {"messages": [model.invoke(state["messages"])]}


remembering = create_agent(model, [send], checkpointer=InMemorySaver())
ending = create_agent(model, [tool(is_open, return_direct=True)])
unseen = create_agent(FakeListChatModel(responses=["Done."]))
pair = (
    StateGraph(MessagesState).add_sequence([("writer", speak), ("editor", speak)]).set_entry_point("writer")
)
