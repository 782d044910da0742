import json

from openai import OpenAI
from pydantic import TypeAdapter
from restaurant import INSTRUCTIONS, check_availability, make_booking

client = OpenAI()
FUNCTIONS = {function.__name__: function for function in (check_availability, make_booking)}
TOOLS = [
    {
        "type": "function",
        "function": {"name": name, "description": f.__doc__, "parameters": TypeAdapter(f).json_schema()},
    }
    for name, f in FUNCTIONS.items()
]


def agent(messages: list) -> str:
    messages.insert(0, {"role": "system", "content": INSTRUCTIONS})
    while True:
        completion = client.chat.completions.create(model="gpt-4o-mini", messages=messages, tools=TOOLS)
        reply = completion.choices[0].message
        if not reply.tool_calls:
            return reply.content or ""
        messages.append(reply)
        for call in reply.tool_calls:
            result = FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
