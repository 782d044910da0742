"""Answers a case's requests from its cassette."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agentbench.channels.cassettes import downloads
from agentbench.channels.cassettes.arrival import ArrivalOrder
from agentbench.channels.cassettes.codec import APIS_OF_FORMAT_2, Cassette
from agentbench.channels.cassettes.fresh_ids import FreshIds
from agentbench.channels.cassettes.matching import Matcher, comparable, endpoint, identical
from agentbench.channels.cassettes.media import detached
from agentbench.channels.cassettes.scrubbing import exempt_arguments, scrub_request
from agentbench.channels.exchanges import NO_CASSETTE, Interaction, Kind
from agentbench.errors import CaseError
from agentbench.redaction import PLACEHOLDER, Redactor
from agentbench.wire import Event, Format, Request, Response, format_of

_STALE = "the cassette is stale: "
_GOOGLE_TOKEN_URL = "https://oauth2.googleapis.com/token"
_NOUNS = {"model": "request to the model", "http": "HTTP request", "stub": "call of a stub"}


class Player:
    """Answers each request with a recording that it has not played yet. The case's channel holds the lock."""

    def __init__(
        self,
        cassette: Cassette | None,
        volatile: Sequence[str],
        redactor: Redactor,
        folder: Path | None = None,
    ) -> None:
        """Take a cassette, or None if there is none. `folder` holds the project's other cassettes."""
        self._is_missing, cassette = cassette is None, cassette or Cassette()
        self.format: int | None = cassette.metadata.get("format")
        self.is_retry = "retried" in cassette.metadata
        self.digest, self._recorded = cassette.digest, cassette.interactions
        self._unplayed = dict(enumerate(cassette.interactions))
        self._first_change: tuple[Request, set[int]] | None = None  # with what was unplayed until then
        self._played: list[Interaction] = []  # since the last request of a tool
        self._comparables: dict[int, dict[str, Any]] = {}
        self._matcher = Matcher(volatile, redactor)
        self._fresh_ids = FreshIds(self._matcher) if volatile else None
        self._redactor, self._folder = redactor, folder
        self._media = cassette.metadata.get("media")
        self.arrival = ArrivalOrder(each.response.rank for each in self._recorded if each.response.rank)

    def play(self, request: Request, kind: Kind) -> Response:
        """Return the recorded response to this request. Raise CaseError if the cassette has none."""
        if kind == "http":  # The redactor learns the request's credentials, as it did while recording.
            while self._played:
                exempt_arguments(self._played.pop(), self._redactor)
            scrub_request(request, kind, self._redactor)
            self._add_cached_download(request)
        if self._media:
            request = replace(request, body=detached(request.body, {}, only=self._media))
        index = self._next_if_identical(request, kind)
        if index is None:
            index = self._search(request, kind)
            if self._fresh_ids:
                self._fresh_ids.learn(self._comparable(index), comparable(request, kind))
        self._comparables.pop(index, None)
        self._played.append(self._unplayed.pop(index))
        response = self._played[-1].response
        if self._fresh_ids:
            response = self._fresh_ids.put_in(response)
        return self._with_secrets(response) if kind == "model" else response

    def reusable(self) -> tuple[int, ...]:
        """List the recordings before the first changed request, if a live one may follow them."""
        from agentbench.channels.cassettes.prefix import can_continue

        changed, unplayed = self._first_change or (None, set(self._unplayed))
        played = {index: each for index, each in enumerate(self._recorded) if index not in unplayed}
        return tuple(played) if can_continue(list(played.values()), changed) else ()

    def holds_unread(self, request: Request, wire: Format | None) -> bool:
        """Say whether this model request was recorded before its API was read, and so not redirected.

        Those that were taken for a tool's become model requests.
        """
        if self.format != 1 or (wire and wire.NAME not in APIS_OF_FORMAT_2):
            return False
        path, is_held = urlsplit(request.url).path, False
        for index, recording in self._unplayed.items():
            if (wire or recording.kind == "http") and urlsplit(recording.request.url).path == path:
                self._unplayed[index], is_held = replace(recording, kind="model"), True
                self._comparables.pop(index, None)
        return is_held

    def _add_cached_download(self, request: Request) -> None:
        """Take a download from another cassette, if it was already cached when this one was recorded."""
        if not (self._folder and downloads.is_download(request)):
            return
        is_here = any(each.request.url == request.url for each in self._unplayed.values())
        if not is_here and downloads.may_be_borrowed(request, has_cassette=not self._is_missing):
            found = downloads.recorded_elsewhere(request, self._folder)
            self._unplayed.update(enumerate(found, max(self._unplayed, default=-1) + 1))
            self._comparables.clear()

    def _with_secrets(self, response: Response) -> Response:
        """Give back a secret that the model spoke, so that a check for a leak fails in a replay too."""
        restored = self._redactor.restored
        events = response.events and [Event(restored(event.data), event.name) for event in response.events]
        body = restored(response.body)
        is_same = body is response.body and not events
        return response if is_same else replace(response, body=body, events=events)

    def skip_cancelled(self) -> list[Interaction]:
        """Drop the unplayed requests that the agent gave up, since it may now do so before it sends them."""
        cancelled = [index for index, recording in self._unplayed.items() if recording.response.is_cancelled]
        return [self._unplayed.pop(index) for index in cancelled]

    def check_finished(self) -> None:
        """Raise CaseError if a recorded request never came."""
        if not self._unplayed:
            return
        for index in downloads.downloads_among(self._unplayed):  # A cache may have had them.
            del self._unplayed[index]
        for index, recording in self._unplayed.items():
            if recording.request.url == _GOOGLE_TOKEN_URL:  # Offline, Google's SDK is given a token.
                continue
            from agentbench.channels.cassettes.explaining import summary

            message = f"{_STALE}a recorded {_NOUNS[recording.kind]} never came"
            raise CaseError("cassette", message, detail=summary(self._comparable(index), self._redactor))

    def _next_if_identical(self, request: Request, kind: Kind) -> int | None:
        """Find the usual match quickly: a model request that is identical to the next recorded one."""
        if kind == "model":
            for index, recording in self._unplayed.items():
                if recording.kind == kind:
                    old = recording.request
                    is_same = old.method == request.method and identical(old.body, request.body)
                    return index if is_same and _same_endpoint(old, request) else None
        return None

    def _search(self, request: Request, kind: Kind) -> int:
        sent, first = comparable(request, kind), None
        for index in self._waiting(kind):
            recorded = self._comparable(index)
            if self._matcher.equal(recorded, sent):
                if not PLACEHOLDER.search(repr(recorded)):
                    return index
                if first is None:  # A placeholder fits anything, so a recording without one is preferred.
                    first = index
        if first is None:
            self._first_change = self._first_change or (request, set(self._unplayed))
            raise self._stale_error(request, kind)
        return first

    def _waiting(self, kind: Kind) -> list[int]:
        return [index for index, recording in self._unplayed.items() if recording.kind == kind]

    def _comparable(self, index: int) -> dict[str, Any]:
        if index not in self._comparables:
            self._comparables[index] = comparable(self._unplayed[index].request, self._unplayed[index].kind)
        return self._comparables[index]

    def _stale_error(self, request: Request, kind: Kind) -> CaseError:
        if self._is_missing:
            return CaseError("cassette", NO_CASSETTE)
        from agentbench.channels.cassettes.explaining import explain, summary

        sent = comparable(scrub_request(request, kind, self._redactor), kind)
        candidates = [self._comparable(index) for index in self._waiting(kind)]
        if not candidates:
            message = f"{_STALE}there was one more {_NOUNS[kind]} than was recorded"
            return CaseError("cassette", message, detail=summary(sent, self._redactor))
        detail, hint = explain(candidates, sent, self._matcher, self._redactor)
        message = f"{_STALE}this {_NOUNS[kind]} differs from the recorded one"
        return CaseError("cassette", message, detail=detail, hint=hint)


def _same_endpoint(one: Request, other: Request) -> bool:
    return one.url == other.url or endpoint(one.url, format_of(one)) == endpoint(other.url, format_of(other))
