"""Finds the arguments that were changed between the model and the tool, and not only converted."""

import re
from typing import Any

from agentbench.transcript import Call

_DATE_OR_TIME = r"\d{4}-\d\d-\d\d|\d\d:\d\d"  # Conversion writes these in another way.


def arguments_as_run(call: Call) -> Any:
    """Return the arguments that the model sent, with each value that the tool got in place of one."""
    return call.args if call.received == call.args else _changed(call.args, call.received)


def _changed(sent: Any, received: Any) -> Any:
    if isinstance(sent, dict) and isinstance(received, dict):
        return {name: _changed(value, received.get(name, value)) for name, value in sent.items()}
    if isinstance(sent, list) and isinstance(received, list):
        if all(item in received for item in sent) and all(item in sent for item in received):  # a set
            return sent
        return list(map(_changed, sent, received)) if len(sent) == len(received) else received
    if isinstance(sent, str) and isinstance(received, str):
        is_converted = _plain(sent) == _plain(received) or re.match(_DATE_OR_TIME, sent)
        return sent if is_converted else received
    return received if isinstance(sent, int | float) and isinstance(received, int | float) else sent


def _plain(text: str) -> str:
    """Leave out what the conversion to a URL, an address or a UUID may change."""
    return text.strip().rstrip("/").casefold()
