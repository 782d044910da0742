"""Finds the format of each value in a log file from its content, and reads it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentbench.errors import Position, UsageError
from agentbench.files import shown
from agentbench.json_source import JsonSource
from agentbench.logs.conversations import is_conversation, is_message, read_conversation, session_of
from agentbench.logs.files import EXCLUDE_HINT, values_in
from agentbench.logs.omissions import note_partial_content
from agentbench.logs.records import Log
from agentbench.logs.request_logs import without_continued
from agentbench.logs.shapes import MALFORMED, ShapeError
from agentbench.logs.traces import cassettes, langfuse, langsmith, opentelemetry
from agentbench.logs.traces.assembly import assemble, is_only_setup, lacks_a_parent
from agentbench.logs.traces.spans import Span
from agentbench.redaction.shapes import keys_in
from agentbench.wire.parts import Json

if TYPE_CHECKING:
    from agentbench.logs.message_lines import MessageLines
    from agentbench.logs.traces.store import SpanStore

SpanReader = Callable[[Json], Iterable[Span]]

# To add a format of traces, write a reader, and list it here with the keys by which it is known.
_SPAN_READERS: tuple[tuple[set[str], SpanReader], ...] = (
    ({"resourceSpans"}, opentelemetry.read_otlp),
    ({"resource_spans"}, opentelemetry.read_otlp),
    ({"resourceLogs"}, opentelemetry.read_otlp),
    ({"resource_logs"}, opentelemetry.read_otlp),
    ({"batches"}, opentelemetry.read_otlp),
    ({"traceID", "spans"}, opentelemetry.read_jaeger),
    ({"context", "start_time", "attributes"}, opentelemetry.read_printed),
    ({"observations"}, langfuse.read_trace),
    ({"traceId", "type", "startTime"}, langfuse.read_observation),
    ({"trace_id", "type", "start_time"}, langfuse.read_observation),
    ({"id", "run_type"}, langsmith.read_run),
    ({"interactions"}, cassettes.read_cassette),
)
_LIST_KEYS = ("data", "conversations", "runs", "traces", "spans")
_FORMATS_HINT = (
    "Give lists of messages, bare or under the key `messages`, a vcrpy cassette, or an export of traces.\n"
    + EXCLUDE_HINT
)


def read_logs(files: Iterable[Path]) -> Iterator[Log | UsageError]:
    """Yield each conversation, or the error of a line or a file. Single messages and traces come last."""
    with ExitStack() as exits:
        reader = _Reader(exits)
        yield from without_continued(log for file in files for log in reader.read_file(file))
        yield from reader.finish()


class _Reader:
    """Yields conversations as it reads files, and at the end those that may be spread over several."""

    def __init__(self, exits: ExitStack) -> None:
        self._exits = exits
        self._store: SpanStore | None = None
        self._lines: MessageLines | None = None
        self._damaged: set[str] = set()  # These files may have lost spans or messages.
        self._halves: dict[str, JsonSource] = {}  # LangSmith's client sends a run's start and its end apart.

    def read_file(self, file: Path) -> Iterator[Log | UsageError]:
        for value in values_in(file):
            if isinstance(value, UsageError):
                self._damaged.add(str(file))
                yield value
                continue
            for source in _unpacked(value):
                if is_message(source.data) and not _span_reader(source.data):
                    self._keep_line(source)
                elif found := self._read(source):
                    yield found

    def finish(self) -> Iterator[Log | UsageError]:
        for lines in self._lines.conversations() if self._lines else ():
            yield lines if isinstance(lines, UsageError) else _from_lines(lines, self._damaged)
        for half in self._halves.values():
            if error := self._keep_spans(half, langsmith.read_run):
                yield error
        for spans, start in self._store.conversations() if self._store else ():
            if is_only_setup(spans):
                continue
            try:
                log = assemble(spans, start)
                if start.file in self._damaged and lacks_a_parent(spans):
                    log.add_gap("a part of its trace cannot be read", "calls", "text", "stop", "usage")
                yield _finished(log)
            except MALFORMED as error:
                yield UsageError(f"this trace cannot be read: {_problem(error)}", position=start)

    def _read(self, source: JsonSource) -> Log | UsageError | None:
        data = source.data
        if isinstance(data, dict) and data.get("operation") in ("post", "patch") and "id" in data:
            if not (other := self._halves.pop(id := str(data["id"]), None)):
                self._halves[id] = source
                return None
            both = other.data | {key: value for key, value in data.items() if value is not None}
            source = JsonSource(both, other.start, "")
        if reader := _span_reader(source.data):
            return self._keep_spans(source, reader)
        try:
            return _finished(read_conversation(data, source.start))
        except ShapeError as error:
            return source.error(str(error), error.path, _FORMATS_HINT)
        except MALFORMED as error:
            return source.error(f"this conversation cannot be read: {_problem(error)}")

    def _keep_line(self, source: JsonSource) -> None:
        from agentbench.logs.message_lines import MessageLines

        self._lines = self._lines or self._exits.enter_context(closing(MessageLines()))
        # A part of a list would bring the text of the whole list along.
        self._lines.add(JsonSource(source.data, source.start, "") if source.path else source)

    def _keep_spans(self, source: JsonSource, read: SpanReader) -> UsageError | None:
        from agentbench.logs.traces.store import SpanStore

        self._store = self._store or self._exits.enter_context(closing(SpanStore()))
        try:
            # A batch of log records may hold nothing but the application's own.
            if not (spans := list(read(source.data))) and not source.data.get("resourceLogs"):
                return source.error("this export holds no span")
            for span in spans:
                span.trace = str(span.trace or source.start.file)
                span.name, span.agent = str(span.name), span.agent and str(span.agent)
                self._store.add(span, source.start)
        except MALFORMED as error:
            self._damaged.add(source.start.file)
            return source.error(f"this trace cannot be read: {_problem(error)}")
        return None


def _problem(error: Exception) -> str:
    return f"`{error.args[0]}` is missing" if isinstance(error, KeyError) else str(error)[:200]


def _span_reader(data: Any) -> SpanReader | None:
    if not isinstance(data, dict) or "messages" in data:
        return None
    return next((read for keys, read in _SPAN_READERS if keys <= data.keys()), None)


def _unpacked(source: JsonSource) -> list[JsonSource]:
    """Unpack a list of conversations, spans or several sessions' messages, also from under a key."""
    lists = [source]
    if isinstance(source.data, dict):
        lists = [source.at(key) for key in _LIST_KEYS if key in source.data and not _span_reader(source.data)]
        lists += [source.at("messages")] if _is_table_of_messages(source.data) else []
    for each in lists:
        if isinstance(each.data, list) and (any(map(_is_record, each.data)) or _mixes_sessions(each.data)):
            return each.items()
    return [source]


def _is_record(data: Any) -> bool:
    return is_conversation(data) or _span_reader(data) is not None


def _is_table_of_messages(record: Json) -> bool:
    """Tell whether it is the `messages` that name their sessions, and not the record that holds them."""
    last = messages[-1] if (messages := record.get("messages")) and isinstance(messages, list) else None
    return isinstance(last, dict) and bool(session_of(last)) and not session_of(record)


def _mixes_sessions(items: list[Any]) -> bool:
    return len({session_of(item) for item in items if is_message(item)} - {""}) > 1


def _from_lines(lines: list[JsonSource], damaged: set[str]) -> Log | UsageError:
    """Read a conversation with a message on each line."""
    try:
        log = read_conversation([line.data for line in lines], lines[0].start)
    except ShapeError as error:
        index, *path = error.path or (0,)
        return lines[int(index)].error(str(error), tuple(path), _FORMATS_HINT)
    except MALFORMED as error:
        return lines[0].error(f"this conversation cannot be read: {_problem(error)}")
    log.id, files = session_of(lines[0].data), dict.fromkeys(line.start.file for line in lines)
    if len(files) > 1:
        log.note(f"its messages were joined from {', '.join(map(shown, files))}")
    if not damaged.isdisjoint(files):
        log.add_gap("a line of its file cannot be read", "calls", "text", "stop", "usage")
    return _finished(log)


class EmptyLogError(UsageError):
    """A conversation is well formed, but the agent says and does nothing in it."""

    def __init__(self, reason: str, position: Position) -> None:
        hint = "A trace has content only if its instrumentation is told to capture messages."
        super().__init__(reason, position=position, hint=hint * ("trace" in reason))


def _finished(log: Log) -> Log | UsageError:
    """Find a log's keys and partial content, or return an error if the agent says and does nothing in it."""
    if any(step.text.strip() or step.calls for turn in log.turns for step in turn.steps):
        note_partial_content(log)
        log.keys = keys_in("\0".join(log.texts))
        log.id = "" if keys_in(log.id) else log.id  # A session may be known by its token.
        return log
    reason = log.gaps.get("calls", "this conversation has no user message that the assistant answered")
    return EmptyLogError(reason, log.start)
