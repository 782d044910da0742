from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from restaurant import INSTRUCTIONS, check_availability, make_booking

agent = FunctionAgent(
    name="Host",
    llm=OpenAI("gpt-4o-mini"),
    system_prompt=INSTRUCTIONS,
    tools=[check_availability, make_booking],
)
