"""Matches a result that was seen only as the text sent to the model, where `42` may be number or text."""

import json
import re
from typing import Any

from agentbench.checks.matchers import Fit, fit, is_operators
from agentbench.checks.matchers.base import role_of, with_options
from agentbench.transcript import UNOBSERVED, Call, Unobserved
from agentbench.wire import arguments_of

_LIKE_A_FAILURE = r"(?i)\W*(\w*(error|exception)|traceback|failed)\b"


def result_fit(matcher: Any, call: Call, wide: bool) -> Fit | Unobserved:
    if call.result is UNOBSERVED:
        return Unobserved.UNOBSERVED
    if call.result_text is None or call.result_text == call.result:
        return fit(matcher, call.result, wide)
    readings = [call.result, call.result_text]
    if call.returned and call.result_text.startswith(("{", "[")):  # The agent may have wrapped the value.
        readings.append(arguments_of(call.result_text))
    return _fit_either_reading(matcher, readings, wide)


def may_have_failed(call: Call) -> bool:
    """Tell whether the text reads like an exception that the agent caught and passed on."""
    if call.result_text is None:
        return False
    match call.result:
        case {"success": False} | {"ok": False} | {"status": "error"}:
            return True
    return reads_like_a_failure(call.result)


def reads_like_a_failure(result: object) -> bool:
    if isinstance(result, dict):
        return bool(result.get("error"))
    return isinstance(result, str) and bool(re.match(_LIKE_A_FAILURE, result))


def _fit_either_reading(matcher: Any, readings: list[Any], wide: bool) -> Fit | Unobserved:
    """Match a result that has several readings. It fits if any does, and fits a `$not` only if all do."""
    if not is_operators(matcher) or not any(map(_needs_care, matcher)):
        return _first_of((True, False, None), [fit(matcher, reading, wide) for reading in readings])
    found = []
    for key, operand in matcher.items():
        role = role_of(key)
        if role == "not":
            inner = _fit_either_reading(operand, readings, False)
            found.append(not inner if isinstance(inner, bool) else inner)
        elif role in ("all", "any"):
            parts = [_fit_either_reading(part, readings, wide) for part in operand]
            found.append(_first_of(_ALL if role == "all" else _ANY, parts))
        elif _needs_care(key):
            found.append(_fit_type_or_length({key: operand}, *readings[:2]))
        else:
            found.append(_fit_either_reading(with_options(key, matcher), readings, wide))
    return _first_of(_ALL, found)


def _needs_care(key: str) -> bool:
    return key == "$len" or role_of(key) in ("not", "all", "any", "type")


def _fit_type_or_length(matcher: Any, value: Any, text: str) -> Fit | Unobserved:
    """Go by the value, so that `[]` has no length of 2. Only a bare `42` or `true` may have been text."""
    as_value, as_text = fit(matcher, value), fit(matcher, text)
    if isinstance(value, dict | list | str) or text not in (repr(value), json.dumps(value)):
        return as_value
    return as_text if "$len" in matcher or as_value == as_text else UNOBSERVED


_ALL: tuple[Fit | Unobserved, ...] = (False, None, UNOBSERVED, True)
_ANY: tuple[Fit | Unobserved, ...] = (True, UNOBSERVED, None, False)


def _first_of(order: tuple[Fit | Unobserved, ...], found: list[Fit | Unobserved]) -> Fit | Unobserved:
    return next(each for each in order if each in found)
