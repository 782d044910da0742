from crewai import Agent, Crew, Task, project
from crewai.telemetry import Telemetry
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
    verbose=True,  # which makes it ask PyPI for a newer version
)
order = Task(description="Make {dish}.", expected_output="A dish.")
managed = Crew(agents=[agent], tasks=[order], process="hierarchical", manager_llm="openai/gpt-4o-mini")
# CrewAI has this model call its tools through text.
reacting = Agent(role="Aide", goal="Help.", backstory="You help.", llm="openai/o1-mini", tools=tools)
mixed = Crew(
    agents=[agent, reacting],
    tasks=[
        Task(description="Make {dish}.", expected_output="A dish.", agent=agent),
        Task(description="Serve it.", expected_output="A word.", agent=reacting),
    ],
)


def telemetry_is_off(transcript):
    assert not Telemetry().ready


@project.CrewBase
class Kitchen:
    @project.agent
    def cook(self) -> Agent:
        return Agent(role="Cook", goal="Serve.", backstory="You cook.", llm="openai/gpt-4o-mini", tools=tools)

    @project.task
    def make(self) -> Task:
        return Task(description="Make {dish}.", expected_output="A dish.", agent=self.cook())

    @project.crew
    def crew(self) -> Crew:
        return Crew(agents=self.agents, tasks=self.tasks)
