"""A function that a model can call, and the name under which it sees it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from zlib import crc32

from agentbench.errors import UsageError
from agentbench.kernel.validation import schema_validator

_LONGEST_NAME = 64
_INVALID_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(slots=True)
class Function:
    """A tool. `dataclasses.replace(function, invoke=other)` swaps what it does and keeps the rest."""

    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    invoke: Callable[..., Any]  # sync or async, called with keyword arguments
    plugin: str | None = None
    # Gives the arguments as the tool receives them, or raises a ValueError that says what to mend.
    validate: Callable[[dict[str, Any]], dict[str, Any]] = dict

    @classmethod
    def from_schema(
        cls,
        name: str,
        description: str,
        parameters: dict[str, Any],
        invoke: Callable[..., Any],
        plugin: str | None = None,
    ) -> "Function":
        """Declare a function. The schema alone decides what is valid, and nothing is coerced."""
        if not name:
            raise UsageError("a function needs a name")
        parameters = parameters or {"type": "object", "properties": {}}
        return cls(name, description, parameters, invoke, plugin, schema_validator(name, parameters))

    @property
    def full_name(self) -> str:
        return f"{self.plugin}.{self.name}" if self.plugin else self.name


def valid_name(name: str) -> str:
    """Return the nearest name that model servers accept."""
    return _INVALID_IN_A_NAME.sub("_", name)[:_LONGEST_NAME]


def by_wire_name(functions: Sequence[Function]) -> dict[str, Function]:
    """Gives each function a name of its own that fits, whatever the order in which they were added."""
    names = _wire_names(tuple([(function.plugin, function.name) for function in functions]))
    return dict(zip(names, functions, strict=True))


@lru_cache(maxsize=256)  # each case builds the same kernel again
def _wire_names(functions: tuple[tuple[str | None, str], ...]) -> list[str]:
    shared = Counter([name for _, name in functions])
    wanted = [f"{plugin}-{name}" if plugin and shared[name] > 1 else name for plugin, name in functions]
    nearest = [valid_name(name) for name in wanted]
    claims = Counter(nearest)
    for index, (function, wish, name) in enumerate(zip(functions, wanted, nearest, strict=True)):
        if claims[name] > 1 and (name != wish or wanted.count(wish) > 1):
            nearest[index] = f"{name[: _LONGEST_NAME - 9]}_{crc32(ascii(function).encode()):08x}"
    return nearest
