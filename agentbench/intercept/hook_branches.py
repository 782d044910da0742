"""Notes which thread or task starts which, and who waits, so that the fake model can notice a race.

These hooks only compare the branches of one case, and run only when a thread or task starts or is awaited.
"""

import sys
import threading
import traceback
from types import ModuleType
from typing import Any

from agentbench.channels.branches import Branch, branches, current_branch
from agentbench.intercept.patching import Function, wrap

_IN_A_CALLBACK = ("add_done_callback", "_invoke_callbacks")


def install_threading(module: ModuleType) -> None:
    wrap(module.Thread, "start", _start_thread)
    wrap(module.Thread, "join", _wait)


def install_queue(queue: ModuleType) -> None:
    wrap(queue.Queue, "get", _wait)


def install_futures(futures: ModuleType) -> None:
    wrap(futures, "wait", _wait)
    wrap(futures.Future, "result", _wait_for_job)
    wrap(futures.Future, "exception", _wait_for_job)


def install_pool(thread: ModuleType) -> None:
    wrap(thread.ThreadPoolExecutor, "submit", _submit)


def install_asyncio(asyncio: ModuleType) -> None:
    wrap(asyncio.BaseEventLoop, "create_task", create_task)


def create_task(create: Function, /, *args: Any, **options: Any) -> Any:
    branch = Branch(current_branch())
    branches[task := create(*args, **options)] = branch
    return task


def _start_thread(start: Function, thread: threading.Thread) -> None:
    if not thread.name.startswith(("agentbench", "AnyIO")):  # These work for whoever asks.
        branches[thread] = Branch(current_branch(), is_thread=True)
    start(thread)


def _submit(submit: Function, pool: Any, function: Function, /, *args: Any, **options: Any) -> Any:
    """Make each job a branch, since it is chance which of the pool's threads runs it."""
    branch = Branch(current_branch(), is_thread=True)

    def job() -> Any:
        branches[threading.current_thread()] = branch
        return function(*args, **options)

    branches[future := submit(pool, job)] = branch
    return future


def _wait(wait: Function, /, *args: Any, **options: Any) -> Any:
    try:
        return wait(*args, **options)
    finally:
        current_branch().has_waited()


def _wait_for_job(wait: Function, future: Any, /, *args: Any, **options: Any) -> Any:
    """Count it as a wait of whoever submitted the job, unless a callback only looks at the outcome."""
    try:
        return wait(future, *args, **options)
    finally:
        if (job := branches.get(future)) and job.parent and job.parent.unawaited:
            callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
            if not any(name in _IN_A_CALLBACK for name in callers):
                job.parent.has_waited()
