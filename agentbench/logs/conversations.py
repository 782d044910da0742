"""Reads a conversation that is logged whole: as messages, a request body or in ShareGPT's format."""

import re
from typing import Any

from agentbench.errors import Position
from agentbench.logs import sharegpt
from agentbench.logs.bodies import HISTORY_KEYS, read_request, read_response
from agentbench.logs.history import History
from agentbench.logs.records import Log
from agentbench.logs.shapes import ShapeError
from agentbench.values import as_list
from agentbench.wire.histories import has_stored_history
from agentbench.wire.parts import Json, first, objects

SESSION_KEYS = ("conversation_id", "session_id", "thread_id")
# These name a conversation, in any case and with or without `id`. An earlier one is the more exact.
_SESSION_NAMES = ("conversation", "conv", "dialog", "dialogue", "session", "thread", "chat")
_SESSION_KEY = re.compile(rf"({'|'.join(_SESSION_NAMES)})([-_. ]?(uu)?id)?", re.I)
_RESPONSE_KEYS = ("response", "output", "completion")
_NAMES_CALLS = re.compile(
    r"(tool|function)s?.?(call|use|invocation)[sde]*$|^(intermediate_steps|calls)$", re.I
)
_ARGUMENTS_KEYS = {"args", "arguments", "input", "tool_input", "parameters", "params"}
# These describe what the model may call.
_OFFER_KEYS = ("tools", "functions", "function_call", "config", "toolConfig", "response_format")
_NAMES_ENDING = re.compile(
    r"^(error|exception|(final_?)?(answer|reply)|response_?(body|text|message))$", re.I
)
_SETTINGS = ("temperature", "top_p", "seed", "stop", "tool_choice", "parallel_tool_calls", "response_format")


def is_conversation(value: Any) -> bool:
    if isinstance(value, dict) and "role" not in value:
        return any(isinstance(value.get(key), list) for key in ("conversations", *HISTORY_KEYS)) or (
            isinstance(value.get("request"), dict)
        )
    return isinstance(value, list)


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and "messages" not in value and ("role" in value or "type" in value)


def session_of(record: Json) -> str:
    """Return the id of a record's conversation, which may also stand in its `metadata`."""
    ids = {
        name[1].lower(): str(value)
        for fields in (*objects([record.get("metadata")]), record)
        for key, value in fields.items()
        if type(value) in (str, int) and value != "" and (name := _SESSION_KEY.fullmatch(str(key)))
    }
    return next((ids[name] for name in _SESSION_NAMES if name in ids), "")


def read_conversation(value: Any, start: Position) -> Log:
    """Read a conversation, or raise ShapeError if the value is none."""
    log, body = Log(start), value
    if isinstance(value, dict):
        log.id = session_of(value) or str(value.get("id") or "")
        body = sharegpt.as_request(value) if "conversations" in value else value.get("request", value)
    request = read_request(body)
    if isinstance(body, dict):
        if response := first(value, *_RESPONSE_KEYS) or ("choices" in value and value):
            try:
                reply = read_response(response)
            except ShapeError as error:
                raise ShapeError(f"its response cannot be read: {error}") from None
            log.is_request = True
            request.messages.chat += reply.chat
            request.messages.unread += reply.unread
            request.messages.has_other_replies = reply.has_other_replies
        if settings := [key for key in _SETTINGS if body.get(key) is not None]:
            log.note(f"not carried over: {', '.join(settings)}")
        if has_stored_history(body):
            log.note(reason := "the earlier turns are stored by the provider, and are not in the log")
            log.add_gap(reason, "calls", "text", "usage")
    is_unanswered = History(log, log.turns).read(request) is not None
    if not log.calls and (key := _key_of_calls(value)):
        log.add_gap(f"`{key}` may hold calls, but stands where none are read", "calls")
    if is_unanswered:
        _note_other_ending(log, value if isinstance(value, dict) else {})
        log.note(reason := "the last user message has no reply, and was left out")
        log.add_gap(reason, "text")
    return log


def _key_of_calls(record: Any) -> str | None:
    """Look for calls that an application keeps in a place of its own, such as `metadata` or `steps`."""
    waiting = objects(as_list(record))
    for fields in waiting:
        for key, value in fields.items():
            items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
            if any(items) and key not in _OFFER_KEYS:
                waiting += (inner := objects(as_list(value)))
                is_step = any("tool" in each and each.keys() & _ARGUMENTS_KEYS for each in inner)
                if is_step or _NAMES_CALLS.search(str(key)):
                    return key
    return None


def _note_other_ending(log: Log, record: Json) -> None:
    """Leave a gap if an application keeps the last reply, or its failure, beside the messages."""
    for key, value in record.items():
        if value and isinstance(value, str | list | dict) and _NAMES_ENDING.search(key):
            log.add_gap(f"the last message has no reply, and `{key}` is not read", "calls", "text", "stop")
