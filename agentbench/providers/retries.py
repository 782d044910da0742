"""Whether to ask again, and after how long."""

import math
import time

from agentbench.wire import Response, failures

ATTEMPTS = 5
FIRST_DELAY = 0.25  # seconds; doubles with each attempt
MAX_DELAY = 120.0  # a server that asks for more is taken to be down


def is_temporary(response: Response) -> bool:
    if response.status < 400 or response.headers.get("x-should-retry") == "false":
        return False
    return failures.server_error(response.body, response.status).is_temporary


def delay(attempt: int, response: Response | None) -> float:
    """Return the wait after this attempt, counted from 0: what the server asked for, or a back-off."""
    from random import SystemRandom  # leaves the generator alone that an agent may have seeded

    asked = _retry_after(response.headers) if response else None
    if asked is not None and math.isfinite(asked):
        return max(asked, 0)
    first = 4 * FIRST_DELAY if response and response.status == 429 else FIRST_DELAY
    return first * 2.0**attempt * SystemRandom().uniform(0.75, 1)


def _retry_after(headers: dict[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            return float(headers[name]) * unit
        except (KeyError, ValueError):
            pass
    try:
        # By the server's clock if it tells the time, since ours may be off, or fixed by a suite.
        now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - now
    except (KeyError, ValueError, OverflowError):
        return None
