"""One conversation's channel, turns and cassette. A trial, the pytest fixture and `chat` all run on this."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Literal

from agentbench.channels import Channel, Hosts, Routes, Script, Step, Target, events
from agentbench.errors import CaseError, KeyPath
from agentbench.patterns import compiled
from agentbench.redaction import Redactor
from agentbench.redaction.shapes import keys_in
from agentbench.runner.jobs import Recording
from agentbench.runner.live.meter import Meter
from agentbench.runner.recording.case_cassettes import CaseCassette
from agentbench.runner.trials.http_rules import http_rule
from agentbench.suite import HttpSpec
from agentbench.walking import texts_in

CassetteUse = Literal["replay", "record", "live"]


class Conversation:
    """Holds a conversation's channel and cassette.

    Call `open`, then take turns, and then call `check_finished` and store the `recordings`.
    """

    def __init__(
        self,
        model: Target,
        cassette: CaseCassette,
        use: CassetteUse,
        *,
        meter: Meter,
        hosts: Hosts,
        script: Script,
        http: Sequence[HttpSpec],
        volatile: list[str],
        max_requests: int,
    ) -> None:
        routes = Routes(model, hosts, list(map(http_rule, http)), max_requests, meter, cassette.redactor)
        self.channel = Channel(routes, script, None)
        self.transcript = self.channel.builder.transcript
        self.use, self._cassette, self._meter, self._volatile = use, cassette, meter, volatile
        self._channels = [self.channel]
        self.channel.listeners.append(partial(_learn_keys, cassette.redactor, volatile))

    def open(self) -> None:
        """Load the cassette, if this is a replay. Raises CaseError if it cannot be read."""
        self.channel.is_offline = self.use == "replay"
        if self.use == "replay" and self._cassette.is_needed and not self.channel.player:
            self.channel.player = self._cassette.player(self._volatile)
        elif self.use == "record" and not self.channel.prefix:
            self.channel.prefix = self._cassette.prefix(self._volatile)

    def side_channel(self) -> Channel:
        """Add a channel whose requests go on the cassette, but not into the transcript."""
        channel = Channel(replace(self.channel.routes, rules=()), Script(), self.channel.player)
        channel.prefix, channel.is_offline = self.channel.prefix, self.channel.is_offline
        self._channels.append(channel)
        return channel

    @contextmanager
    def turn(self, user: str, steps: Sequence[Step] | None, path: KeyPath = ()) -> Iterator[None]:
        """Surround the agent's work on a message. If `steps` is None, the fake model's rules apply."""
        self.channel.start_turn(user)
        self.channel.script.start_turn(user, steps, path)
        start = self._meter.now()
        try:
            yield
        finally:
            self.channel.report(events.TimeSpent(self._meter.now() - start))

    def check_turn(self) -> None:
        """Raise if a request failed or the fake model has steps left. The channel keeps the fault."""
        self.channel.check()
        try:
            self.channel.script.check_finished(self.channel.builder.turn.calls)
        except CaseError as error:
            raise self.channel.fail(error) from None

    def check_finished(self) -> None:
        """Raise if a request failed or is still waiting, or if the cassette was not played to its end."""
        for channel in self._channels:
            channel.check_finished()

    def recordings(self, error: CaseError | None) -> list[Recording]:
        """Return what is to be stored. `error` is what ended the conversation early, if anything did."""
        if self.use != "record":
            return []
        interactions = [interaction for channel in self._channels for interaction in channel.interactions]
        return self._cassette.recordings(interactions, error)


def _learn_keys(redactor: Redactor, volatile: list[str], event: events.ConversationEvent) -> None:
    """Tell the redactor of the keys that a tool gives, as from a database. No variable holds those."""
    if type(event) is events.CallReturned:
        output = event.result
    elif type(event) is events.CallFailed:
        output = event.error
    elif type(event) is events.ResultSent:
        output = event.result.content
    else:
        return
    for key in keys_in("\0".join(texts_in(output))):
        # A replay needs a volatile value as it was recorded, to put the new one in its place.
        if not any(compiled(pattern).fullmatch(key) for pattern in volatile):
            redactor.learn_key(key)
