"""Hands the responses to concurrent requests over in the order in which they arrived when recorded.

An agent that takes results as they complete would otherwise put them into its next request in another order.
"""

from collections.abc import Iterable
from itertools import pairwise
from threading import Event
from time import monotonic, sleep

_SECONDS_TO_WAIT = 1.0  # for an earlier response, whose request the agent may no longer make first
_PAUSE = 0.0002
_PAUSES_FOR_A_THREAD = 8  # Each lets the earlier thread work, for 5 ms if it is busy.


class ArrivalOrder:
    """Holds a response back until the agent has had the one before. `ranks` are those of a cassette."""

    def __init__(self, ranks: Iterable[int]) -> None:
        self._handed_over = {rank: Event() for rank in sorted(ranks)}
        self._earlier = {later: self._handed_over[rank] for rank, later in pairwise(self._handed_over)}

    def wait(self, rank: int) -> None:
        if earlier := self._earlier.get(rank):
            if not earlier.wait(_SECONDS_TO_WAIT):
                self._give_up()
            for _ in range(_PAUSES_FOR_A_THREAD):
                sleep(_PAUSE)
        self._note(rank)

    async def wait_async(self, rank: int) -> None:
        import anyio

        if earlier := self._earlier.get(rank):
            end = monotonic() + _SECONDS_TO_WAIT
            while not earlier.is_set() and monotonic() < end:
                await anyio.sleep(_PAUSE)
            if not earlier.is_set():
                self._give_up()
            await anyio.sleep(_PAUSE)
        self._note(rank)

    def _note(self, rank: int) -> None:
        if handed_over := self._handed_over.get(rank):
            handed_over.set()

    def _give_up(self) -> None:
        for handed_over in self._handed_over.values():
            handed_over.set()
