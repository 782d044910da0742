"""Which job a worker gets next."""

from collections import deque
from collections.abc import Iterable

from agentbench.runner.jobs import Job


class Rota:
    """A job that was running when its worker failed is a suspect: it runs again, with none beside it."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._free: deque[tuple[int, Job]] = deque()
        self._serial: deque[tuple[int, Job]] = deque()
        for place, job in enumerate(jobs):
            (self._serial if job.entry.serial else self._free).append((place, job))
        self._suspects: list[Job] = []
        self._suspected: set[Job] = set()
        self._is_over = False

    def __len__(self) -> int:
        return 0 if self._is_over else len(self._free) + len(self._serial) + len(self._suspects)

    def next_beside(self, running: list[Job], *, is_first: bool) -> Job | None:
        """Serial jobs all go to the first worker, where they find the one object that they share."""
        if self._is_over or (self._suspected and not self._suspected.isdisjoint(running)):
            return None
        if self._suspects:
            fitting = (job for job in self._suspects if not running and (is_first or not job.entry.serial))
            if suspect := next(fitting, None):
                self._suspects.remove(suspect)
            return suspect
        serial = self._serial if is_first and not any(job.entry.serial for job in running) else None
        if serial and not (self._free and self._free[0][0] < serial[0][0]):
            return serial.popleft()[1]
        return self._free.popleft()[1] if self._free else None

    def suspect(self, job: Job) -> bool:
        """False if it has had its second chance."""
        if job in self._suspected:
            return False
        self._suspected.add(job)
        self._suspects.append(job)
        return True

    def stop(self) -> None:
        self._is_over = True
