from langchain.agents import create_agent
from restaurant import INSTRUCTIONS, check_availability, make_booking

agent = create_agent(
    "openai:gpt-4o-mini", [check_availability, make_booking], system_prompt=INSTRUCTIONS, name="Host"
)
