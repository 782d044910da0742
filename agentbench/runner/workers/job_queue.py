"""Decides which job a worker gets next."""

from collections import deque
from collections.abc import Callable, Sequence

from agentbench.runner.jobs import Job

Place = tuple[int, Job]  # a job, with its place in the run's order


class JobQueue:
    """Holds the jobs that no worker has yet.

    Jobs that must run one at a time wait apart from the others, so that they hold up no free worker.
    """

    def __init__(self, jobs: Sequence[Job], takes_turns: Callable[[Job], bool]) -> None:
        self.takes_turns = takes_turns
        self._serial: deque[Place] = deque()
        self._free: deque[Place] = deque()
        self._is_stopped = False
        self.put_back(list(enumerate(jobs)))

    def __len__(self) -> int:
        return len(self._serial) + len(self._free)

    @property
    def has_serial_jobs(self) -> bool:
        return bool(self._serial)

    def most_at_once(self, *, has_turn: bool) -> int:
        """How many more workers could be kept busy."""
        return len(self._free) + (has_turn and bool(self._serial))

    def take(self, end: float, *, has_turn: bool) -> Place | None:
        """Remove and return the earliest job that may run, if its place is before `end`."""
        is_serial = has_turn and self._serial and not (self._free and self._free[0][0] < self._serial[0][0])
        waiting = self._serial if is_serial else self._free
        return waiting.popleft() if waiting and waiting[0][0] < end else None

    def put_back(self, places: Sequence[Place]) -> None:
        """Return jobs that a worker was given and never started."""
        for place in () if self._is_stopped else reversed(places):
            (self._serial if self.takes_turns(place[1]) else self._free).appendleft(place)

    def stop(self) -> None:
        self._is_stopped = True
        self._serial.clear()
        self._free.clear()
