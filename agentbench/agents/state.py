"""Sets up a case's fixture, and follows the dotted paths of `given` and `state`."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from typing import Any, get_type_hints

from pydantic_core import ValidationError

from agentbench.agents.case_context import CaseContext
from agentbench.errors import CaseError, did_you_mean
from agentbench.transcript import UNOBSERVED, to_json

_STEP = re.compile(r"""\["(.*?)"\]|\['(.*?)'\]|((?:(?!\[["'])[^.])+)""")
_ABSENT = object()
_PLAIN = (object, type(None), bool, int, float, str, list, dict)


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def enter_fixture(fixture: Any, context: CaseContext) -> Any:
    """Set the fixture up, and register its teardown. It is never told how the case ended."""
    loop = context.loop
    if inspect.isasyncgenfunction(inspect.unwrap(fixture)):
        outer = (asynccontextmanager(fixture) if inspect.isasyncgenfunction(fixture) else fixture)()
        value = loop.run(outer.__aenter__())
        context.exits.callback(lambda: loop.run(outer.__aexit__(None, None, None)))
        return value
    manager = (contextmanager(fixture) if inspect.isgeneratorfunction(fixture) else fixture)()
    value = manager.__enter__()
    context.exits.callback(manager.__exit__, None, None, None)
    return value


def steps_of(path: str) -> list[str]:
    """Split a path at its dots. A key that holds one stands in brackets: `members["a@b.example"].plan`."""
    return ["".join(forms) for forms in _STEP.findall(path)] or [path]


def set_given(root: Any, context: CaseContext) -> None:
    """Set the starting values. An attribute must exist, or a typo would leave the real one as it was."""
    for path, value in context.case.given.items():
        *steps, last = steps_of(path)
        owner = _follow(root, steps)
        old = _step(owner, last)
        may_add = isinstance(owner, MutableMapping) and (steps or root is context.fixture)
        if old is _ABSENT and not may_add:
            message = f"`given` names `{path}`, which does not exist"
            position = context.case.locate(("given", path))
            raise CaseError("setup", message, position=position, hint=_nearest(root, path))
        key = _key(owner, last)
        try:
            _put(owner, key, _converted(old, _annotation(owner.__class__, last), to_json(value)))
        except (AttributeError, TypeError, ValueError) as error:
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            position = context.case.locate(("given", path))
            raise CaseError("setup", f"`given` cannot set `{path}`: {reason}", position=position) from None
        context.exits.callback(_put, owner, key, old)  # the object may outlive the case


def _converted(old: Any, annotation: Any, value: Any) -> Any:
    """Convert the value to what the code expects: a date, an enum, a model, a list of dataclasses…"""
    from pydantic import PydanticUserError

    if value is None:
        return None
    with suppress(PydanticUserError, ValidationError):  # the value need not fit its annotation
        if annotation and (typed := _adapter(annotation).validate_python(value)) != value:
            return typed
    if isinstance(old, defaultdict):
        return defaultdict(old.default_factory, value)
    if type(old) not in _PLAIN:
        with suppress(PydanticUserError):  # a class that pydantic does not know
            return _adapter(type(old)).validate_python(value)  # type: ignore[arg-type]
    return value


@cache
def _annotation(owner: type, name: str) -> Any:
    with suppress(NameError, TypeError):
        return get_type_hints(owner).get(name)


def snapshot(root: Any, paths: Iterable[str]) -> dict[str, Any]:
    found = {path: _follow(root, steps_of(path)) for path in paths}
    return {path: _copy(value) for path, value in found.items() if value is not _ABSENT}


def _copy(value: Any) -> Any:
    try:
        return to_json(value)
    except ValueError:
        try:  # a plain object counts as its public attributes
            public = {name: item for name, item in vars(value).items() if not name.startswith("_")}
            return to_json(public) if public else UNOBSERVED
        except (TypeError, ValueError):
            return UNOBSERVED


def _follow(value: Any, steps: Sequence[str]) -> Any:
    for step in steps:
        value = _step(value, step)
    return value


def _step(owner: Any, step: str) -> Any:
    key = _key(owner, step)
    if isinstance(owner, Mapping):
        return owner[key] if key in owner else _ABSENT  # noqa: SIM401 - `get` may differ in a user's mapping
    if isinstance(key, int):
        return owner[key] if -len(owner) <= key < len(owner) else _ABSENT
    return _ABSENT if owner is _ABSENT else getattr(owner, step, _ABSENT)


def _key(owner: Any, step: str) -> Any:
    """Find the key that a step names. Paths are text, while keys may be numbers or enums."""
    if isinstance(owner, Mapping) and step not in owner:
        return next((key for key in owner if str(getattr(key, "value", key)) == step), step)
    return int(step) if isinstance(owner, Sequence) and step.removeprefix("-").isdecimal() else step


def _put(owner: Any, key: Any, value: Any) -> None:
    if value is _ABSENT:
        owner.pop(key, None)
    elif isinstance(owner, Mapping) or isinstance(key, int):
        owner[key] = value
    else:
        setattr(owner, key, value)


def _nearest(root: Any, path: str) -> str:
    for step in steps_of(path):
        if (inner := _step(root, step)) is _ABSENT:
            names = root if isinstance(root, Mapping) else [name for name in dir(root) if name[0] != "_"]
            if dotted := [name for name in map(str, names) if "." in name and name in path]:
                return f'Write a key that holds a dot in brackets: `["{dotted[0]}"]`.'
            return did_you_mean(step, names)
        root = inner
    return ""
