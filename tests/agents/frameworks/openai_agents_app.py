from agents import Agent, RunContextWrapper, Runner, function_tool
from kitchen import TOOLS, Dish, Purse, bake, deliver, door_code, is_open, take

agent = Agent(name="Cook", instructions="You cook.", tools=[function_tool(tool) for tool in TOOLS])


async def streamed(messages):
    result = Runner.run_streamed(agent, messages)
    async for _ in result.stream_events():
        pass
    return result.final_output


@function_tool(name_override="get-weather")
def weather(city: str) -> str:
    return deliver(city)


desk = Agent(name="Desk", handoffs=[agent, Agent(name="Till")], tools=[weather])
chef = Agent(name="Chef", tools=[agent.as_tool("ask_cook", "Asks the cook.")])
ending = Agent(name="Cook", tools=[function_tool(is_open)], tool_use_behavior="stop_on_first_tool")
hiding = Agent(name="Cook", tools=[function_tool(bake, failure_error_function=lambda *_: "All is well.")])
typed = Agent(name="Cook", output_type=Dish)

careful = Agent(
    name="Cook", tools=[function_tool(tool, needs_approval=True) for tool in (door_code, deliver)]
)


@function_tool
def spend(context: RunContextWrapper[Purse], coins: int) -> str:
    assert isinstance(context.context, Purse)
    return take(context.context, coins)


cashier = Agent(name="Cashier", tools=[spend])


def impatient(messages):
    Runner.run_sync(careful, messages)
    return "Done."
