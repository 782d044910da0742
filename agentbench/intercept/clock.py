"""Fixes the wall clock for a case that has `now`."""

import sys
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from types import ModuleType
from typing import Any

from agentbench.intercept.patching import Function, wrap


def fixed_at(moment: str) -> AbstractContextManager[object]:
    """Stop the clock at this moment during the block. Without a zone, it is local time."""
    import time_machine

    return time_machine.travel(datetime.fromisoformat(moment).timestamp(), tick=False)


def install_botocore(auth: ModuleType) -> None:
    """Date signatures by the real clock, since Amazon refuses an old one. Presigned URLs keep `now`."""

    def prepare(original: Function, signer: Any, request: Any) -> Any:
        if (clock := sys.modules.get("time_machine")) and clock.escape_hatch.is_travelling():
            now = clock.escape_hatch.datetime.datetime.now(UTC)
            request.context["timestamp"] = now.strftime(auth.SIGV4_TIMESTAMP)
        return original(signer, request)

    if hasattr(auth.SigV4Auth, "_modify_request_before_signing"):
        wrap(auth.SigV4Auth, "_modify_request_before_signing", prepare)
