from agents import Agent, function_tool
from restaurant import INSTRUCTIONS, check_availability, make_booking

agent = Agent(
    name="Host",
    instructions=INSTRUCTIONS,
    model="gpt-4o-mini",
    tools=[function_tool(check_availability), function_tool(make_booking)],
)
