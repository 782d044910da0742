"""Writes the parts of a case from a conversation that has happened: steps, calls, stubs and tools."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from agentbench.suite.literals import call_pattern, literal, writable
from agentbench.values import json_type
from agentbench.wire import arguments_of


def _storable(value: Any) -> Any:
    """Return the value, or its JSON text if a suite cannot hold it."""
    return value if writable(value) else json.dumps(value, ensure_ascii=False)


def _untemplated(value: Any) -> Any:
    """Escape `{{`, which would start an expression in a `fake` step."""
    if isinstance(value, str):
        return re.sub(r"\{{2,}", r"{{ '\g<0>' }}", value)
    if isinstance(value, dict):
        return {_untemplated(key): _untemplated(item) for key, item in value.items()}
    return [_untemplated(item) for item in value] if isinstance(value, list) else value


def encodable(case: dict[str, Any]) -> dict[str, Any]:
    """Put `?` for half a surrogate pair, which is what is left of a cut emoji. No YAML file can hold one."""
    return dict(json.loads(json.dumps(case, ensure_ascii=False).encode(errors="replace")))


def object_or_text(arguments: str) -> Any:
    """Parse a call's arguments if they are a JSON object. A fake step takes any others as text."""
    return parsed if isinstance(parsed := arguments_of(arguments), dict) else arguments


def fake_step(text: str, calls: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """Write the step that gives this reply again. Each call is a name with its arguments or their text."""
    asked = [{"call": name, "args": _storable(args)} for name, args in calls]
    said: dict[str, Any] = {"say": text} if text or not asked else {}
    if asked:
        said |= asked[0] if len(asked) == 1 else {"calls": asked}
    return dict(_untemplated(said))


def exact_call(name: str, args: Any, **more: Any) -> dict[str, Any] | str:
    """Write the pattern of exactly this call. Arguments that are not a JSON object are left unchecked."""
    matcher = {"args": literal(args)} if isinstance(args, dict) else {}
    if more:
        return {"call": name, **matcher, **more}
    return call_pattern(name, matcher["args"]) if matcher else name


def stubs_for(outcomes: Iterable[tuple[str, Any, str | None]]) -> dict[str, Any]:
    """Write stubs from the tool, result and error of each call, in the order in which they ran."""
    stubs: dict[str, list[dict[str, Any]]] = {}
    for name, result, error in outcomes:
        stubs.setdefault(name, []).append(
            {"returns": _storable(result)} if error is None else {"raises": error or "failed"}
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
