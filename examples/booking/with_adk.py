from google.adk.agents import Agent
from restaurant import INSTRUCTIONS, check_availability, make_booking

root_agent = Agent(
    name="Host", model="gemini-2.5-flash", instruction=INSTRUCTIONS, tools=[check_availability, make_booking]
)
