"""A case's fixture, and the dotted paths of `given` and `state`."""

import inspect
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from enum import Enum
from typing import Any

from agentbench.agents.stage import Stage
from agentbench.errors import CaseError, did_you_mean
from agentbench.transcript import UNOBSERVED, to_json

_ABSENT = object()


def enter_fixture(fixture: Any, stage: Stage) -> Any:
    """Sets it up, and has the stage tear it down. It is never told how the case ended."""
    lane = stage.lane
    if inspect.isasyncgenfunction(inspect.unwrap(fixture)):
        outer = (asynccontextmanager(fixture) if inspect.isasyncgenfunction(fixture) else fixture)()
        value = lane.run(outer.__aenter__())
        stage.exits.callback(lambda: lane.run(outer.__aexit__(None, None, None)))
        return value
    manager = (contextmanager(fixture) if inspect.isgeneratorfunction(fixture) else fixture)()
    value = manager.__enter__()
    stage.exits.callback(manager.__exit__, None, None, None)
    return value


def give(root: Any, stage: Stage) -> None:
    """Sets the starting values. An attribute must exist, or a typo would leave the real one as it was."""
    for path, value in stage.case.given.items():
        *steps, last = path.split(".")
        owner = _follow(root, steps)
        old = _step(owner, last)
        may_add = isinstance(owner, MutableMapping) and (steps or root is stage.fixture)
        if old is _ABSENT and not may_add:
            raise CaseError(
                "setup",
                f"`given` names `{path}`, which does not exist",
                position=stage.case.locate(("given", path)),
                hint=_nearest(root, path),
            )
        key = _key(owner, last)
        new = (
            type(old)(value)
            if isinstance(old, Enum | set | frozenset | tuple) and value is not None
            else to_json(value)
        )
        _put(owner, key, new)
        stage.exits.callback(_put, owner, key, old)  # the object may outlive the case


def snapshot(root: Any, paths: Iterable[str]) -> dict[str, Any]:
    found = {path: _follow(root, path.split(".")) for path in paths}
    return {path: _copy(value) for path, value in found.items() if value is not _ABSENT}


def _copy(value: Any) -> Any:
    try:
        return to_json(value)
    except ValueError:
        try:  # a plain object counts as its public attributes
            return to_json(
                {name: item for name, item in vars(value).items() if not name.startswith("_")} or value
            )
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
    """Paths are text, while keys may be numbers or enums."""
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
    for step in path.split("."):
        if (inner := _step(root, step)) is _ABSENT:
            names = root if isinstance(root, Mapping) else (name for name in dir(root) if name[0] != "_")
            return did_you_mean(step, names)
        root = inner
    return ""
