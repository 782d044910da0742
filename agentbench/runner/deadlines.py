"""Ending a trial that will not end by itself."""

import atexit
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from contextvars import Context
from threading import Thread
from time import monotonic
from types import FrameType
from typing import Any, NoReturn

from agentbench.errors import CaseError
from agentbench.refs import format_frames
from agentbench.runner.trials.trial import Trial
from agentbench.runner.trials.user_errors import Abandoned

_SECONDS_TO_UNWIND = 0.2
_SECONDS_TO_TEAR_DOWN = 5.0


def error_of(trial: Trial, thread: Thread) -> CaseError:
    """Says where the user's code stood."""
    places = (format_frames(stack) for stack in _stacks(trial, thread))
    detail = [next(filter(None, places), ""), *(words() for words in trial.context.last_words)]
    return CaseError(
        "timeout",
        f"the case timed out: it was still running after {trial.timeout:g} s",
        detail="\n".join(filter(None, detail)),
        hint="If it needs longer, raise `timeout` or `--timeout`.",
    )


def wind_up(stuck: Sequence[tuple[Trial, Thread, Context]]) -> None:
    """Stops what can be stopped, and tears each case down even if its own thread never wakes."""
    for trial, thread, _ in stuck:
        lane = trial.context.lane
        trial.channel.ended = True
        for ident in lane.threads - {thread.ident} if lane.is_waiting else ():
            _interrupt(ident)
        if not lane.is_waiting or thread.ident in lane.threads:
            _interrupt(thread.ident)
        lane.cancel()
    _join([thread for _, thread, _ in stuck], _SECONDS_TO_UNWIND)
    helpers = [
        Thread(target=context.copy().run, args=(_close, trial), daemon=True) for trial, _, context in stuck
    ]
    for helper in helpers:
        helper.start()
    _join([*helpers, *(thread for trial, thread, _ in stuck if trial.is_tearing_down)], _SECONDS_TO_TEAR_DOWN)


def exit_now(code: int) -> NoReturn:
    """Python would wait at exit for a thread of the user's that a deadline or Ctrl-C has given up on."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def _close(trial: Trial) -> None:
    with suppress(BaseException):  # the case is an error already
        trial.context.exits.__exit__(Abandoned, Abandoned(), None)


def _join(threads: Sequence[Thread], seconds: float) -> None:
    end = monotonic() + seconds
    for thread in threads:
        thread.join(max(end - monotonic(), 0))


def _interrupt(ident: int | None) -> None:
    """Ends a busy loop, which would slow all other cases. A blocking call ends only when it returns."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident or 0), ctypes.py_object(Abandoned))


def _stacks(trial: Trial, thread: Thread) -> Iterator[traceback.StackSummary]:
    lane, frames = trial.context.lane, sys._current_frames()
    on_loop = [lane.loop.thread.ident] if lane.task and lane.loop.running_task() is lane.task else []
    for ident in [*lane.threads, thread.ident, *on_loop]:
        if frame := frames.get(ident or 0):
            yield traceback.extract_stack(frame)
    if lane.task:
        yield traceback.StackSummary.extract(_awaiting(lane.task.get_coro()))


def _awaiting(coroutine: Any) -> Iterator[tuple[FrameType, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = coroutine.cr_await
