"""OpenAI's Responses."""

from typing import Any

from agentbench.transcript import Tool
from agentbench.wire import failures, parameters, parts, responses_reading, responses_writing
from agentbench.wire.arguments import compact_text, normalized
from agentbench.wire.encodings import SERVER_SENT_EVENTS
from agentbench.wire.histories import tool_message
from agentbench.wire.matching import CallNumbers, without_cache_key
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, Reply, Request, Response
from agentbench.wire.responses_reading import LAST_EVENTS, read_call
from agentbench.wire.responses_tools import name_of, offered, tools_in

NAME = "responses"
TITLE = "Responses"
PATH = "/responses"
HEADERS = {"openai-beta"}
STREAM = SERVER_SENT_EVENTS
HISTORY_KEY = "input"
INSTRUCTIONS_KEY: str | None = "instructions"

_REQUEST_KEYS = ("input", "instructions", "prompt", "previous_response_id", "conversation")

write_reply = responses_writing.write_reply
write_error = parts.error_response


def accepts(body: Json) -> bool:
    match body:
        case {"model": str()}:
            return not body.keys().isdisjoint(_REQUEST_KEYS)
        # The model may be left to a prompt or an agent that the server stores.
        case {"prompt": {"id": str()}} | {"input": [{"role": str(), "content": _}, *_]}:
            return True
    return False


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    return PATH, parameters.for_responses(request.body, model)


def _is_call(item: Json) -> bool:
    return str(item.get("type")).endswith("_call")


def _is_result(item: Json) -> bool:
    return str(item.get("type")).endswith("_call_output")


def read_reply(response: Response) -> Reply:
    return failures.read(response, responses_reading.read_body, responses_reading.assemble)


def is_last(event: Event) -> bool:
    return isinstance(event.data, dict) and event.data.get("type") in LAST_EVENTS


def tools(body: Json) -> list[Tool]:
    return [parts.make_tool(name_of(t), t.get("parameters"), t.get("description")) for t in offered(body)]


def with_tools_by_name(body: Json) -> Json:
    return parts.keyed_by_name(body, [Tool(name_of(tool)) for tool in tools_in(body)])


def canonical(body: Json) -> Any:
    copy = without_cache_key(body)
    if isinstance(items := body.get("input"), list):
        numbers = CallNumbers("call_id")
        copy["input"] = numbers.ordered([_canonical_item(item, numbers) for item in items])
    return copy


def _canonical_item(item: Any, numbers: CallNumbers) -> Any:
    if not isinstance(item, dict):
        return item
    if _is_result(item):
        copy = numbers.result(item)
    elif _is_call(item) and "call_id" in item:
        copy = {**item, "call_id": numbers.call(item["call_id"])}
        if "arguments" in item:
            copy["arguments"] = normalized(compact_text(item["arguments"]))
    elif "role" in item:
        copy = item.copy()
    else:
        return item  # the id of a reference, or of reasoning, stands for content that the server holds
    copy.pop("id", None)
    return copy


def to_chat(messages: Any) -> list[Json]:
    if isinstance(messages, str):
        return [{"role": "user", "content": messages}]
    converted: list[Json] = []
    for item in objects(messages):
        if _is_result(item):
            converted.append(tool_message(responses_reading.read_result(item)))
        elif _is_call(item) and "call_id" in item:
            if not converted or converted[-1]["role"] != "assistant":
                converted.append({"role": "assistant", "content": None})
            call = read_call(0, item)
            sent = parts.chat_call(item["call_id"], call.name, call.arguments)
            converted[-1].setdefault("tool_calls", []).append(sent)
        elif "role" in item and "tools" not in item:
            converted.append({"role": item["role"], "content": parts.plain_content(item.get("content"))})
    return converted
