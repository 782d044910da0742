from restaurant import INSTRUCTIONS, check_availability, make_booking
from strands import Agent, tool
from strands.models.openai import OpenAIModel

agent = Agent(
    OpenAIModel(model_id="gpt-4o-mini"),
    name="Host",
    system_prompt=INSTRUCTIONS,
    tools=[tool(check_availability), tool(make_booking)],
)
