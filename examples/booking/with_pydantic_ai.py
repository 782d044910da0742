from pydantic_ai import Agent
from restaurant import INSTRUCTIONS, check_availability, make_booking

agent = Agent(
    "openai:gpt-4o-mini", name="Host", instructions=INSTRUCTIONS, tools=[check_availability, make_booking]
)
