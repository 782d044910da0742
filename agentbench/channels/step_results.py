"""Gives the fake model's steps the tools' results. Like a real model, it knows only what the agent sent."""

import re
from collections.abc import Iterable
from typing import Any

from agentbench.channels.sent_results import value_of
from agentbench.transcript import UNOBSERVED, Call
from agentbench.walking import leaves, map_texts

# These parts of a value survive JSON, `str()` and `repr()`. The day in `2025-01-09T10:00` is `9`.
_WORD = r"[^\W\d_]{2,}|\b[^\W\d_]\b|[1-9]\d*|(?<!\w)-(?=\d)"
_ESCAPE = r"\\([nrt]|x[0-9a-f]{2}|u[0-9a-f]{4})"  # A `repr()` writes a no-break space as `\xa0`.
# A `repr()` gives a duration such as `PT1H30M`, and a time zone's offset, in seconds.
_NOT_IN_A_REPR = r"(?<!\w)-?PT?\d[\d.YDTHMS]*\b|(?<=\d)[+-]\d\d:\d\d\b"


class StepResults:
    """Keeps the texts that the agent has sent as results. The kernel always sends the whole value."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}  # by the call's id, until a step needs them
        self._read: dict[str, Any] = {}

    def add(self, call: Call, text: str) -> None:
        self._texts[call.id] = text

    def outcome_of(self, call: Call) -> Any:
        """Return the call's result or error, as far as the model knows it."""
        if call.id in self._texts:
            self._read[call.id] = _as_sent(call, self._texts.pop(call.id))
        return self._read.get(call.id, call.result if call.error is None else call.error)

    def variables(self, calls: Iterable[Call]) -> dict[str, Any]:
        """Return the variables through which a step reads these calls' results."""
        variables: dict[str, Any] = {"results": {}, "all_results": []}
        finished = set()
        for call in calls:
            if call.unasked:  # No model gets its result.
                continue
            outcome = self.outcome_of(call)
            variables["all_results"].append(outcome)
            if outcome is not UNOBSERVED:
                variables["results"][call.name] = outcome
                if call.parent not in finished:  # A tool's result comes after those of the calls within it.
                    variables["result"] = outcome
                finished.add(call.id)
        return variables


def _as_sent(call: Call, text: str) -> Any:
    """Return the call's own outcome if the text is just another form of it, and else what the text says."""
    if call.error is not None:
        is_known = call.error_by_stub or call.error.split(": ", 1)[-1] in text  # The case wrote a stub's.
        return call.error if is_known else text
    if call.result == text or call.result == (sent := value_of(text)):
        return call.result
    own = call.result
    if isinstance(own, dict) and len(own) == 1 and _is_form_of([sent], [*own.values()]):
        return own  # The reader of Gemini's format takes a lone `result` key for the SDK's wrapper.
    return own if own is not UNOBSERVED and _holds(sent, own) else sent


def _holds(sent: Any, own: Any) -> bool:
    """Tell whether `sent` is a form of the value, or wraps one."""
    inner = sent.values() if isinstance(sent, dict) else sent if isinstance(sent, list) else ()
    return _is_form_of(sent, own) or any(_holds(item, own) for item in inner)


def _is_form_of(sent: Any, own: Any) -> bool:
    if isinstance(own, dict) and isinstance(sent, dict):
        renamed = [item for key, item in sent.items() if key not in own]  # as by a model's aliases
        missing = [item for key, item in own.items() if key not in sent and (renamed or item is not None)]
        shared = own.keys() & sent.keys()
        return _is_form_of(renamed, missing) and all(_is_form_of(sent[key], own[key]) for key in shared)
    if isinstance(own, list) and isinstance(sent, list):
        return len(own) == len(sent) and all(map(_is_form_of, sent, own))
    if isinstance(own, dict | list) and isinstance(sent, str):  # A `repr()` adds the names of classes.
        return _words(map_texts(own, lambda text: re.sub(_NOT_IN_A_REPR, "", text))) <= _words(sent)
    return _words(own) == _words(sent) if str in (type(own), type(sent)) else bool(own == sent)


def _words(value: Any) -> set[str]:
    text = " ".join(str(leaf) for _, leaf in leaves(value) if leaf is not None)
    return set(re.findall(_WORD, re.sub(_ESCAPE, " ", text).casefold()))
