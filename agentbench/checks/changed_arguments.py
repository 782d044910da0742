"""Finds the arguments that were changed between the model and the tool, and not only converted."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

from agentbench.transcript import Call

_HIDDEN = r"\*{10}|<\w+>"  # These stand for a secret, and for an object that has no JSON.


def arguments_as_run(call: Call) -> Any:
    """Return the arguments that the model sent, with each value that the tool got in place of one."""
    return _changed(call.args, call.received)


def _changed(sent: Any, received: Any) -> Any:
    if sent == received:
        return sent
    if isinstance(sent, dict) and isinstance(received, dict):
        return {name: _changed(value, received.get(name, value)) for name, value in sent.items()}
    if isinstance(sent, list) and isinstance(received, list):
        if all(item in received for item in sent) and all(item in sent for item in received):  # a set
            return sent
        return list(map(_changed, sent, received)) if len(sent) == len(received) else received
    are_scalars = isinstance(sent, str | int | float) and isinstance(received, str | int | float)
    return received if are_scalars and not _is_converted(sent, received) else sent


def _is_converted(sent: object, received: object) -> bool:
    """Tell whether both are one value of some type, as `PT60M` and `PT1H` are one duration."""
    if re.fullmatch(_HIDDEN, str(received)) or str(sent).strip().casefold() == str(received).casefold():
        return True
    for convert in _converters():
        with suppress(ValueError):
            if convert(sent) == convert(received):
                return True
    return False


@cache
def _converters() -> list[Any]:
    from datetime import datetime, time, timedelta
    from decimal import Decimal
    from pathlib import Path
    from uuid import UUID

    from pydantic import AnyUrl, IPvAnyInterface, TypeAdapter

    types = (bool, Decimal, datetime, time, timedelta, Path, UUID, AnyUrl, IPvAnyInterface)
    return [TypeAdapter(each).validate_python for each in types]
