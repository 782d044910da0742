"""Reads the state of those objects that keep it in native memory, or among caches of their own."""

import pickle
from collections.abc import Callable
from typing import Any
from zlib import crc32


def _pickled(value: object) -> int:
    return crc32(pickle.dumps(value))


def read_sqlite(connection: Any) -> object:
    schema = connection.cursor().execute("pragma schema_version").fetchall()
    return connection.total_changes, connection.in_transaction, repr([tuple(row) for row in schema])


def _cookies(jar: Any) -> object:
    return [(cookie.domain, cookie.path, cookie.name, cookie.value) for cookie in jar]


def _httpx_settings(client: Any) -> object:
    return _cookies(client.cookies.jar), client.headers.raw, client.auth, client.base_url, client.params


# By the package and the name of a class.
_READERS: dict[str, Callable[[Any], object]] = {
    "sqlite3.Connection": read_sqlite,
    "itertools.count": repr,
    "builtins.set": frozenset,
    "builtins.bytearray": bytes,
    "builtins.generator": lambda generator: generator.gi_frame and generator.gi_frame.f_lasti,
    "array.array": bytes,
    "random.Random": lambda generator: generator.getstate(),
    "_io.StringIO": lambda stream: (stream.getvalue(), stream.tell()),
    "_io.BytesIO": lambda stream: (stream.getvalue(), stream.tell()),
    "_io.FileIO": lambda file: file.closed or (file.mode == "rb" and file.tell()),
    "_thread.lock": lambda lock: lock.locked(),
    "threading.Event": lambda event: event.is_set(),
    "asyncio.Event": lambda event: event.is_set(),
    "concurrent.Future": lambda future: future.done(),
    "_ctypes._CData": bytes,
    # A database in memory lives in the pool's connection, which is opened on first use.
    "sqlalchemy.SingletonThreadPool": lambda pool: len(pool._all_conns),
    "sqlalchemy.StaticPool": lambda pool: "connection" in vars(pool),
    "http.CookieJar": _cookies,
    **dict.fromkeys(("httpx.BaseClient", "httpx2.BaseClient"), _httpx_settings),
    **dict.fromkeys(("threading.Semaphore", "asyncio.Semaphore"), lambda semaphore: semaphore._value),
    **dict.fromkeys(("numpy.ndarray", "numpy.Generator", "numpy.RandomState"), _pickled),
    **dict.fromkeys(("pandas.DataFrame", "pandas.Series"), _pickled),
}


def reader_of(kind: type) -> Callable[[Any], object] | None:
    names = (f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__)
    return next(filter(None, map(_READERS.get, names)), None)
