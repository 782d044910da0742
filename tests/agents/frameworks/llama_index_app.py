from kitchen import TOOLS, door_code, take
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from llama_index.llms.openai import OpenAI

llm = OpenAI("gpt-4o-mini")


async def spend(ctx: Context, coins: int) -> str:
    async with ctx.store.edit_state() as store:
        return take(store["state"], coins)


async def forget(ctx: Context) -> None:
    async with ctx.store.edit_state() as store:
        del store["state"]["owner"]


async def launch(ctx: Context) -> str:
    question = InputRequiredEvent(prefix="Sure?", user="Ada")
    answer = await ctx.wait_for_event(HumanResponseEvent, waiter_event=question, requirements={"user": "Ada"})
    return "launched" if answer.response == "yes" else "stopped"


agent = FunctionAgent(name="Cook", llm=llm, system_prompt="You cook.", tools=TOOLS)
cashier = FunctionAgent(llm=llm, tools=[spend, forget])
asking = FunctionAgent(llm=llm, tools=[launch])
members = [
    FunctionAgent(name=name, description=name, llm=llm, tools=[door_code]) for name in ("Desk", "Till")
]
team = AgentWorkflow(members, root_agent="Desk")
reacting = ReActAgent(llm=llm, tools=[door_code])
desk = FunctionAgent(name="Desk", description="Greets.", llm=llm, tools=[forget])
front = AgentWorkflow([desk, members[1]], root_agent="Desk")
mixed = AgentWorkflow(
    [desk, ReActAgent(name="Till", description="Sells.", llm=llm, tools=[door_code])], root_agent="Desk"
)
