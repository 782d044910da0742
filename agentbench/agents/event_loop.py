"""Runs a case's asynchronous code on the main thread.

All cases of a worker use one loop, since module-level clients and locks are bound to a loop. It runs only
while a case waits for it. A case without asynchronous code never starts it, which keeps offline runs fast.
"""

import sys
import time
import warnings
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from contextvars import copy_context
from inspect import isawaitable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task
    from concurrent.futures import Future

T = TypeVar("T")

_ROUNDS_TO_SETTLE = 100  # each of a chain of dropped generators takes a few to close


class CaseLoop:
    """A worker's event loop, which is made when a case first needs it."""

    def __init__(self) -> None:
        self.task: Task[Any] | None = None  # the one that the case waits for
        self._loop: AbstractEventLoop | None = None
        self._sync_calls: list[Callable[[], None]] = []

    def make_current(self) -> None:
        """Let `asyncio.get_event_loop()` find this loop, whatever an earlier case's `asyncio.run` left."""
        if "asyncio" in sys.modules:
            self._current()

    def run(self, awaitable: Awaitable[T]) -> T:
        """Run the loop until `awaitable` is done."""
        loop = self._current()

        async def until_done() -> T:
            try:
                return await awaitable
            finally:
                loop.stop()

        task = loop.create_task(until_done())
        self.task = task
        try:
            self._run_until_done(task)
        except BaseException:  # the deadline, or `sys.exit`
            task.cancel()
            self._run_until_done(task)
            if not task.cancelled():
                task.exception()  # or asyncio would log that nobody asked
            raise
        return task.result()

    async def run_sync(self, work: Callable[[], Any]) -> Any:
        """Run a kernel's synchronous tool.

        It runs on the main thread while the loop stands still, so it may use SQLite or `asyncio.run`. A call
        in a task of its own, such as one of several `concurrent_calls`, runs on a thread.
        """
        loop = _running_loop()
        if loop is None or loop is not self._loop:
            result = work()
            return self.run(result) if loop is None and isawaitable(result) else result
        import asyncio

        if asyncio.current_task() is not self.task:
            return await asyncio.to_thread(work)
        context, ended = copy_context(), loop.create_future()

        def call() -> None:
            try:
                ended.set_result((context.run(work), None))
            except BaseException as error:  # a future cannot carry every exception
                ended.set_result((None, error))

        self._sync_calls.append(call)
        loop.stop()
        result, error = await asyncio.shield(ended)
        if error is not None:
            raise error
        return result

    @property
    def started(self) -> "AbstractEventLoop | None":
        return self._loop if self._loop and not self._loop.is_closed() else None

    def pause(self, seconds: float) -> None:
        """Let other threads and this loop's tasks work."""
        if self.started:
            self.run(sleep(seconds))
        else:
            time.sleep(seconds)

    def has_work_left(self) -> bool:
        """Tell whether the case left a task or a timer, which would run during the next case."""
        if not (loop := self.started):
            return False
        import asyncio

        for _ in range(_ROUNDS_TO_SETTLE):
            if not (asyncio.all_tasks(loop) or getattr(loop, "_ready", None)):
                return any(not timer.cancelled() for timer in getattr(loop, "_scheduled", ()))
            loop.call_soon(loop.stop)
            loop.run_forever()
        return True

    def _run_until_done(self, task: "Task[Any]") -> None:
        while not task.done():
            task.get_loop().run_forever()
            while self._sync_calls:
                self._sync_calls.pop()()

    def _current(self) -> "AbstractEventLoop":
        import asyncio

        if self._loop is None:  # the project may have set one up on import
            with warnings.catch_warnings(action="ignore"), suppress(RuntimeError):
                self._loop = asyncio.get_event_loop()
        if self._loop is None or self._loop.is_closed() or self._loop.is_running():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        return self._loop


def drive(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends, without a loop."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    coroutine.close()
    raise RuntimeError("a coroutine waited for an event loop, and there is none")


async def wait(future: "Future[T]") -> T:
    """Wait for `future`: through the running loop if there is one, and otherwise by blocking."""
    if _running_loop():
        return await sys.modules["asyncio"].wrap_future(future)  # type: ignore[no-any-return]
    return future.result()


async def sleep(seconds: float) -> None:
    """Sleep through the running loop if there is one, and otherwise by blocking."""
    if _running_loop():
        await sys.modules["asyncio"].sleep(seconds)
    else:
        time.sleep(seconds)


def _running_loop() -> "AbstractEventLoop | None":
    asyncio = sys.modules.get("asyncio")
    return asyncio and asyncio._get_running_loop()  # type: ignore[return-value]
