from kitchen import TOOLS, Dish, deliver
from pydantic_ai import Agent, RunContext, Tool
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
