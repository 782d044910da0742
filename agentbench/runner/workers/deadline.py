"""A worker's side of a deadline. The parent keeps the time and sends a signal, and this ends the trial."""

import signal
import sys
import traceback
from _signal import signal as set_handler  # type: ignore[import-not-found]  # `signal`'s own is ten times slower
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic
from types import FrameType
from typing import Any

from agentbench.errors import CaseError
from agentbench.refs import format_frames
from agentbench.runner.trials.trial import Trial
from agentbench.runner.trials.user_errors import Interrupted
from agentbench.runner.workers.connection import Connection
from agentbench.runner.workers.process import AT_DEADLINE, SECONDS_TO_TEAR_DOWN, timed_out


class Deadline:
    """Interrupts the running trial when the parent signals that it is late, or that the run is stopping."""

    def __init__(self, parent: Connection) -> None:
        self._parent = parent
        self._trial: Trial | None = None
        self._end = inf  # on the trial's clock
        self._not_before = inf  # a signal that comes earlier was meant for the trial before
        self.error: CaseError | None = None  # set once the trial has been interrupted
        self.is_stopping = False  # this worker is, and as a rule the whole run

    @contextmanager
    def holding(self, trial: Trial) -> Iterator[None]:
        """Let a signal raise Interrupted in the block."""
        if AT_DEADLINE:  # anew for each trial, since the user's code may have taken them over
            set_handler(AT_DEADLINE, self._on_deadline)
        set_handler(signal.SIGTERM, self._on_stop)
        self.error, trial.before_teardown = None, self._before_teardown
        try:
            self._trial = trial
            self._set(trial.job.entry.timeout)
            yield
        finally:
            self._trial = None

    def move(self, seconds: float) -> None:
        """Give the running trial so many seconds from now."""
        self._set(seconds)
        self._parent.send("deadline", seconds)

    def seconds_left(self) -> float:
        return min(max(self._end - self._trial.meter.now(), 0.001), 1e6) if self._trial else 1.0

    def _set(self, seconds: float) -> None:
        self._not_before = monotonic() + seconds
        self._end = self._trial.meter.now() + seconds if self._trial else inf

    def _before_teardown(self) -> None:
        if self.error:
            self.move(SECONDS_TO_TEAR_DOWN)

    def _on_deadline(self, _number: int, frame: FrameType | None) -> None:
        """Interrupt a late trial, but not in the middle of a message. The parent will signal again."""
        if monotonic() >= self._not_before and not self._parent.sending.locked():
            self._interrupt(frame)

    def _on_stop(self, _number: int, frame: FrameType | None) -> None:
        """End the trial with an error, which the parent ignores if it has sent the signal itself."""
        if not self.is_stopping:
            self.is_stopping = True
            if self._trial and not self.error:
                self.error = CaseError(
                    "crash", "its process was sent SIGTERM", detail=_where(self._trial, frame)
                )
            self._interrupt(frame)

    def _interrupt(self, frame: FrameType | None) -> None:
        if trial := self._trial:
            self.error = self.error or timed_out(trial.job.entry.timeout, _where(trial, frame))
            trial.channel.ended = True  # so nothing more is paid for, even if the agent goes on
            raise Interrupted


def _where(trial: Trial, frame: FrameType | None) -> str:
    """Say where the user's code stands, and what its child processes last printed."""
    place = next(filter(None, map(format_frames, _stacks(trial, frame))), "")
    return "\n".join(filter(None, [place, *(read() for read in trial.context.child_output)]))


def _stacks(trial: Trial, frame: FrameType | None) -> Iterator[traceback.StackSummary]:
    yield traceback.extract_stack(frame)
    yield from map(traceback.extract_stack, sys._current_frames().values())
    if task := trial.context.loop.task:
        for each in [task, *sys.modules["asyncio"].all_tasks(task.get_loop())]:
            yield traceback.StackSummary.extract(_awaiting(each.get_coro()))


def _awaiting(coroutine: Any) -> Iterator[tuple[FrameType, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = coroutine.cr_await
