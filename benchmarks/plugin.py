"""The agents that the benchmarks run."""

import json
from functools import cache

from agentbench import kernel_function


class Desk:
    @kernel_function
    def look_up(self, guest: str, rows: int = 1) -> list[dict[str, object]]:
        """Find a guest's bookings."""
        return [{"guest": guest, "table": number, "note": "by the window"} for number in range(rows)]


def _spare(number: int):
    def tool(self, guest: str, people: int = 2) -> str:
        return guest

    return kernel_function(tool, name=f"tool_{number}", description=f"Spare tool number {number}.")


def __getattr__(name: str) -> type:
    """`Desk200` is a desk with 200 tools."""
    if not name.startswith("Desk"):
        raise AttributeError(name)
    return type(name, (Desk,), {f"tool_{n}": _spare(n) for n in range(int(name[4:]) - 1)})


@cache
def _client():
    from openai import OpenAI

    return OpenAI()


def with_new_client(messages: list[dict]) -> str:
    """An agent that makes a client for each message."""
    from openai import OpenAI

    with OpenAI() as client:
        return _answer(client, messages)


def outside(messages: list[dict]) -> str:
    """An agent on the bare SDK."""
    return _answer(_client(), messages)


def _answer(client, messages: list[dict]) -> str:
    tools = [{"type": "function", "function": {"name": "look_up"}}]
    while True:
        message = client.chat.completions.create(model="m", messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return message.content
        messages = [*messages, message.model_dump(exclude_none=True)]
        for call in message.tool_calls:
            result = Desk().look_up(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
