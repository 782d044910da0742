"""Tells whether one request is sure to come before another, however threads and tasks are scheduled.

`intercept/hook_branches.py` reports who starts whom, and who waits.
"""

import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from math import inf
from weakref import WeakKeyDictionary

_ticks = count()


@dataclass(slots=True, eq=False)
class Branch:
    """A thread, a job of a thread pool, or a task."""

    parent: "Branch | None" = None
    is_thread: bool = False
    started: int = field(default_factory=_ticks.__next__)
    unawaited: "list[Moment]" = field(default_factory=list)  # in its threads, since it last waited

    def lineage(self) -> Iterator["Branch"]:
        branch: Branch | None = self
        while branch:
            yield branch
            branch = branch.parent

    def has_waited(self) -> None:
        """Note that it waited for its threads, so what they did comes before what it does next."""
        moments, self.unawaited = self.unawaited, []
        for moment in moments:
            moment.reach(self)


branches: WeakKeyDictionary[object, Branch] = WeakKeyDictionary()  # by thread or task


def current_branch() -> Branch:
    """Return the running code's branch. One whose start was not seen has no parent."""
    asyncio = sys.modules.get("asyncio.tasks")
    loop = asyncio and asyncio.events._get_running_loop()
    owner = (asyncio and loop and asyncio.current_task(loop)) or threading.current_thread()
    return branches.get(owner) or branches.setdefault(owner, Branch())


class Moment:
    """The present point in the running branch."""

    __slots__ = ("_branch", "_known_since")

    def __init__(self) -> None:
        self._branch = current_branch()
        self._known_since: dict[Branch, int] = {}
        self.reach(self._branch)

    @staticmethod
    def now() -> "Moment | None":
        """Return None while no thread or task has been started, since nothing can then run in parallel."""
        return Moment() if branches else None

    def reach(self, start: Branch) -> None:
        """Put this moment in the past of a branch and its ancestors. A thread's parent has to wait first."""
        branch: Branch | None = start
        while branch:
            self._known_since.setdefault(branch, next(_ticks))
            if branch.is_thread and branch.parent:
                branch.parent.unawaited.append(self)
                return
            branch = branch.parent

    def is_concurrent_with(self, later: "Moment") -> bool:
        """Say whether a later moment could as well have come before this one."""
        if later._branch is self._branch:
            return False
        until = inf
        for branch in later._branch.lineage():
            if self._known_since.get(branch, inf) < until:
                return False
            until = branch.started
        return branch in self._branch.lineage()  # Nothing is known of unrelated branches.
