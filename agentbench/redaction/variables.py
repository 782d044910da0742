"""Finds the keys that a program holds in its own variables: literals, settings objects and clients."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from agentbench.redaction.names import looks_random

_DEPTH, _MOST_ITEMS, _MOST_VALUES, _LONGEST = 4, 300, 5000, 4096  # More than this is data, not settings.


def random_texts(namespace: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each text that looks random, with its name, from a module's variables and what they hold."""
    waiting = deque((name, value, 1) for name, value in list(namespace.items()) if not name.startswith("__"))
    seen: set[int] = set()
    while waiting and len(seen) < _MOST_VALUES:
        name, value, depth = waiting.popleft()
        if type(value) is str:
            if len(value) <= _LONGEST and looks_random(value):
                yield name, value
        elif depth < _DEPTH and id(value) not in seen:
            seen.add(id(value))
            waiting += ((inner, item, depth + 1) for inner, item in _items(name, value, namespace))


def _items(name: str, value: Any, namespace: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Return what the value holds, without running any of its code."""
    kind = type(value)
    if kind in (list, tuple):
        return [(name, item) for item in value] if len(value) <= _MOST_ITEMS else []
    if issubclass(kind, type):
        items = vars(value) if vars(value).get("__module__") == namespace.get("__name__") else {}
    elif kind is dict:
        items = value
    else:
        items = {}
        if not issubclass(kind, ModuleType | FunctionType):
            with suppress(AttributeError):
                items = object.__getattribute__(value, "__dict__")
    if len(items) > _MOST_ITEMS:
        return []
    return [(key, item) for key, item in list(items.items()) if type(key) is str and not key.startswith("__")]
