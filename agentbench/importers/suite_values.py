"""Writes outside values so that a suite reads them as data, never as its own syntax."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from agentbench.values import json_type
from agentbench.wire import arguments_of

# A real model words its reply anew each time, so the wording is not checked.
ANY_REPLY = {"$regex": r"\S"}


def keys_in(value: Any) -> Iterator[str]:
    """Yield the keys of a value at any depth."""
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from keys_in(item)


def writable(value: Any) -> bool:
    """Tell whether a suite can hold this value. The key `$file` is always read as an include."""
    return "$file" not in keys_in(value)


def matcher_for(value: Any) -> Any:
    """Return a matcher that only this value fits."""
    if not writable(value):
        return {"$schema": _schema_for(value)}
    return {"$eq": value} if any(key.startswith("$") for key in keys_in(value)) else value


def _schema_for(value: Any) -> dict[str, Any]:
    if writable(value):
        return {"const": value}
    if isinstance(value, list):
        items = [_schema_for(item) for item in value]
        return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
    properties = {f"^{re.escape(key)}$": _schema_for(item) for key, item in value.items()}
    return {
        "type": "object",
        "required": list(value),
        "maxProperties": len(value),
        "patternProperties": properties,
    }


def untemplated(value: Any) -> Any:
    """Escape `{{`, which would start an expression in a `fake` step."""
    if isinstance(value, str):
        return re.sub(r"\{{2,}", r"{{ '\g<0>' }}", value)
    if isinstance(value, dict):
        return {untemplated(key): untemplated(item) for key, item in value.items()}
    return [untemplated(item) for item in value] if isinstance(value, list) else value


def call_pattern(name: str, args: Any) -> dict[str, Any]:
    """Write a call pattern in the short form, unless the tool is named like a key of the long one."""
    if name in ("call", "args", "result", "error", "agent"):
        return {"call": name, "args": args}
    return {name: args}


def object_or_text(arguments: str) -> Any:
    """Parse a call's arguments if they are a JSON object. A fake step takes any others as text."""
    return parsed if isinstance(parsed := arguments_of(arguments), dict) else arguments


def fake_step(text: str, calls: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """Write the step that gives this reply again. Each call is a name with its arguments or their text."""
    asked = [{"call": name, "args": args if writable(args) else json.dumps(args)} for name, args in calls]
    said = {"say": text} if text or not asked else {}
    step: dict[str, Any] = untemplated(
        said | (asked[0] if len(asked) == 1 else {"calls": asked} if asked else {})
    )
    return step


def exact_call(name: str, args: Any, **more: Any) -> dict[str, Any] | str:
    """Write the pattern of exactly this call. Arguments that are not a JSON object are left unchecked."""
    matcher = {"args": matcher_for(args)} if isinstance(args, dict) else {}
    if more:
        return {"call": name, **matcher, **more}
    return call_pattern(name, matcher["args"]) if matcher else name


def stubs_for(outcomes: Iterable[tuple[str, Any, str | None]]) -> dict[str, Any]:
    """Write stubs from the tool, result and error of each call, in the order in which they ran."""
    stubs: dict[str, list[dict[str, Any]]] = {}
    for name, result, error in outcomes:
        returned = result if writable(result) else json.dumps(result, ensure_ascii=False)
        stubs.setdefault(name, []).append(
            {"returns": returned} if error is None else {"raises": error or "failed"}
        )
    return {name: each[0] if len(each) == 1 else each for name, each in stubs.items()}


def guessed_tools(calls: Iterable[tuple[str, Any]]) -> list[dict[str, Any]]:
    """Declare the tools that are known only from their calls."""
    kinds: dict[str, dict[str, set[str]]] = {}
    for name, args in calls:
        seen = kinds.setdefault(name, {})
        for key, value in args.items() if isinstance(args, dict) else ():
            seen.setdefault(key, set()).add(json_type(value))
    return [{"name": name, "parameters": _guessed_schema(seen)} for name, seen in kinds.items()]


def _guessed_schema(seen: dict[str, set[str]]) -> dict[str, Any]:
    properties = {
        key: {"type": next(iter(kinds))} if len(kinds) == 1 and kinds != {"null"} else {}
        for key, kinds in seen.items()
        if key != "$file"
    }
    return {"type": "object", "properties": properties}
