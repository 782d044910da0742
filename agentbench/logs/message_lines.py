"""Groups the lines of logs that have one message on each line into conversations."""

import pickle
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, pairwise
from typing import Any

from agentbench.errors import UsageError
from agentbench.json_source import JsonSource
from agentbench.logs.conversations import session_of
from agentbench.logs.traces.spans import seconds
from agentbench.values import is_number
from agentbench.wire.parts import Json, first

_TIME_KEYS = ("timestamp", "@timestamp", "time", "ts", "created_at", "createdAt", "created")
# These fields belong to a message or a turn, so they do not tell conversations apart.
_OF_A_MESSAGE = re.compile(
    r"role|type|content|text|model|status|level|(turn|step|round).*|.*(time|stamp|date|tokens)|ts|created.*",
    re.I,
)
_NAMES_AN_OWNER = re.compile("user|customer|client|account|session|conv|thread|chat", re.I)
_HINT = "Give each line its conversation's id as `session_id`."


class MessageLines:
    """Keeps lines in a temporary file until all are read, since a session may go on in another file."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # SQLite removes this file itself, even after a crash.
        self._db.execute("CREATE TABLE lines (owner, line)")
        self._files_with_ids: set[str] = set()

    def close(self) -> None:
        self._db.close()

    def add(self, line: JsonSource) -> None:
        if session := session_of(line.data):
            self._files_with_ids.add(line.start.file)
        owner = f"session {session!a}" if session else f"file {line.start.file!a}"
        self._db.execute("INSERT INTO lines VALUES (?, ?)", (owner, pickle.dumps(line)))

    def conversations(self) -> Iterator[list[JsonSource] | UsageError]:
        """Yield the lines of each session. A file without ids is one, unless something speaks against it."""
        query = "SELECT owner, line FROM lines ORDER BY min(rowid) OVER (PARTITION BY owner), rowid"
        for _, rows in groupby(self._db.execute(query), lambda row: row[0]):
            lines = [pickle.loads(row[1]) for row in rows]
            if session_of(lines[0].data):
                yield from map(_in_order, _uses_of_id(lines))
            elif lines[0].start.file in self._files_with_ids:
                yield lines[0].error(
                    "this message has no session's id, though others in its file do", hint=_HINT
                )
            elif sign := _sign_of_several([line.data for line in lines]):
                yield lines[0].error(f"this file may hold several conversations, since {sign}", hint=_HINT)
            else:
                yield lines


def _uses_of_id(lines: list[JsonSource]) -> list[list[JsonSource]]:
    """Split a session's lines where its system message comes again, in another file or for another user.

    Ids may be counted anew in each file. Some applications log that message in each turn, which starts none.
    """
    starts = _beginnings([line.data for line in lines])
    owners = {(lines[at].start.file, str(first(lines[at].data, "user_id", "userId"))) for at in starts}
    cuts = starts[1:] if len(owners) == len(starts) else []
    return [lines[start:end] for start, end in pairwise([0, *cuts, len(lines)])]


def _beginnings(messages: list[Json]) -> list[int]:
    """List the places of the system message with which the messages begin."""
    opening = "system", messages[0].get("content")
    return [at for at, each in enumerate(messages) if (each.get("role"), each.get("content")) == opening]


def _in_order(lines: list[JsonSource]) -> list[JsonSource]:
    """Sort the lines of several files by their times, if all have one."""
    if lines[0].start.file != lines[-1].start.file:
        with suppress(TypeError, ValueError):
            return sorted(lines, key=lambda line: _time_of(line.data))
    return lines


def _time_of(message: Json) -> Any:
    if (time := first(message, *_TIME_KEYS)) is None:
        raise ValueError("this message has no time")
    return time if is_number(time) else seconds(time)


def _sign_of_several(messages: list[Json]) -> str | None:
    """Look for a field that may be a conversation's id under an unknown name, or for a second beginning."""
    of_users: dict[str, set[str | int]] = defaultdict(set)
    of_others: dict[str, set[str | int]] = defaultdict(set)
    for message in messages:
        is_users = first(message, "role", "type") in ("user", "human")
        for key, value in _fields(message):
            (of_users if is_users else of_others)[key].add(value)
    for key, values in of_users.items():
        if len(values) > 1 and (values & of_others[key] or _NAMES_AN_OWNER.search(key)):
            return f"its messages differ in `{key}`"
    if len(_beginnings(messages)) > 1:
        return "its system message comes again"
    return None


def _fields(record: Json, prefix: str = "") -> Iterator[tuple[str, str | int]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 3:
            yield from _fields(value, f"{prefix}{key}.")
        elif type(value) in (str, int) and not _OF_A_MESSAGE.fullmatch(key):
            yield prefix + key, value
