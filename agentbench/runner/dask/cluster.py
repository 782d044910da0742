"""A Dask cluster as a site for workers. Each is one long task, reached through Dask's queues."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Thread, Timer
from time import monotonic
from typing import Any
from uuid import uuid4

import distributed

from agentbench.errors import UsageError
from agentbench.refs import describe
from agentbench.runner.dask.project_bundle import ProjectBundle
from agentbench.runner.dask.relay import DISMISS, KILL, relay
from agentbench.runner.workers.process import Hear, Link, Lost

SECONDS_TO_CONNECT, SECONDS_WITHOUT_WORKERS = 10, 60

_dask: Any = distributed  # most of which has no annotations


class Cluster:
    is_remote = True

    def __init__(self, address: str, bundle: ProjectBundle, each: int, note: Callable[[str], None]) -> None:
        self.suites, self._bundle, self._each, self._note = bundle.suites, bundle, each, note
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)  # we say what went wrong
        try:
            self._client = _dask.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
            self._addresses, self._up = sorted(self._client.nthreads()), _dask.Queue(client=self._client)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            hint = "Start one with `dask scheduler`, and give the address that it prints."
            raise UsageError(f"no Dask scheduler answers at {address}: {error}", hint=hint) from None
        self._links: dict[str, _Task] = {}
        self._empty_since: float | None = None
        self._failure: Exception | None = None
        self._closed = Event()
        for work in (self._listen, self._take_roll):
            Thread(target=self._guarded, args=(work,), daemon=True).start()

    def seats(self) -> Sequence[str]:
        """Raises UsageError if the scheduler has gone, or has long had no worker."""
        if self._failure:
            raise UsageError(f"the Dask scheduler was lost: {describe(self._failure)}")
        if addresses := self._addresses:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = monotonic()
            self._note("Waiting for a Dask worker.")
        elif monotonic() - self._empty_since > SECONDS_WITHOUT_WORKERS:
            raise UsageError("the Dask cluster has no worker", hint="Start one with `dask worker ADDRESS`.")
        return [address + f" #{n + 1}" * bool(n) for n in range(self._each) for address in addresses]

    def start(self, seat: str, hear: Hear) -> Link:
        link = _Task(seat.partition(" ")[0], hear)
        self._links[link.name] = link
        Thread(target=self._guarded, args=(lambda: self._serve(link),), daemon=True).start()
        return link

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):
            self._up.put(None, timeout=1)
            self._up.close()
        with suppress(Exception):
            self._client.close(timeout=2)

    def _serve(self, link: "_Task") -> None:
        bundle, down = self._bundle, _dask.Queue(link.name, self._client)
        task = self._client.submit(
            relay,
            link.name,
            self._up.name,
            bundle.folder,
            bundle.path,
            key=link.name,
            workers=[link.address],
        )
        task.add_done_callback(lambda _: link.end(_failure(task)) if task.status == "error" else None)
        down.put(bundle.archive)
        while news := link.outbox.get():
            down.put(news)
        del self._links[link.name]
        task.cancel()
        down.close()

    def _listen(self) -> None:
        while message := self._up.get():
            name, batch = message
            if link := self._links.get(name):
                for news in batch:
                    link.end(news) if isinstance(news, str) else link.hear(news)

    def _take_roll(self) -> None:
        while not self._closed.wait(0.5):
            self._addresses = sorted(self._client.nthreads())
            for link in list(self._links.values()):
                if link.address not in self._addresses:
                    link.end(Lost("its Dask worker left"))

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._failure = error
            for link in list(self._links.values()):
                link.hear(Lost("the scheduler was lost"))


class _Task:
    def __init__(self, address: str, hear: Hear) -> None:
        self.name, self.address, self.hear = f"agentbench-{uuid4().hex}", address, hear
        self.outbox: SimpleQueue[bytes | str] = SimpleQueue()

    def send(self, line: bytes) -> None:
        self.outbox.put(line)

    def dismiss(self) -> None:
        self.outbox.put(DISMISS)

    def kill(self) -> None:
        self.outbox.put(KILL)
        unheard = Timer(2, self.end, [Lost("its Dask worker does not answer")])
        unheard.daemon = True
        unheard.start()

    def end(self, how: str) -> None:
        self.hear(how)
        self.outbox.put("")


def _failure(task: Any) -> Lost:
    return Lost(f"{describe(task.exception())}; is agentbench installed on the scheduler and its workers?")
