"""Restores the objects in which a framework keeps its conversation or its counters, after each case."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def restored(*objects: object) -> Iterator[None]:
    """Put back the objects' attributes after the block, and the items of their lists and dicts."""
    namespaces = [vars(item) for item in objects if hasattr(item, "__dict__")]
    inner = [value for namespace in namespaces for value in namespace.values() if type(value) in (list, dict)]
    saved: list[tuple[Any, Any]] = [(container, container.copy()) for container in (*namespaces, *inner)]
    try:
        yield
    finally:
        for container, items in saved:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(items)
