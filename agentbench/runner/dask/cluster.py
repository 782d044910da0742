"""Starts workers on a Dask cluster. Each Dask worker runs one long task, which queues lead to."""

import logging
import pickle
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from queue import SimpleQueue
from threading import Event, Thread, Timer
from time import monotonic
from typing import Any
from uuid import uuid4

import distributed

from agentbench.errors import UsageError
from agentbench.refs import describe
from agentbench.runner.dask.project_bundle import ProjectBundle
from agentbench.runner.dask.relay import relay
from agentbench.runner.workers.forking import ImportEffects, Libraries
from agentbench.runner.workers.process import Exit, Listener

SECONDS_TO_CONNECT, SECONDS_WITHOUT_WORKERS, _SECONDS_TO_ANSWER = 10, 60, 3

_dask: Any = distributed  # most of which has no annotations


class Cluster:
    is_remote = True

    def __init__(
        self, address: str, bundle: ProjectBundle, effects: ImportEffects, note: Callable[[str], None]
    ) -> None:
        self.effects, self._bundle, self._note = effects, bundle, note
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)  # we say what went wrong
        try:
            self._client = _dask.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
            self._addresses, self._up = sorted(self._client.nthreads()), _dask.Queue(client=self._client)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            hint = "Start one with `dask scheduler`, and give the address that it prints."
            raise UsageError(f"no Dask scheduler answers at {address}: {error}", hint=hint) from None
        self._outboxes: dict[str, SimpleQueue[object]] = {}  # of each Dask worker that has our task
        self._links: dict[int, _RemoteWorker] = {}
        self._numbers = count(1)
        self._empty_since: float | None = None
        self._failure: Exception | None = None
        self._closed = Event()
        self._in_the_background(self._listen)
        self._in_the_background(self._watch_membership)

    def machines(self) -> int:
        """Count the Dask workers. Raises UsageError if the scheduler has gone, or has long had none."""
        if self._failure:
            raise UsageError(f"the Dask scheduler was lost: {describe(self._failure)}")
        if self._addresses:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = monotonic()
            self._note("Waiting for a Dask worker.")
        elif monotonic() - self._empty_since > SECONDS_WITHOUT_WORKERS:
            raise UsageError("the Dask cluster has no worker", hint="Start one with `dask worker ADDRESS`.")
        return len(self._addresses)

    def start(self, listener: Listener) -> "_RemoteWorker":
        """Start a worker on the Dask worker that has the fewest."""
        load = Counter(link.address for link in list(self._links.values()))
        address = min(self._addresses or [""], key=load.__getitem__)
        if (outbox := self._outboxes.get(address)) is None:
            outbox = self._outboxes[address] = SimpleQueue()
            self._in_the_background(lambda: self._send_orders(address, outbox))
        number = next(self._numbers)
        link = self._links[number] = _RemoteWorker(number, address, outbox, listener, self._lose)
        link.order("start")
        return link

    def preload(self, libraries: Libraries) -> None:
        for outbox in list(self._outboxes.values()):
            outbox.put((0, "preload", (libraries,), {}))

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):
            self._up.put(None, timeout=1)
            self._up.close()
        with suppress(Exception):
            self._client.close(timeout=2)  # which cancels the tasks

    def _send_orders(self, address: str, outbox: SimpleQueue[object]) -> None:
        """Start our task on a Dask worker, and send it the project and then each order."""
        name = f"agentbench-{uuid4().hex}"
        down = _dask.Queue(name, self._client)
        task = self._client.submit(relay, name, self._up.name, key=name, workers=[address])
        task.add_done_callback(
            lambda _: self._drop(address, _failure(task)) if task.status == "error" else None
        )
        down.put(pickle.dumps(self._bundle))
        while order := outbox.get():
            down.put(pickle.dumps(order))
        task.cancel()
        down.close()

    def _listen(self) -> None:
        while batch := self._up.get():
            for number, news in pickle.loads(batch):
                link = self._links.pop(number, None) if isinstance(news, Exit) else self._links.get(number)
                if link:
                    link.listener(news)

    def _watch_membership(self) -> None:
        while not self._closed.wait(0.5):
            self._addresses = sorted(self._client.nthreads())
            for address in self._outboxes.keys() - self._addresses:
                self._drop(address, "its Dask worker left")

    def _drop(self, address: str, why: str) -> None:
        if outbox := self._outboxes.pop(address, None):
            outbox.put(None)
        for link in list(self._links.values()):
            if link.address == address:
                self._lose(link.number, why)

    def _lose(self, number: int, why: str) -> None:
        if link := self._links.pop(number, None):
            link.listener(Exit(why, is_lost=True))

    def _in_the_background(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._failure = error
                for number in list(self._links):
                    self._lose(number, "the scheduler was lost")

        Thread(target=guarded, daemon=True).start()


@dataclass(slots=True)
class _RemoteWorker:
    """Passes each call on to the `Process` on the Dask worker."""

    number: int
    address: str
    outbox: SimpleQueue[object]
    listener: Listener
    lose: Callable[[int, str], None]

    def order(self, method: str, *args: object, **options: object) -> None:
        self.outbox.put((self.number, method, args, options))

    def send(self, *message: object) -> None:
        self.order("send", *message)

    def interrupt(self) -> None:
        self.order("interrupt")

    def stop(self, *, is_busy: bool) -> None:
        self.order("stop", is_busy=is_busy)

    def kill(self, *, with_stacks: bool = False) -> None:
        self.order("kill", with_stacks=with_stacks)
        unheard = Timer(_SECONDS_TO_ANSWER, self.lose, [self.number, "its Dask worker does not answer"])
        unheard.daemon = True
        unheard.start()


def _failure(task: Any) -> str:
    return f"{describe(task.exception())}; is agentbench installed on the scheduler and its workers?"
