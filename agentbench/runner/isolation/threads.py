"""Finds the threads that may still be working for a case that has ended."""

import sys
import threading
from types import FrameType

from agentbench import refs

# Where a pool's thread waits for work, by the end of its file's name and its function.
_WAITING = (("queue.py", "get"), ("futures/thread.py", "_worker"), ("connection.py", "wait"))
_IDLE_NAMES = ("agentbench", "CrewAIEventsLoop")  # CrewAI's adapter waits for its events as a case ends


def busy_threads() -> dict[int, tuple[object, ...]]:
    """Return, for each thread of the user's that is not waiting for work, where it is in the user's code."""
    others = [t for t in threading.enumerate()[1:] if not t.name.startswith(_IDLE_NAMES)]
    frames = sys._current_frames() if others else {}
    stacks = {ident: _stack(frames[ident]) for t in others if (ident := t.ident) and ident in frames}
    return {
        ident: tuple((f.f_code, f.f_lineno) for f in stack if refs.is_users(f.f_code.co_filename))
        for ident, stack in stacks.items()
        if not _is_waiting(stack)
    }


def _stack(frame: FrameType | None) -> list[FrameType]:
    stack = []
    while frame:
        stack.append(frame)
        frame = frame.f_back
    return stack


def _has_job(frame: FrameType) -> bool:
    """Tell whether a pool's thread has a job, for which it may not have woken up yet.

    The job may then be neither in the queue nor in its frame. Only the pool's count of idle threads shows it.
    """
    variables = frame.f_locals
    pool = variables["executor_reference"]() if "executor_reference" in variables else None
    all_idle = pool is None or pool._idle_semaphore._value >= len(pool._threads)
    return not all_idle or bool(variables.get("work_item")) or not variables["work_queue"].empty()


def _is_waiting(stack: list[FrameType]) -> bool:
    if stack[0].f_code.co_name == "_worker" and "work_queue" in stack[0].f_locals and _has_job(stack[0]):
        return False
    places = ((frame.f_code.co_filename.replace("\\", "/"), frame.f_code.co_name) for frame in stack)
    file, function = next(
        (p for p in places if not p[0].endswith(("/threading.py", "/selectors.py"))), ("", "")
    )
    return any(file.endswith(end) and function == name for end, name in _WAITING)
