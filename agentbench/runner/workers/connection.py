"""The pipes between the parent and a process. A message is a pickled tuple that starts with its kind.

To a template: `settings` and `work`, and `load`, `load_again`, `inspect`, `preload`, `fork` and `reap`,
which get a `reply`.
To a worker: `jobs`, `recall`, and `answer` to what it asked.
From a worker: `ready`, `done`, `returned`, `deadline`, `limits`, `send`, `cancel`, `secrets` and `ending`.
From either, as it ends: `refusal` and `output`.
"""

import io
import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from threading import Lock
from time import sleep
from typing import Any

Message = tuple[Any, ...]


class _PausingReader(io.FileIO):
    pause = 0.0  # seconds to wait before each read from the pipe

    def readinto(self, buffer: Any) -> int:
        if self.pause:
            sleep(self.pause)
        return super().readinto(buffer)


class Connection:
    """Sends and receives messages over two pipes, which it owns.

    Any thread may send, and one at a time may read.
    """

    def __init__(self, reading: int, writing: int) -> None:
        self.pipe = _PausingReader(reading)
        self._reader, self._writer = io.BufferedReader(self.pipe, 2**16), os.fdopen(writing, "wb")
        self.descriptors = reading, writing
        self.sending = Lock()

    def send(self, *message: object) -> None:
        """Send a message. If the other side has gone, the reader learns of that."""
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with self.sending, suppress(OSError, ValueError):
            self._writer.write(data)
            self._writer.flush()

    def __iter__(self) -> Iterator[Message]:
        """Yield the messages until the other side stops writing, which it may do in the middle of one."""
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(self._reader)

    def stop_writing(self) -> None:
        with self.sending, suppress(OSError):
            self._writer.close()

    def stop_reading(self) -> None:
        self._reader.close()

    def disconnect(self) -> None:
        """Let go of the pipes in a forked child, which must neither use them nor keep them open."""
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in self.descriptors:
            os.dup2(nowhere, descriptor, inheritable=False)
        os.close(nowhere)
