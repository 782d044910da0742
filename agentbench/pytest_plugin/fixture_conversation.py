"""A Python test's traffic: one channel and one cassette, whose turns are the test's blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from agentbench.channels import Channel, Regex, Routes, Script, Step, events
from agentbench.channels.cassettes import Player, cassette_path, load
from agentbench.errors import CaseError, Position
from agentbench.intercept import learn_module_secrets, routing
from agentbench.runner.jobs import Recording, TrialKey
from agentbench.runner.live.limits import Limits
from agentbench.runner.live.meter import Meter
from agentbench.runner.recording.case_cassettes import recordings_of
from agentbench.runner.recording.modes import RunMode
from agentbench.runner.trials.http_rules import http_rule
from agentbench.runner.workspace import Workspace
from agentbench.specs import Spec
from agentbench.suite import HttpSpec
from agentbench.transcript import Tool, Turn
from agentbench.values import as_list
from agentbench.wire import Format, history_of
from agentbench.wire.parts import text_of


class MarkSettings(Spec):
    """What the `agentbench` mark takes. Each key means what it does in a suite."""

    http: list[HttpSpec] = []
    volatile: Annotated[list[Regex], BeforeValidator(as_list)] = []
    known_tools: Annotated[list[str], BeforeValidator(as_list)] = []
    tool_errors: Literal["allow", "fail"] = "fail"
    max_requests: int = Field(100, ge=1)


class FixtureConversation(Channel):
    """Raises UsageError for a model that is unknown, or that has to go live and has no key."""

    def __init__(
        self,
        workspace: Workspace,
        limits: Limits,
        file: Path,
        test: str,
        model: str,
        mode: RunMode,
        settings: MarkSettings,
    ) -> None:
        project, redactor = workspace.projects[workspace.root], workspace.redactor
        suite = Path(os.path.relpath(file.resolve(), project.root)).as_posix()
        self.key, self.model = TrialKey(suite, test, model, 1), model
        self.position = Position(str(file))  # of the latest block
        self.unsure_turns: set[int] = set()  # those whose requests answer several messages of the user
        self._path = cassette_path(project.root, model, suite, test, 1)
        self._redactor, self._volatile = redactor, settings.volatile
        self._has_cassette = model != "fake" or bool(project.hosts.record)
        self.replays = mode == "replay" or (mode == "record" and self._path.exists())
        self._saves = self._has_cassette and not self.replays and mode != "live"
        self._steps: list[Step] = []
        self._user_is_given = self._has_heard = False
        if not isinstance(target := project.model(model), str) and not self.replays:
            target.require_ready()
        rules = list(map(http_rule, settings.http))
        meter = Meter(None if self.replays else limits, self.key)
        routes = Routes(target, project.hosts, rules, settings.max_requests, meter, redactor)
        super().__init__(routes, Script(locate=lambda _: self.position), None)
        self.transcript = self.builder.transcript
        self.listeners.append(self._on_event)
        self._known_tools = settings.known_tools

    @contextmanager
    def turn(self, steps: list[Step], user: str | None, position: Position) -> Iterator[None]:
        """What goes wrong stays with the channel, whatever the test then catches."""
        self.position, self._steps, self.ended = position, steps, False
        self._user_is_given, self._has_heard = user is not None, False
        self._open_the_cassette()
        self.start_turn(user or "")
        self.script.start_turn(user or "", steps, ())
        start = monotonic()
        try:
            with routing(self):
                yield
        finally:
            learn_module_secrets()
            self.ended = True
            self.report(events.TimeSpent(monotonic() - start))
            self.note_reply()

    def check_turn(self) -> None:
        self.check()
        try:
            self.script.check_finished()
        except CaseError as error:
            raise self.fail(error) from None

    def check_finished(self) -> None:
        self.check_turn()
        super().check_finished()
        if self.model != "fake" and not self.saw_http:
            hint = "Call the model inside the `with` block, through an HTTP library that agentbench sees."
            raise CaseError("unobserved", "no request was seen", position=self.position, hint=hint)

    def note_reply(self) -> None:
        self.report(events.TurnEnded(_last_words(self.builder.turn)))

    @property
    def tools(self) -> list[Tool]:
        """Those that were offered, and those that the test vouches for."""
        offered = {tool.name for tool in self.transcript.tools}
        return [*self.transcript.tools, *(Tool(name) for name in self._known_tools if name not in offered)]

    def recordings(self, error: CaseError | None) -> list[Recording]:
        if not self._saves:
            return []
        return recordings_of(self._path, self.key, self.interactions, error, self._redactor)

    def _on_event(self, event: events.ConversationEvent) -> None:
        if isinstance(event, events.RequestMade) and not self._user_is_given:
            self._hear(_latest_user_message(event.body, event.wire))

    def _hear(self, user: str | None) -> None:
        if not self._has_heard:
            self._has_heard = True
            self.report(events.UserMessageFound(user or ""))
            self.script.start_turn(user or "", self._steps, ())
        elif user not in (None, self.builder.turn.user):
            self.unsure_turns.add(len(self.transcript.turns))

    def _open_the_cassette(self) -> None:
        if self.replays and not self.player:
            cassette = None
            try:
                cassette = load(self._path) if self._has_cassette else None
            except CaseError as error:
                self.fail(error)
            self.player = Player(cassette, self._volatile, self._redactor)


def _latest_user_message(body: dict[str, Any], wire: Format) -> str | None:
    users = [message for message in history_of(wire, body) if message["role"] == "user"]
    return text_of(users[-1]["content"]) if users else None


def _last_words(turn: Turn) -> str:
    """The text of the model's last answer."""
    last_call = turn.calls[-1].round if turn.calls else 0
    return turn.messages[-1].text if turn.messages and turn.messages[-1].round >= last_call else ""
