from agent_framework import Agent
from agent_framework.openai import OpenAIChatClient
from restaurant import INSTRUCTIONS, check_availability, make_booking

agent = Agent(
    OpenAIChatClient(model="gpt-4o-mini"), INSTRUCTIONS, name="Host", tools=[check_availability, make_booking]
)
