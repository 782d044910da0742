"""Anthropic's Messages."""

from typing import Any

from agentbench.transcript import Tool
from agentbench.wire import anthropic_reading, anthropic_writing, failures, parameters, parts
from agentbench.wire.arguments import as_text
from agentbench.wire.bodies import SERVER_SENT_EVENTS
from agentbench.wire.matching import CallNumbers
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, Reply, Request, Response, ToolResult

NAME = "anthropic"
TITLE = "Anthropic Messages"
PATH = "/messages"
HEADERS = {"anthropic-version", "anthropic-beta"}
STREAM = SERVER_SENT_EVENTS
HISTORY_KEY = "messages"
INSTRUCTIONS_KEY: str | None = "system"

_OWN_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use")


def accepts(path: str, body: Json) -> bool:
    # Other APIs have an endpoint of this name too, so the body must also fit.
    return path.endswith(PATH) and "model" in body and isinstance(body.get("messages"), list)


def accepts_history(messages: list[Json]) -> bool:
    return any(_blocks(said.get("content"), kind) for said in messages for kind in _OWN_BLOCKS)


def endpoint(path: str) -> str:
    return PATH


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    return PATH, parameters.for_anthropic(request.body, model)


def _blocks(content: Any, kind: str) -> list[Json]:
    return [block for block in objects(content) if block.get("type") == kind]


def read_reply(response: Response) -> Reply:
    return failures.read(response, anthropic_reading.read_body, anthropic_reading.assemble)


def text_delta(event: Event) -> str:
    match event.data:
        case {"delta": {"type": "text_delta", "text": str(text)}} | {"content_block": {"text": str(text)}}:
            return text
    return ""


def is_last(event: Event) -> bool:
    return isinstance(event.data, dict) and event.data.get("type") == "message_stop"


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    return anthropic_writing.write(reply, request_body)


def write_error(status: int, message: str) -> Response:
    return parts.error_response(status, message, type="error")


def tools(body: Json) -> list[Tool]:
    named = [tool for tool in objects(body.get("tools")) if "name" in tool]
    return [
        parts.make_tool(tool["name"], tool.get("input_schema"), tool.get("description")) for tool in named
    ]


def with_tools_by_name(body: Json) -> Json:
    return parts.keyed_by_name(body, tools(body))


def has_stored_history(body: Json) -> bool:
    return isinstance(thread := body.get("thread"), dict) and bool(thread.get("previous_message_id"))


def results(body: Json) -> list[ToolResult]:
    return [result for said in objects(body.get("messages")) for result in _results_in(said)]


def _results_in(said: Json) -> list[ToolResult]:
    return [
        ToolResult(
            as_text(b.get("tool_use_id")), parts.result_text(b.get("content")), bool(b.get("is_error"))
        )
        for b in _blocks(said.get("content"), "tool_result")
    ]


def canonical(body: Json) -> Any:
    if not isinstance(history := body.get("messages"), list):
        return body.copy()
    numbers, messages = CallNumbers("tool_use_id"), []
    for said in history:
        if isinstance(said, dict) and isinstance(content := said.get("content"), list):
            said = {**said, "content": numbers.ordered([_canonical_block(b, numbers) for b in content])}
        messages.append(said)
    return {**body, "messages": messages}


def _canonical_block(block: Any, numbers: CallNumbers) -> Any:
    kind = block.get("type") if isinstance(block, dict) else None
    if kind == "tool_use":
        return {**block, "id": numbers.call(block.get("id"))}
    return numbers.result(block) if kind == "tool_result" else block


def to_chat(messages: Any) -> list[Json]:
    converted: list[Json] = []
    for said in objects(messages):
        answers = _results_in(said)
        for result in answers:
            failed = {"is_error": True} if result.is_error else {}
            converted.append({"role": "tool", "tool_call_id": result.id, "content": result.content, **failed})
        content = said.get("content")
        plain = {"role": said.get("role")}
        if uses := _blocks(content, "tool_use"):
            calls = [parts.chat_call(use.get("id"), use.get("name"), use.get("input")) for use in uses]
            converted.append(plain | {"content": parts.text_of(content) or None, "tool_calls": calls})
        elif plain["role"] == "assistant":
            converted.append(plain | {"content": parts.text_of(content)})
        elif not answers:
            converted.append(plain | {"content": parts.chat_content(content)})
        elif rest := [block for block in objects(content) if block.get("type") != "tool_result"]:
            converted.append(plain | {"content": parts.chat_content(rest)})
    return converted
