"""A result that was seen only as the text that the model got: `42` may have been a number, or text."""

import re
from typing import Any

from agentbench.checks.matchers.fitting import Fit, fit, is_operators
from agentbench.transcript import UNOBSERVED, Call, Unobserved

_LIKE_A_FAILURE = re.compile(r"\W*(\w*(error|exception)|traceback|failed)\b", re.IGNORECASE)


def result_fit(matcher: Any, call: Call, wide: bool) -> Fit | Unobserved:
    if call.result is UNOBSERVED:
        return Unobserved.UNOBSERVED
    if call.result_text is None or call.result_text == call.result:
        return fit(matcher, call.result, wide)
    return _fit_either_reading(matcher, (call.result, call.result_text), wide)


def may_have_failed(call: Call) -> bool:
    """Whether the text reads like an exception that the agent caught and passed on."""
    if call.result_text is None:
        return False
    if isinstance(call.result, dict):
        return bool(call.result.get("error"))
    return isinstance(call.result, str) and bool(_LIKE_A_FAILURE.match(call.result))


def _fit_either_reading(matcher: Any, readings: tuple[Any, str], wide: bool) -> Fit | Unobserved:
    """It is what either reading is, and so it is `$not` something only if neither is."""
    if not is_operators(matcher) or matcher.keys().isdisjoint(
        ("$not", "$all", "$one_of", "$type", "$schema")
    ):
        return _first_of((True, False, None), [fit(matcher, reading, wide) for reading in readings])
    found = []
    for key, operand in matcher.items():
        if key == "$not":
            inner = _fit_either_reading(operand, readings, False)
            found.append(not inner if isinstance(inner, bool) else inner)
        elif key in ("$all", "$one_of"):
            parts = [_fit_either_reading(part, readings, wide) for part in operand]
            found.append(_first_of(_ALL if key == "$all" else _ANY, parts))
        elif key in ("$type", "$schema"):  # a mapping, a list or quoted text has shown its type
            typed, text = (fit({key: operand}, reading) for reading in readings)
            found.append(typed if typed == text or isinstance(readings[0], dict | list | str) else UNOBSERVED)
        elif key != "$tolerance":
            part = {name: matcher[name] for name in (key, "$tolerance") if name in matcher}
            found.append(_fit_either_reading(part, readings, wide))
    return _first_of(_ALL, found)


_ALL: tuple[Fit | Unobserved, ...] = (False, None, UNOBSERVED, True)
_ANY: tuple[Fit | Unobserved, ...] = (True, UNOBSERVED, None, False)


def _first_of(order: tuple[Fit | Unobserved, ...], found: list[Fit | Unobserved]) -> Fit | Unobserved:
    return next(each for each in order if each in found)
