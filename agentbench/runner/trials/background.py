"""Lets a turn's background threads finish, so that chance does not decide whether their requests are seen."""

from collections.abc import Container
from time import monotonic, process_time, sleep, thread_time

from agentbench.channels import Channel
from agentbench.runner.isolation.threads import busy_threads

_PAUSE = 0.0005
_SECONDS_OF_QUIET = 0.03  # Threads that use no processor time for this long are taken to be asleep.
_LEAST_WORK = 0.0002  # Less processor time than this is an error of measurement.
_SECONDS_TO_WORK, _SECONDS_TO_BE_ANSWERED = 2.0, 60.0


def await_threads(channel: Channel, older: Container[int]) -> None:
    """Wait for the threads that are at work or await a response. `older` ones were busy before the turn."""
    start = active = moved = monotonic()
    used = _time_of_other_threads()
    while any(ident not in older for ident in busy_threads()):
        now = monotonic()
        if not channel.attempts.are_over and now - start < _SECONDS_TO_BE_ANSWERED:
            active = moved = now
        elif _time_of_other_threads() - used > _LEAST_WORK:
            moved, used = now, _time_of_other_threads()
        if now - moved > _SECONDS_OF_QUIET or now - active > _SECONDS_TO_WORK:
            return
        sleep(_PAUSE)


def _time_of_other_threads() -> float:
    return process_time() - thread_time()
