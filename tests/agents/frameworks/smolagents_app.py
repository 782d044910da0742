import asyncio

import kitchen
from smolagents import CodeAgent, OpenAIModel, Tool, ToolCallingAgent, tool

model = OpenAIModel("m")


@tool
def is_open(day: int) -> bool:
    """Later days answer sooner.

    Args:
        day: Its number.
    """
    return asyncio.run(kitchen.is_open(day))


@tool
def deliver(to: str, tip: int = 0) -> dict:
    """Has a side effect.

    Args:
        to: A name.
        tip: An amount.
    """
    return kitchen.deliver(to, tip)


class Scale(Tool):
    name, description, output_type = "weigh", "Weighs an item.", "integer"
    inputs = {"item": {"type": "string", "description": "Its name."}}

    def forward(self, item):
        return {"egg": 60}[item]


plain = [kitchen.door_code, kitchen.motto, kitchen.special, kitchen.leftovers, kitchen.bake]
tools = [is_open, deliver, *map(tool, plain)]
agent = ToolCallingAgent(tools, model, instructions="You cook.", name="Cook", description="Cooks.")
chef = ToolCallingAgent([], model, name="Chef", managed_agents=[agent])
hasty = ToolCallingAgent(tools, model, max_steps=1)
coder = CodeAgent([*tools, Scale()], model)
coding_chef = CodeAgent([], model, name="Chef", managed_agents=[agent])
