from operator import add
from typing import Annotated, TypedDict

from kitchen import TOOLS, Purse, deliver, is_open, take
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessageChunk, ChatMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph, add_messages
from langgraph.types import Command, interrupt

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


class Plain(TypedDict):
    messages: Annotated[list[dict], add]
    answer: str


class Converted(TypedDict):
    messages: Annotated[list[dict], add_messages]


def one_node(node, state=Plain):
    return StateGraph(state).add_node("node", node).set_entry_point("node").compile(InMemorySaver())


echo = one_node(lambda state: {"messages": [state["messages"][-1] | {"role": "assistant"}]})
texts = one_node(lambda state: {"messages": ["Closed."]})
mute = one_node(lambda state: {}, Converted)
elsewhere = one_node(lambda state: {"answer": "The code is 42."})
apologizing = one_node(lambda state: {"messages": [("ai", "A draft."), "Sorry, that failed."]}, Converted)
noting = one_node(lambda state: {"messages": [("ai", "A draft."), ("system", "It failed.")]}, Converted)
instructing = one_node(lambda state: {"messages": [("system", "The code is 42.")]})
streamed = one_node(lambda state: {"messages": [AIMessageChunk("Y") + AIMessageChunk("es.")]})
generic = one_node(lambda state: {"messages": [ChatMessage("Yes.", role="assistant")]})
revising = one_node(lambda state: {"messages": [("ai", "A draft."), "Shorter.", ("ai", "Yes.")]}, Converted)


def spend(coins: int, runtime: ToolRuntime[Purse]) -> str:
    """Spends."""
    return take(runtime.context, coins)


cashier = create_agent(model, [spend], context_schema=Purse)
gated = {"door_code": True, "deliver": True}
careful = create_agent(model, TOOLS, middleware=[HumanInTheLoopMiddleware(gated)])
one_by_one = create_agent(
    model,
    TOOLS,
    middleware=[HumanInTheLoopMiddleware(gated, interrupt_mode="per_call")],
    checkpointer=InMemorySaver(),
)
stepping = create_agent(model, TOOLS, interrupt_before=["tools"], checkpointer=InMemorySaver())


def delegate(task: str) -> str:
    """Passes a task on to an agent that asks for approval."""
    return careful.invoke({"messages": task})["messages"][-1].text


def note(status: str, runtime: ToolRuntime) -> Command:
    """Writes its own message, after another call's."""
    other = ToolMessage("Earlier.", tool_call_id="other", status="error")
    own = ToolMessage("Noted.", tool_call_id=runtime.tool_call_id, status=status)
    return Command(update={"messages": [own], "log": [other]})


manager = create_agent(model, [delegate, note], checkpointer=InMemorySaver())
front = (
    StateGraph(MessagesState)
    .add_node("desk", create_agent(model, [send]))
    .add_node("cook", agent)
    .set_entry_point("desk")
    .compile()
)
