"""Recognises content that a logger masked or cut off, so that it is not judged as if it were whole."""

import re
from typing import Any

from agentbench.logs.records import Log
from agentbench.wire import arguments_of

CUT_OFF = " <cut off by the trace>"  # We add this to an attribute that has reached its span's limit.
# Instrumentations and platforms write these in place of content that they hide or find too long.
_HIDDEN = re.compile(
    r"(__|[\[<*])(redacted|masked)(_\w+)?(__|[\]>*])"
    r"|redacted-by-litellm|<(truncated due to|fully masked) .*>",
    re.I,
)
_TRUNCATED = re.compile(r"(\.\.\.|…|[\[(<])\s*(litellm_)?truncated\b[^\n]{0,40}$", re.I)


def is_hidden(value: Any) -> bool:
    return isinstance(value, str) and bool(_HIDDEN.fullmatch(value.strip()))


def hides_argument(arguments: str, names: set[str]) -> bool:
    """Say whether a call's arguments are cut off, or one with these names is masked."""
    if isinstance(found := arguments_of(arguments), dict):
        return any(_HIDDEN.search(str(found.get(name))) for name in names)
    return arguments.lstrip().startswith("{") and (
        arguments.endswith(CUT_OFF) or not arguments.rstrip().endswith("}")
    )


def note_partial_content(log: Log) -> None:
    """Leave a gap for each text and call that is not whole, and forget such a result."""
    for text in (step.text for turn in log.turns for step in turn.steps):
        if text.endswith(CUT_OFF) or _TRUNCATED.search(text[-80:]):
            log.add_gap("the log has cut off what the agent wrote", "text")
        elif _HIDDEN.search(text):
            log.add_gap("the log has masked what the agent wrote", "text")
    for call in log.calls:
        if is_hidden(call.name) or is_hidden(call.arguments):
            call.arguments = "{}"
            log.add_gap(f"a call of `{call.name}` was logged without its arguments", "calls")
        if call.result and not call.is_error and (call.result.endswith(CUT_OFF) or is_hidden(call.result)):
            call.result = None
