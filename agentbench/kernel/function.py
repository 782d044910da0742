"""Defines a function that a model can call, and chooses the name that the model sees."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from zlib import crc32

from agentbench.errors import UsageError
from agentbench.kernel.validation import Validator, schema_validator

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
    validate: Validator = dict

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
    """Give each function a unique, valid name, which does not depend on the order of the functions."""
    names = _wire_names(tuple([(function.plugin, function.name) for function in functions]))
    return dict(zip(names, functions, strict=True))


@lru_cache(maxsize=256)  # Each case builds the same kernel again.
def _wire_names(functions: tuple[tuple[str | None, str], ...]) -> list[str]:
    shared = Counter([name for _, name in functions])
    wanted = [f"{plugin}-{name}" if plugin and shared[name] > 1 else name for plugin, name in functions]
    nearest = [valid_name(name) for name in wanted]
    claims = Counter(nearest)
    for index, (function, wish, name) in enumerate(zip(functions, wanted, nearest, strict=True)):
        if claims[name] > 1 and (name != wish or wanted.count(wish) > 1):
            nearest[index] = f"{name[: _LONGEST_NAME - 9]}_{crc32(ascii(function).encode()):08x}"
    return nearest
