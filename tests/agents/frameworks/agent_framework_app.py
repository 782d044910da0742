from agent_framework import (
    Agent,
    Executor,
    FunctionInvocationContext,
    Message,
    WorkflowBuilder,
    WorkflowContext,
    handler,
    response_handler,
    tool,
)
from agent_framework.openai import OpenAIChatClient
from agent_framework.orchestrations import HandoffBuilder
from kitchen import TOOLS, deliver, door_code, motto, take

client = OpenAIChatClient(model="m")


def spend(coins: int, context: FunctionInvocationContext) -> str:
    return take(context.kwargs["purse"], coins)


agent = Agent(client, "You cook.", name="Cook", tools=TOOLS, default_options={"store": False})
careful = Agent(client, tools=[tool(each, approval_mode="always_require") for each in (door_code, deliver)])
cashier = Agent(client, tools=[spend])
chef = Agent(client, name="Chef", tools=[agent.as_tool()])
sparing = Agent(client, tools=[tool(motto, max_invocations=1)])


def member(name, *tools):
    return Agent(client, name=name, tools=tools, require_per_service_call_history_persistence=True)


desk, till = member("Desk"), member("Till", door_code, tool(deliver, approval_mode="always_require"))
shop = HandoffBuilder(participants=[desk, till]).with_start_agent(desk).build().as_agent()


class Asker(Executor):
    @handler
    async def ask(self, messages: list[Message], context: WorkflowContext) -> None:
        await context.request_info("Which size?", str)

    @response_handler
    async def hear(self, question: str, answer: str, context: WorkflowContext[None, str]) -> None:
        await context.yield_output(f"One {answer} soup.")


asking = WorkflowBuilder(start_executor=Asker("Asker")).build().as_agent()
