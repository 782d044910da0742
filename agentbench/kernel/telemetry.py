"""The switch for OpenTelemetry. While it is off, nothing is imported and nothing is measured."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

_OFF: AbstractContextManager[Callable[[Any], None]] = nullcontext(lambda _: None)


def turn(*_: Any) -> AbstractContextManager[Callable[[Any], None]]:
    return _OFF


request = tool = group = turn


def export_from_env() -> AbstractContextManager[None]:
    return nullcontext()
