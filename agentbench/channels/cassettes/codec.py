"""A cassette as text: indented JSON in vcrpy's `interactions` layout."""

import json
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from agentbench.channels.cassettes.deltas import Decoder, Encoder
from agentbench.channels.cassettes.echoes import with_echo, without_echo
from agentbench.channels.cassettes.layout import Line, indented
from agentbench.channels.cassettes.media import detached, digests_in
from agentbench.channels.cassettes.scrubbing import scrub
from agentbench.channels.exchanges import Interaction, Kind
from agentbench.errors import CaseError
from agentbench.files import MAX_FILE_BYTES, shown
from agentbench.redaction import Redactor
from agentbench.wire import Event, Request, Response

FORMAT = 2  # the newest; a cassette is written in the oldest that can hold it
GENERATOR = "agentbench"
# Format 1 holds the requests of these APIs unread, and their streams as one body.
APIS_OF_FORMAT_2 = ("gemini", "bedrock", "ollama")
_KINDS = get_args(Kind)
_RESTORE = "Restore it from version control, or delete it and record the case again."
_SHRINK = "Split the case, or answer its largest downloads with `http:` or `stubs:`."


@dataclass(slots=True)
class Cassette:
    """A cassette in memory. `metadata` names the model, suite, case and trial."""

    interactions: list[Interaction] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    digest: str = field(default="", compare=False)  # of the file that it was loaded from


def dumps(
    cassette: Cassette, redactor: Redactor, media: dict[str, bytes] | None = None, old_text: str = ""
) -> str:
    """Write a cassette, always as the same text. Raise CaseError past the limits of size and nesting.

    If `media` is given, the large images and files of requests go there, by their digests.
    Lines break as in `old_text`, the cassette that this one replaces, where they can.
    """
    try:
        interactions = scrub(cassette.interactions, redactor)
        if media is not None:
            for interaction in interactions:
                interaction.request.body = detached(interaction.request.body, media)
        document = _document(replace(cassette, interactions=interactions), redactor)
        if digests := digests_in(repr([entry["request"]["body"] for entry in document["interactions"]])):
            document["metadata"] |= {"format": 2, "media": sorted(digests)}
        text = indented(document, old_text)
    except RecursionError:
        raise unreadable("of this case", "is nested too deeply", _SHRINK) from None
    content = text.encode(errors="backslashreplace")  # Half a surrogate pair gets its JSON escape.
    if len(content) >= MAX_FILE_BYTES:
        raise too_large("of this case")
    return content.decode() + "\n"


def _document(cassette: Cassette, redactor: Redactor) -> dict[str, Any]:
    encoder = Encoder()
    lacks_answer = any(each.response.loss or each.response.is_cancelled for each in cassette.interactions)
    has_newer_api = any(each.wire and each.wire.NAME in APIS_OF_FORMAT_2 for each in cassette.interactions)
    stored = [*map(without_echo, cassette.interactions)]
    newer = {"format": 2} if lacks_answer or has_newer_api or stored != cassette.interactions else {}
    return {
        "version": 1,  # of vcrpy's layout
        "metadata": {"generator": GENERATOR, "format": 1} | redactor.data(cassette.metadata) | newer,
        "interactions": [
            {
                "kind": interaction.kind,
                "request": _write_request(interaction.request, index, encoder),
                "response": _write_response(interaction.response),
            }
            for index, interaction in enumerate(stored)
        ],
    }


def loads(text: str | bytes, name: str | Path) -> Cassette:
    """Read a cassette. Errors call it by `name`."""
    try:
        text = text if isinstance(text, str) else text.decode()
        document = json.loads(text.removeprefix("\ufeff"))
        metadata = document["metadata"]
        if metadata["format"] > FORMAT:
            problem = f"has the newer format {metadata['format']}; this agentbench reads format {FORMAT}"
            raise unreadable(name, problem, "Upgrade agentbench.")
        _typed(metadata.get("media", []), list)
        return Cassette(_read_interactions(_typed(document["interactions"], list)), metadata)
    except json.JSONDecodeError as error:
        raise _not_json(error, name) from None
    except UnicodeDecodeError:
        raise unreadable(name, "is not UTF-8") from None
    except RecursionError:
        raise unreadable(name, "is nested too deeply") from None
    except KeyError as error:
        raise unreadable(name, f"is damaged, or not agentbench's: {error} is missing") from None
    except (AttributeError, IndexError, OverflowError, TypeError):
        raise unreadable(name, "is damaged, or not agentbench's: a value has the wrong shape") from None
    except ValueError as error:
        raise unreadable(name, f"is damaged: {error}") from None


def unreadable(name: str | Path, problem: str, hint: str = _RESTORE) -> CaseError:
    return CaseError("unreadable", f"the cassette {shown(name)} {problem}", hint=hint)


def too_large(name: str | Path) -> CaseError:
    return unreadable(name, f"is larger than the limit of {MAX_FILE_BYTES // 10**6} MB", _SHRINK)


def _not_json(error: json.JSONDecodeError, name: str | Path) -> CaseError:
    if mark := re.search(r"^(<{7}|={7}|>{7})", error.doc, re.MULTILINE):
        line = error.doc.count("\n", 0, mark.start()) + 1
        hint = "Keep one side whole (`git checkout --ours` or `--theirs`), or delete it and record it again."
        return unreadable(name, f"has merge-conflict marks at line {line}", hint)
    if error.doc.startswith("version https://git-lfs"):
        return unreadable(name, "is a Git LFS pointer", "Fetch its content with `git lfs pull`.")
    return unreadable(name, f"is not valid JSON at line {error.lineno}, column {error.colno}")


def _write_request(request: Request, index: int, encoder: Encoder) -> dict[str, Any]:
    edit = encoder.encode(index, request.body) if isinstance(request.body, dict) else None
    body = edit or _write_body(request.body)
    return {"method": request.method, "uri": request.url, "headers": request.headers, "body": body}


def _write_response(response: Response) -> dict[str, Any]:
    first_token = response.first_token_seconds
    return {
        "status": {"code": response.status},
        "headers": response.headers,
        "seconds": round(response.seconds, 3),
        **({} if first_token is None else {"first_token_seconds": round(first_token, 3)}),
        **({} if response.rank is None else {"rank": response.rank}),
        **({} if response.cost is None else {"cost": response.cost}),
        "body": _write_body(response.body) if response.events is None else _write_events(response.events),
    }


def _write_body(body: Any) -> dict[str, Any] | None:
    if isinstance(body, bytes):
        return {"base64": b64encode(body).decode()}
    return None if body is None else {"string" if isinstance(body, str) else "json": body}


def _write_events(events: list[Event]) -> dict[str, Any]:
    """Write a stream's events. What every chunk repeats, such as its id and model, is written once."""
    chunks = [event.data for event in events if isinstance(event.data, dict)]
    first = chunks[0] if len(chunks) > 1 else {}
    shared = {k: v for k, v in first.items() if all(k in c and repr(c[k]) == repr(v) for c in chunks)}
    lines = []
    for event in events:
        data = event.data
        own = {k: v for k, v in data.items() if k not in shared} if isinstance(data, dict) else data
        lines.append(Line({"data": own} if event.name is None else {"event": event.name, "data": own}))
    return {"shared": shared, "events": lines}


def _read_interactions(entries: list[Any]) -> list[Interaction]:
    interactions: list[Interaction] = []
    decoder = Decoder()
    for entry in entries:
        sent, body = entry["request"], entry["request"]["body"]
        if body is None or "extends" not in body:
            body = _read_body(body)
        elif 0 <= body["extends"] < len(interactions):
            body = decoder.apply(interactions[body["extends"]].request.body, body)
        else:
            raise ValueError("a request extends one that does not come before it")
        if entry["kind"] not in _KINDS:
            raise ValueError(f"`{entry['kind']}` is no kind of interaction")
        urlsplit(_typed(sent["uri"], str))  # It raises ValueError if this is no URL.
        request = Request(_typed(sent["method"], str), sent["uri"], body, _read_headers(sent))
        interactions.append(with_echo(Interaction(request, _read_response(entry["response"]), entry["kind"])))
    return interactions


def _read_response(entry: dict[str, Any]) -> Response:
    response = Response(_typed(entry["status"]["code"], int), None, _read_headers(entry))
    response.seconds, body = float(entry["seconds"]), entry["body"]
    if "rank" in entry:
        response.rank = _typed(entry["rank"], int)
    if "cost" in entry:
        response.cost = float(entry["cost"])
    if "first_token_seconds" in entry:
        response.first_token_seconds = float(entry["first_token_seconds"])
    if body is None or "events" not in body:
        response.body = _read_body(body)
    else:
        events = ((line["data"], line.get("event")) for line in body["events"])
        response.events = [Event(body["shared"] | d if isinstance(d, dict) else d, n) for d, n in events]
    return response


def _read_headers(entry: dict[str, Any]) -> dict[str, str]:
    return {name: _typed(value, str) for name, value in entry["headers"].items()}


def _read_body(body: dict[str, Any] | None) -> Any:
    if body is None:
        return None
    if "base64" in body:
        return b64decode(body["base64"], validate=True)
    return _typed(body["string"], str) if "string" in body else body["json"]


def _typed(value: Any, expected: type) -> Any:
    if not isinstance(value, expected):
        raise TypeError
    return value
