"""Runs on a Dask worker, where it unpacks the project and starts processes for it as the parent does.

So the offline guard never sees Dask's connections, a crash spares the Dask worker, and no module of one run
is there in the next.
"""

import io
import json
import pickle
import sys
import tarfile
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import distributed

from agentbench.errors import UsageError
from agentbench.runner.dask.project_bundle import ProjectBundle
from agentbench.runner.workers.connection import Message
from agentbench.runner.workers.launcher import Launcher
from agentbench.runner.workers.process import SECONDS_TO_TEAR_DOWN, Exit, Process

_dask: Any = distributed  # most of which has no annotations
_News = tuple[int, Message | Exit]  # with the number of the worker that it is from


def relay(down_name: str, up_name: str) -> None:
    """Read the bundle and then orders from the queue `down`, and put what the workers say into `up`."""
    _dask.secede()
    host, client = _dask.get_worker(), _dask.get_client()
    task = host.state.tasks[host.get_current_task()]
    down, up = (_dask.Queue(name, client) for name in (down_name, up_name))
    with closing(down), closing(up), TemporaryDirectory(dir=host.local_directory) as folder:
        bundle: ProjectBundle = pickle.loads(down.get(timeout=60))
        with closing(_Machine(bundle, Path(folder).resolve())) as machine:
            forwarder = Thread(target=_send_news, args=(machine.news, up), daemon=True)
            forwarder.start()
            while task.state != "cancelled":  # as it is when the client dies
                with suppress(TimeoutError):
                    if (order := pickle.loads(down.get(timeout=0.5))) is None:
                        break
                    machine.carry_out(*order)
        machine.news.put(None)
        forwarder.join(SECONDS_TO_TEAR_DOWN)


class _Machine:
    """Holds the unpacked project and its workers. What they say is put into `news`."""

    def __init__(self, bundle: ProjectBundle, copy: Path) -> None:
        self.news: SimpleQueue[_News | None] = SimpleQueue()
        self._copy, self._workers = copy, dict[int, Process]()
        with tarfile.open(fileobj=io.BytesIO(bundle.archive)) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(copy)
        (folder := copy / bundle.folder).mkdir(parents=True, exist_ok=True)
        path = [*(str(copy / entry) for entry in bundle.path), *sys.path]
        self._launcher = Launcher(bundle.settings, lambda printed: None, path=path, folder=folder)
        self._refusal: UsageError | None = None
        self._is_closing = False
        try:
            self._launcher.load_again(bundle.settings.files)
        except UsageError as error:
            self._refusal = error

    def carry_out(self, number: int, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        """Call a method of the launcher, or of the worker with this number."""
        if method == "start":
            self._start(number, partial(self._on_news, number))
        elif method == "preload" and not self._refusal:
            self._launcher.preload(*args)
        elif worker := self._workers.get(number):
            getattr(worker, method)(*args, **options)

    def close(self) -> None:
        """Stop the workers. Their cases get no result, so the client counts them as lost."""
        self._is_closing, workers = True, list(self._workers.values())
        for worker in workers:
            worker.stop(is_busy=True)
        for worker in workers:
            worker.ended.wait(SECONDS_TO_TEAR_DOWN)
            worker.kill()
        self._launcher.close()

    def _start(self, number: int, listener: Callable[[Message | Exit], None]) -> None:
        if self._refusal:
            listener(("refusal", self._refusal))
            listener(Exit("it refused"))
        else:
            self._workers[number] = self._launcher.start(listener)

    def _on_news(self, number: int, news: Message | Exit) -> None:
        if self._is_closing:
            return
        if isinstance(news, Exit):
            self._workers.pop(number, None)
        elif news[0] == "done":  # without the copy's folder, a path is the client's
            prefix = json.dumps(str(self._copy))[1:-1]
            news[1].result = json.loads(json.dumps(news[1].result).replace(prefix, ""))
        self.news.put((number, news))


def _send_news(news: SimpleQueue[_News | None], up: Any) -> None:
    with suppress(Exception):  # the cluster has gone
        while first := news.get():
            batch: list[_News | None] = [first]
            with suppress(Empty):
                while batch[-1]:
                    batch.append(news.get_nowait())
            up.put(pickle.dumps(list(filter(None, batch))))
            if batch[-1] is None:
                return
