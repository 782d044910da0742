"""Walks through JSON values at any depth."""

from collections.abc import Callable, Container, Iterator
from typing import Any

from agentbench.errors import KeyPath


def leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yield all that is no mapping or list, and those that are empty, each with its path."""
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def mappings_in(value: Any) -> Iterator[dict[str, Any]]:
    waiting = [value]
    for item in waiting:
        if isinstance(item, dict):
            yield item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item


def texts_in(value: Any, skipped: Container[str] = ()) -> Iterator[str]:
    """Yield every text in order, except the keys and what stands under a `skipped` key."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts_in([item for key, item in value.items() if key not in skipped], skipped)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, skipped)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a copy in which every text but the keys is changed."""
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
