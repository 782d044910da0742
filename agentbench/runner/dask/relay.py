"""The task on a Dask worker. It runs the cases in a process of their own, in a copy of the project.

So the offline guard never sees Dask's connections, a crash spares the Dask worker, and no module of one run
is there in the next.
"""

import io
import json
import sys
import tarfile
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from distributed import Queue, get_client, get_worker, secede

from agentbench.runner.workers.process import Process

DISMISS, KILL, _DONE = "dismiss", "kill", "done"


def relay(down_name: str, up_name: str, folder: str, path: list[str]) -> None:
    """From `down` come the archive, then lines and orders. To `up` goes what is heard, with `down_name`."""
    secede()  # type: ignore[no-untyped-call]
    worker, client = get_worker(), get_client()
    task = worker.state.tasks[worker.get_current_task()]
    down, up = (Queue(name, client) for name in (down_name, up_name))  # type: ignore[no-untyped-call]
    with closing(down), closing(up), TemporaryDirectory(dir=worker.local_directory) as home:
        mirror = Path(home).resolve()
        _unpack(down.get(timeout=60), mirror)  # type: ignore[no-untyped-call]
        (mirror / folder).mkdir(parents=True, exist_ok=True)
        heard: SimpleQueue[bytes | str] = SimpleQueue()
        process = Process([*(str(mirror / entry) for entry in path), *sys.path], mirror / folder, heard.put)
        try:
            Thread(target=_pass_down, args=(down, process), daemon=True).start()
            _pass_up(heard, up, down_name, json.dumps(str(mirror))[1:-1].encode(), task, process)
        finally:
            process.kill()
            down.put(_DONE)  # type: ignore[no-untyped-call]


def _unpack(archive: bytes, mirror: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(mirror)


def _pass_down(down: Any, process: Process) -> None:
    with suppress(Exception):  # the cluster has gone
        while (news := down.get()) != _DONE:
            if isinstance(news, str):
                process.dismiss() if news == DISMISS else process.kill()
            else:
                process.send(news)


def _pass_up(
    heard: SimpleQueue[bytes | str], up: Any, name: str, mirror: bytes, task: Any, process: Process
) -> None:
    """Without the mirror's folder, a path is the client's."""
    is_wanted = True
    while True:
        if is_wanted and task.state == "cancelled":  # as it is when the client dies
            is_wanted = False
            process.dismiss()
        batch = []
        with suppress(Empty):
            batch.append(heard.get(timeout=0.25))
            while True:
                batch.append(heard.get_nowait())
        if batch and is_wanted:
            up.put([name, [news if isinstance(news, str) else news.replace(mirror, b"") for news in batch]])
        if batch and isinstance(batch[-1], str):
            return
