from crewai import Agent, Crew, Task
from crewai.tools import tool
from kitchen import TOOLS

tools = [tool(each) for each in TOOLS]
agent = Agent(role="Cook", goal="Serve.", backstory="You cook.", llm="openai/gpt-4o-mini", tools=tools)
critic = Agent(role="Critic", goal="Judge.", backstory="You taste.", llm="openai/gpt-4o-mini")
crew = Crew(
    agents=[agent, critic],
    tasks=[
        Task(description="Make {dish} for {guest}.", expected_output="A dish.", agent=agent),
        Task(description="Taste it.", expected_output="A verdict.", agent=critic),
    ],
)
