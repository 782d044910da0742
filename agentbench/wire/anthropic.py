"""Anthropic's Messages."""

from typing import Any

from agentbench.transcript import Tool
from agentbench.wire import anthropic_reading, anthropic_writing, failures, parameters, parts
from agentbench.wire.arguments import compact_text
from agentbench.wire.encodings import SERVER_SENT_EVENTS
from agentbench.wire.histories import reply_message, tool_message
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

write_reply = anthropic_writing.write_reply


def accepts(body: Json) -> bool:
    return "model" in body and isinstance(body.get("messages"), list)


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    return PATH, parameters.for_anthropic(request.body, model)


def _blocks(content: Any, kind: str) -> list[Json]:
    return [block for block in objects(content) if block.get("type") == kind]


def read_reply(response: Response) -> Reply:
    return failures.read(response, anthropic_reading.read_body, anthropic_reading.assemble)


def is_last(event: Event) -> bool:
    return isinstance(event.data, dict) and event.data.get("type") == "message_stop"


def write_error(status: int, message: str) -> Response:
    return parts.error_response(status, message, type="error")


def tools(body: Json) -> list[Tool]:
    named = [tool for tool in objects(body.get("tools")) if "name" in tool]
    return [
        parts.make_tool(tool["name"], tool.get("input_schema"), tool.get("description")) for tool in named
    ]


def with_tools_by_name(body: Json) -> Json:
    return parts.keyed_by_name(body, tools(body))


def _result(block: Json) -> ToolResult:
    content = parts.result_text(block.get("content"))
    return ToolResult(compact_text(block.get("tool_use_id")), content, bool(block.get("is_error")))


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
        role, content = said.get("role"), said.get("content")
        answers = _blocks(content, "tool_result")
        converted += [tool_message(_result(block)) for block in answers]
        if role == "assistant":
            uses = _blocks(content, "tool_use")
            calls = [parts.chat_call(use.get("id"), use.get("name"), use.get("input")) for use in uses]
            converted.append(reply_message(parts.text_of(content), calls))
        elif not answers:
            converted.append({"role": role, "content": parts.plain_content(content)})
        elif rest := [block for block in objects(content) if block.get("type") != "tool_result"]:
            converted.append({"role": role, "content": parts.plain_content(rest)})
    return converted
