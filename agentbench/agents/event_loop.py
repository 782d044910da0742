"""Where a case's code runs: what is synchronous on the case's own thread, the rest on a shared loop.

A thread of its own keeps a blocking tool from holding up other cases, and suits objects that are bound to
their thread, as SQLite's are. One loop for all suits objects that are bound to a loop, as clients are.
A case without asynchronous code never starts a loop, which is most of why offline runs are fast.
"""

import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from inspect import isawaitable
from queue import SimpleQueue
from threading import Event, Lock, Thread, get_ident
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task
    from concurrent.futures import Future

T = TypeVar("T")
Work = Callable[[], Any]

# While a case's thread waits for the loop, it takes synchronous work from here. The lock says it is busy.
_inbox: ContextVar[tuple["SimpleQueue[Work | None]", Lock] | None] = ContextVar("inbox", default=None)


class EventLoop:
    """An event loop on a thread of its own, started on first use."""

    def __init__(self) -> None:
        self.thread = Thread(target=self._serve, name="agentbench-loop", daemon=True)
        self._loop: AbstractEventLoop | None = None
        self._lock = Lock()
        self._closed = False

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> "Future[T]":
        import asyncio

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                Context().run(self.thread.start)  # the thread belongs to no case
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def is_blocked(self, patience: float = 0.25) -> bool:
        if self._loop is None:
            return False
        answered = Event()
        self._loop.call_soon_threadsafe(answered.set)
        return not answered.wait(patience)

    def running_task(self) -> "Task[Any] | None":
        import asyncio

        return asyncio.current_task(self._loop)

    def close(self, patience: float = 1.0) -> None:
        if self._loop and not self._closed:
            self._closed = True
            self._loop.call_soon_threadsafe(self._loop.stop)
            self.thread.join(patience)

    def _serve(self) -> None:
        import asyncio

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:  # type: ignore[arg-type, return-value]
            while not self._closed:
                with suppress(SystemExit, KeyboardInterrupt):  # one case's task must not end the others
                    runner.get_loop().run_forever()


class Lane:
    """One case's way onto the loop and back."""

    def __init__(self, loop: EventLoop) -> None:
        self.loop = loop
        self.task: Task[Any] | None = None
        self.threads: set[int] = set()  # those that run its synchronous code just now
        self._waiting: Future[Any] | None = None

    @property
    def is_waiting(self) -> bool:
        return self._waiting is not None

    def run(self, awaitable: Awaitable[T]) -> T:
        """Runs it on the loop. Meanwhile this thread serves `run_sync`."""
        inbox: SimpleQueue[Work | None] = SimpleQueue()

        async def on_loop() -> tuple[Any, BaseException | None]:
            import asyncio

            self.task = asyncio.current_task()
            _inbox.set((inbox, Lock()))
            try:
                return await awaitable, None
            except (SystemExit, KeyboardInterrupt) as error:
                return None, error

        self._waiting = future = self.loop.submit(on_loop())
        future.add_done_callback(lambda _: inbox.put(None))
        try:
            while work := inbox.get():
                work()
        finally:
            self._waiting = None
        return _unboxed(future.result())  # type: ignore[no-any-return]

    async def run_sync(self, work: Work) -> Any:
        """The kernel's way to run synchronous code."""
        if get_ident() != self.loop.thread.ident:
            result = work()
            return self.run(result) if isawaitable(result) and not _in_a_loop() else result
        from concurrent.futures import Future

        future: Future[tuple[Any, BaseException | None]] = Future()
        future.set_running_or_notify_cancel()
        context = copy_context()
        inbox, busy = _inbox.get() or (None, Lock())

        def job() -> None:
            self.threads.add(get_ident())
            box = _boxed(lambda: context.run(work))
            self.threads.discard(get_ident())
            if takes_it:
                busy.release()
            future.set_result(box)

        takes_it = self.is_waiting and busy.acquire(blocking=False)
        if inbox and takes_it:
            inbox.put(job)
        else:
            Thread(target=job, daemon=True).start()
        return _unboxed(await wait(future))

    def cancel(self) -> None:
        if waiting := self._waiting:
            waiting.cancel()


def drive(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that never suspends, without a loop."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    coroutine.close()
    raise RuntimeError("a coroutine waited for an event loop, and there is none")


async def wait(future: "Future[T]") -> T:
    """Waits as suits the caller: with its loop if it has one, else by blocking."""
    if _in_a_loop():
        return await sys.modules["asyncio"].wrap_future(future)  # type: ignore[no-any-return]
    return future.result()


def _in_a_loop() -> bool:
    events = sys.modules.get("asyncio.events")
    return bool(events and hasattr(events, "_get_running_loop") and events._get_running_loop())


def _boxed(work: Work) -> tuple[Any, BaseException | None]:
    """A future cannot carry every exception: SystemExit would end the loop."""
    try:
        return work(), None
    except BaseException as error:
        return None, error


def _unboxed(box: tuple[Any, BaseException | None]) -> Any:
    if box[1] is not None:
        raise box[1]
    return box[0]
