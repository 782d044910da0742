from agent_framework import Agent, FunctionInvocationContext, tool
from agent_framework.openai import OpenAIChatClient
from kitchen import TOOLS, deliver, door_code, motto, take

client = OpenAIChatClient(model="m")


def spend(coins: int, context: FunctionInvocationContext) -> str:
    return take(context.kwargs["purse"], coins)


agent = Agent(client, "You cook.", name="Cook", tools=TOOLS, default_options={"store": False})
careful = Agent(client, tools=[tool(each, approval_mode="always_require") for each in (door_code, deliver)])
cashier = Agent(client, tools=[spend])
chef = Agent(client, name="Chef", tools=[agent.as_tool()])
sparing = Agent(client, tools=[tool(motto, max_invocations=1)])
