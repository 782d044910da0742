"""Turns requests, replies and calls into the attributes of the GenAI conventions."""

from typing import Any

from agentbench.kernel.records import Outcome
from agentbench.kernel.services import Message, Service
from agentbench.transcript import UNOBSERVED
from agentbench.wire import Reply, arguments_of, chat

Attributes = dict[str, Any]

_PROVIDERS = {"azure": "azure.ai.openai"}
_PARAMETERS = {
    **{name: name for name in ("temperature", "top_p", "top_k", "seed", "max_tokens", "stream")},
    **{name: name for name in ("frequency_penalty", "presence_penalty")},
    "max_completion_tokens": "max_tokens",
}


def of_service(service: Service) -> Attributes:
    """Describe a service by its `model`, which is a name, or an object with `id` and `provider`."""
    model = getattr(service, "model", None)
    provider = getattr(model, "provider", "openai")  # the conventions go by the format that is spoken
    return {
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": model if isinstance(model, str) else getattr(model, "id", None),
    }


def of_request(body: dict[str, Any]) -> Attributes:
    return {f"gen_ai.request.{name}": body[key] for key, name in _PARAMETERS.items() if key in body}


def of_reply(reply: Reply) -> Attributes:
    return {
        "gen_ai.response.finish_reasons": [_finish(reply)],
        "gen_ai.usage.input_tokens": reply.input_tokens,
        "gen_ai.usage.output_tokens": reply.output_tokens,
    }


def request_content(body: dict[str, Any]) -> Attributes:
    return {
        "gen_ai.input.messages": [_message(message) for message in body["messages"]],
        "gen_ai.tool.definitions": [
            {"type": "function", **tool["function"]} for tool in body.get("tools", ())
        ],
    }


def reply_content(reply: Reply) -> Attributes:
    return {"gen_ai.output.messages": [_message(chat.message(reply))]}


def call_content(outcome: Outcome) -> Attributes:
    return {
        "gen_ai.tool.call.arguments": arguments_of(outcome.call.arguments),
        "gen_ai.tool.call.result": None if outcome.result is UNOBSERVED else outcome.result,
    }


def _finish(reply: Reply) -> str:
    return reply.finish or ("tool_calls" if reply.calls else "stop")


def _message(message: Message) -> Attributes:
    content = message.get("content") or []
    if message["role"] == "tool":
        parts = [
            {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
        ]
    elif isinstance(content, str):
        parts = [{"type": "text", "content": content}]
    else:
        parts = [{"type": "text", "content": part["text"]} if "text" in part else part for part in content]
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], arguments_of(call["function"]["arguments"])
        parts.append({"type": "tool_call", "id": call["id"], "name": name, "arguments": arguments})
    return {"role": message["role"], "parts": parts}
