from google.adk.agents import Agent
from restaurant import INSTRUCTIONS, check_availability, make_booking

root_agent = Agent(
    name="Host", model="gpt-4o-mini", instruction=INSTRUCTIONS, tools=[check_availability, make_booking]
)
