"""Keeps spans in a temporary file until all are read, since they may come in any order."""

import pickle
import sqlite3
from collections.abc import Iterator
from hashlib import blake2b
from itertools import groupby
from math import inf

from agentbench.errors import Position
from agentbench.logs.history import step_of
from agentbench.logs.shapes import MALFORMED
from agentbench.logs.traces.conventions import read_content
from agentbench.logs.traces.spans import Span
from agentbench.wire.parts import Json


class SpanStore:
    """Takes spans in any order, and gives them back grouped into conversations."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # SQLite removes this file itself, even after a crash.
        self._db.execute("CREATE TABLE spans (trace, id, start, end, source, asked, answered, place, span)")
        self._db.execute("CREATE TABLE records (owner, time, event)")
        self._joined: dict[str, str] = {}  # A trace leads to its session, or to the trace that it continues.
        self._starts: dict[str, float] = {}

    def close(self) -> None:
        self._db.close()

    def add(self, span: Span, place: Position) -> None:
        trace = f"trace {span.trace!a}"
        if span.event:
            record = (trace + ascii(span.parent), span.start, pickle.dumps(span.event))
            self._db.execute("INSERT INTO records VALUES (?, ?, ?)", record)
            # Its trace is reported even if that has no span.
            span = Span(span.trace, "a log record", start=span.start)
        # The earliest span has the trace's session, since a sub-agent may have one of its own.
        if span.session and span.start < self._starts.get(trace, inf):
            self._starts[trace], self._joined[trace] = span.start, f"session {span.session!a}"
        about = trace, ascii(span.id), span.start, span.end, ascii(span.source or span.name)
        row = (*about, *_history_keys(span), pickle.dumps(place), pickle.dumps(span))
        self._db.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def conversations(self) -> Iterator[tuple[list[Span], Position]]:
        """Yield the spans of each conversation, with the place of its first."""
        self._add_records()
        self._join_traces()
        self._db.create_function("conversation", 1, self._conversation_of)
        query = """SELECT conversation(trace) AS owner, place, span FROM spans
            ORDER BY min(rowid) OVER (PARTITION BY conversation(trace)), rowid"""
        for _, group in groupby(self._db.execute(query), lambda row: row[0]):
            rows = list(group)
            yield [pickle.loads(row[2]) for row in rows], pickle.loads(rows[0][1])

    def _add_records(self) -> None:
        """Give each request the content that log records hold. A repeated record counts once."""
        query = """SELECT spans.rowid, span, event FROM records JOIN spans ON owner = trace || id
            GROUP BY spans.rowid, time, event ORDER BY spans.rowid, time, min(records.rowid)"""
        for (row, kept), group in groupby(self._db.execute(query), lambda each: each[:2]):
            if (span := pickle.loads(kept)).kind == "model":
                try:
                    read_content(span, {}, [pickle.loads(each[2]) for each in group])
                    changed = (*_history_keys(span), pickle.dumps(span), row)
                except MALFORMED:  # The request stays without content, which is reported.
                    continue
                self._db.execute("UPDATE spans SET asked=?, answered=?, span=? WHERE rowid=?", changed)

    def _conversation_of(self, trace: str) -> str:
        while trace in self._joined:
            trace = self._joined[trace]
        return trace

    def _join_traces(self) -> None:
        """Join a trace without a session to the one whose request it continues, or records a second time.

        An SDK that is instrumented on its own starts a new trace for each request.
        """
        ends: dict[bytes, list[tuple[str, float, str]]] = {}
        query = """SELECT trace, start, end, source, asked, answered FROM spans
            WHERE answered NOT NULL ORDER BY start"""
        for trace, start, end, source, asked, answered in self._db.execute(query):
            twins = [each for each in ends.get(answered, ())[-20:] if each[1] > start and each[2] != source]
            if twins:
                self._join(trace, twins[-1][0])
                continue
            if earlier := ends.get(asked):
                own = self._conversation_of(trace)
                recent = range(len(earlier) - 1, max(len(earlier) - 21, -1), -1)
                index = next((i for i in recent if self._conversation_of(earlier[i][0]) == own), -1)
                self._join(trace, earlier.pop(index)[0])
                if not earlier:
                    del ends[asked]
            ends.setdefault(answered, []).append((trace, end, source))

    def _join(self, trace: str, earlier: str) -> None:
        own, other = self._conversation_of(trace), self._conversation_of(earlier)
        if own != other and own.startswith("trace"):
            self._joined[own] = other


def _history_keys(span: Span) -> tuple[bytes | None, bytes | None]:
    """Digest the conversation up to the reply before this request, and up to the request's own reply."""
    if not (span.request and span.response):
        return None, None
    chat = span.request.messages.chat
    replies = [index for index, said in enumerate(chat) if said["role"] == "assistant"]
    asked = _digest(chat[: replies[-1] + 1]) if replies else None
    return asked, _digest(chat + span.response.chat)


def _digest(messages: list[Json]) -> bytes:
    """Digest what the user and the model said, without what instrumentations write differently."""
    step = step_of([said for said in messages if said["role"] in ("user", "assistant")])
    said = "".join(step.text.split()), [(call.id, call.name) for call in step.calls]
    return blake2b(ascii(said).encode(), digest_size=12).digest()
