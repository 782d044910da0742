"""Fixes the wall clock for a case that has `now`."""

from contextlib import AbstractContextManager
from datetime import datetime


def fixed_at(moment: str) -> AbstractContextManager[object]:
    """Stop the clock at this moment during the block. Without a zone, it is local time."""
    import time_machine

    return time_machine.travel(datetime.fromisoformat(moment).timestamp(), tick=False)
