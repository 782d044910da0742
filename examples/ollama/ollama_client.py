"""An agent on Ollama's own client, which speaks `/api/chat`."""

import json

import ollama


def get_weather(city: str) -> dict:
    """Gives the weather in a city."""
    return {"celsius": 21}


def answer(messages: list, stream: bool) -> str:
    messages = [{"role": "system", "content": "You report the weather."}, *messages]
    for _ in range(3):
        reply = ollama.chat("qwen3", messages, tools=[get_weather], stream=stream)
        pieces = [chunk.message for chunk in (reply if stream else [reply])]
        text = "".join(piece.content for piece in pieces)
        calls = [call for piece in pieces for call in piece.tool_calls or ()]
        if not calls:
            break
        messages.append({"role": "assistant", "content": text, "tool_calls": calls})
        for call in calls:
            result = json.dumps(get_weather(**call.function.arguments))
            messages.append({"role": "tool", "tool_name": call.function.name, "content": result})
    return text


def agent(messages: list) -> str:
    return answer(messages, stream=False)


def streaming_agent(messages: list) -> str:
    return answer(messages, stream=True)
