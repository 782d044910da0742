"""Builds small logs and spans."""

import json

from agentbench.channels.transcript_builder import TranscriptBuilder
from agentbench.errors import UsageError
from agentbench.logs.playback import play

ORDER = {"order": 7}
USER, DONE = {"role": "user", "content": "Refund 7."}, {"role": "assistant", "content": "Done."}
CALL = {"id": "a", "function": {"name": "refund", "arguments": '{"order": 7}'}}
ASKS, GIVES = (
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": "ok"},
)
TALK = [USER, ASKS, GIVES, DONE]
REFUND = [("refund", {"order": 7}, "ok")]


def transcript(log):
    if isinstance(log, UsageError):
        return log
    play(log, builder := TranscriptBuilder())
    return builder.transcript


def calls(found):
    assert "calls" not in found.gaps
    return [(call.name, call.args, call.error or call.result) for call in found.calls]


def lines(*values):
    return b"\n".join(each if isinstance(each, bytes) else json.dumps(each).encode() for each in values)


def span(id, start, end, attributes, parent="", trace="t", source="framework", **more):
    pairs = [
        {"key": key, "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)}}
        for key, value in attributes.items()
    ]
    times = {"startTimeUnixNano": str(start * 10**9), "endTimeUnixNano": str(end * 10**9)}
    record = {"traceId": trace, "spanId": id, "parentSpanId": parent, "attributes": pairs, **times, **more}
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": source}, "spans": [record]}]}]}


def chat(*messages, **more):
    content = {"gen_ai.input.messages": messages[:-1], "gen_ai.output.messages": messages[-1:]}
    return {"gen_ai.operation.name": "chat", **(content if messages else {}), **more}


def tool(name="refund", **more):
    return {"gen_ai.tool.name": name, "gen_ai.tool.call.arguments": ORDER, **more}
