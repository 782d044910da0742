import json

from anthropic import AsyncAnthropic
from pydantic import TypeAdapter
from restaurant import INSTRUCTIONS, check_availability, make_booking

client = AsyncAnthropic()
FUNCTIONS = {function.__name__: function for function in (check_availability, make_booking)}
TOOLS = [
    {"name": name, "description": function.__doc__, "input_schema": TypeAdapter(function).json_schema()}
    for name, function in FUNCTIONS.items()
]


async def agent(messages: list) -> str:
    while True:
        reply = await client.messages.create(
            model="claude-haiku-4-5", max_tokens=512, system=INSTRUCTIONS, messages=messages, tools=TOOLS
        )
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(block.text for block in reply.content if block.type == "text")
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": [run(call) for call in calls]})


def run(call) -> dict:
    result = {"type": "tool_result", "tool_use_id": call.id}
    try:
        return result | {"content": json.dumps(FUNCTIONS[call.name](**call.input))}
    except Exception as error:
        return result | {"content": str(error), "is_error": True}
