from restaurant import INSTRUCTIONS, check_availability, make_booking
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.functions import KernelPlugin, kernel_function

tools = [kernel_function(check_availability), kernel_function(make_booking)]

agent = ChatCompletionAgent(
    service=OpenAIChatCompletion(ai_model_id="gpt-4o-mini"),
    name="Host",
    instructions=INSTRUCTIONS,
    plugins=[KernelPlugin(name="Booking", functions=tools)],
)
