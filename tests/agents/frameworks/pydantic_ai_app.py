from kitchen import TOOLS, Dish, Purse, deliver, door_code, take
from pydantic import BaseModel
from pydantic_ai import Agent, CallDeferred, DeferredToolRequests, RunContext, Tool
from pydantic_ai.models.test import TestModel

agent = Agent("openai:m", name="Cook", system_prompt="You cook.", tools=TOOLS)


async def streamed(messages):
    async with agent.run_stream(messages[-1]["content"]) as result:
        return await result.get_output()


van = Tool(deliver)
chef = Agent("openai:m", name="Chef", output_type=Dish, tools=[van])
unseen = Agent(TestModel())


@chef.tool
async def ask_cook(context: RunContext, question: str) -> str:
    return (await agent.run(question)).output


def spend(context: RunContext[Purse], coins: int) -> str:
    return take(context.deps, coins) if context.deps.owner else ""


def ask_outside() -> str:
    raise CallDeferred


cashier = Agent("openai:m", deps_type=Purse, tools=[spend])
careful = Agent(
    "openai:m",
    output_type=[str, DeferredToolRequests],
    tools=[Tool(door_code, requires_approval=True), Tool(deliver, requires_approval=True), ask_outside],
)


class Table(BaseModel):
    seats: int = 2


def book(table: Table) -> int:
    return table.seats


host = Agent("openai:m", tools=[book])
