"""OpenAI's Responses."""

from typing import Any

from agentbench.transcript import Tool
from agentbench.wire import failures, parameters, parts, responses_reading, responses_writing
from agentbench.wire.arguments import as_text, normalized
from agentbench.wire.bodies import SERVER_SENT_EVENTS
from agentbench.wire.matching import CallNumbers, without_cache_key
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, Reply, Request, Response, ToolResult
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


def accepts(path: str, body: Json) -> bool:
    # Other APIs have an endpoint of this name too, so the body must also fit.
    match body if path.endswith(PATH) else None:
        case {"model": str()}:
            return not body.keys().isdisjoint(_REQUEST_KEYS)
        # The model may be left to a prompt or an agent that the server stores.
        case {"prompt": {"id": str()}} | {"input": [{"role": str(), "content": _}, *_]}:
            return True
    return False


def accepts_history(messages: list[Json]) -> bool:
    return any("role" not in item for item in messages)


def endpoint(path: str) -> str:
    return PATH


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    return PATH, parameters.for_responses(request.body, model)


def _is_call(item: Json) -> bool:
    return str(item.get("type")).endswith("_call")


def _is_result(item: Json) -> bool:
    return str(item.get("type")).endswith("_call_output")


def read_reply(response: Response) -> Reply:
    return failures.read(response, responses_reading.read_body, responses_reading.assemble)


def text_delta(event: Event) -> str:
    match event.data:
        case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": str(text)}:
            return text
    return ""


def is_last(event: Event) -> bool:
    return isinstance(event.data, dict) and event.data.get("type") in LAST_EVENTS


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    return responses_writing.write(reply, request_body)


def write_error(status: int, message: str) -> Response:
    return parts.error_response(status, message)


def tools(body: Json) -> list[Tool]:
    return [parts.make_tool(name_of(t), t.get("parameters"), t.get("description")) for t in offered(body)]


def with_tools_by_name(body: Json) -> Json:
    return parts.keyed_by_name(body, [Tool(name_of(tool)) for tool in tools_in(body)])


def declined(body: Json) -> list[str]:
    """Return the ids of the hosted calls for which a request refuses approval."""
    answers = (item for item in objects(body.get("input")) if item.get("type") == "mcp_approval_response")
    return [as_text(item.get("approval_request_id")) for item in answers if not item.get("approve")]


def has_stored_history(body: Json) -> bool:
    return bool(body.get("previous_response_id") or body.get("conversation"))


def results(body: Json) -> list[ToolResult]:
    return [responses_reading.read_result(item) for item in filter(_is_result, objects(body.get("input")))]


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
            copy["arguments"] = normalized(as_text(item["arguments"]))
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
            content = parts.result_text(item.get("output"))
            converted.append({"role": "tool", "tool_call_id": item.get("call_id"), "content": content})
        elif _is_call(item) and "call_id" in item:
            if not converted or converted[-1]["role"] != "assistant":
                converted.append({"role": "assistant", "content": None})
            call = read_call(0, item)
            sent = parts.chat_call(item["call_id"], call.name, call.arguments)
            converted[-1].setdefault("tool_calls", []).append(sent)
        elif "role" in item and "tools" not in item:
            converted.append({"role": item["role"], "content": parts.chat_content(item.get("content"))})
    return converted
