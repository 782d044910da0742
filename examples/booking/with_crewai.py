from crewai import Agent
from crewai.tools import tool
from restaurant import INSTRUCTIONS, check_availability, make_booking

agent = Agent(
    role="Host",
    goal="Seat every guest.",
    backstory=INSTRUCTIONS,
    llm="openai/gpt-4o-mini",
    tools=[tool(check_availability), tool(make_booking)],
)
