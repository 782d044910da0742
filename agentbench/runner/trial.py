"""One trial of one case: set up, talk, tear down, judge."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from agentbench import patterns
from agentbench.agents import (
    ChannelService,
    Driver,
    EventLoop,
    Lane,
    Stage,
    drive,
    enter_fixture,
    enter_import_stubs,
    give,
    snapshot,
)
from agentbench.channels import Channel, Routes, Script, Step, Target, current
from agentbench.channels.cassettes import Player
from agentbench.checks import agent_names, evaluate
from agentbench.errors import AgentbenchError, CaseError, ErrorKind, KeyPath
from agentbench.redaction import Redactor
from agentbench.refs import describe, user_position, user_trace
from agentbench.results import Source
from agentbench.runner import vetting
from agentbench.runner.clock import fixed_at
from agentbench.runner.http_rules import http_rule
from agentbench.runner.jobs import Job, Mode, Outcome
from agentbench.runner.meter import Ledger, Meter, current_meter
from agentbench.runner.network import Network
from agentbench.runner.printing import Printed, printed
from agentbench.runner.tapes import Tape
from agentbench.runner.writing import result_of


class Abandoned(BaseException):
    """Raised in the thread of a trial that is past its deadline."""


@dataclass(slots=True)
class Services:
    """What the harness lends each trial."""

    redactor: Redactor
    network: Network
    loop: EventLoop
    timeout: float | None = None  # in place of each case's own
    blocked_loops: list[EventLoop] = field(default_factory=list)
    ledger: Ledger | None = None

    def meter(self, job: Job) -> Meter:
        if job.mode == "replay":
            return Meter(None, job.key)
        from agentbench.runner.limits import Limits

        self.ledger = self.ledger or Limits()
        return Meter(self.ledger, job.key)


class Trial:
    """`run` is called on a thread of the trial's own, in a context of its own."""

    def __init__(self, job: Job, services: Services, loop: EventLoop | None = None) -> None:
        self.job, self.case, self._services = job, job.entry.load(), services
        self.timeout = services.timeout or self.case.timeout
        self.meter = services.meter(job)
        self.deadline = self.meter.now() + self.timeout
        self.output = Printed()
        self._expectations = vetting.expectations_of(self.case)
        self._tape = Tape(job, services.redactor)
        self._channels: list[Channel] = []  # whose traffic goes on that tape
        self._judge: Channel | None = None
        self._player: Player | None = None
        self._talked = False
        self.is_tearing_down = False
        project, case = job.entry.project, self.case
        self._model = self._target(job.entry.subject.blueprint.models[0])
        routes = Routes(
            self._model,
            project.hosts,
            [http_rule(s) for s in case.http],
            case.max_requests,
            self.meter,
            services.redactor,
        )
        self.channel = Channel(routes, Script(case.suite.spec.fake, case.row, case.locate), None)
        lane = Lane(loop or services.loop)
        self.stage = Stage(
            case, self.channel, lane, services.network, self._target, project.env, self.timeout
        )
        self.transcript = self.channel.scribe.transcript

    def run(self) -> CaseError | None:
        if self.job.entry.skip:
            return None
        try:
            self.meter.admit()
            with self.conversation() as driver:
                for user, steps, path in self._turns():
                    self.take_turn(driver, user, steps, path)
            for channel in self._channels:
                channel.check_finished()
            self._talked = True
            self._check_names()
            self._ask_judge()
        except CaseError as error:
            return self.channel.cause_of(error)
        finally:
            self.channel.ended = True
        return None

    def conclude(self, error: CaseError | None, *, expired: bool = False) -> Outcome:
        """After a time-out no check runs, since one of them may be what hangs."""
        skipped = expired or self.job.entry.skip
        evaluation = None if skipped else evaluate(self._expectations, self.transcript)
        if error and error.kind == "crash" and evaluation and not self._talked and not evaluation.error:
            error = None if self.transcript.turns[-1].aborted else error  # a failed call explains it
        result = result_of(self, self._expectations, evaluation, error, self._source())
        outcome = Outcome(
            self._services.redactor.data(result), tools=self.transcript.tools, transcript=self.transcript
        )
        cure: Mode = "record_judge" if self._talked else "record"
        outcome.cure = cure if error and error.kind == "cassette" else None
        if self.job.mode == "record":
            interactions = [interaction for channel in self._channels for interaction in channel.interactions]
            outcome.recordings += self._tape.recordings(interactions, None if self._talked else error)
        if self._judge and self.job.mode in ("record", "record_judge"):
            tape = Tape(self.job, self._services.redactor, "judge")
            outcome.recordings += tape.recordings(self._judge.interactions, error)
        return outcome

    @contextmanager
    def conversation(self) -> Iterator[Driver]:
        current.set(self.channel)
        printed.set(self.output)
        current_meter.set(self.meter)
        patterns.clock.set(self.meter.now)
        patterns.deadline.set(self.deadline)
        if self.job.mode in ("replay", "record_judge"):
            self._player = self.channel.player = self._tape.player()
        self._channels.append(self.channel)
        stage = self.stage
        with _blaming("setup", "tearing the case down failed"), stage.exits:
            with _blaming("setup", "setting the case up failed"):
                stage.exits.enter_context(self.channel.running())
                enter_import_stubs(stage)
                if now := self.case.option("now"):
                    stage.exits.enter_context(fixed_at(now))
                if fixture := vetting.fixture_of(self.case):
                    stage.fixture = enter_fixture(fixture, stage)
                driver = self.job.entry.subject.blueprint.start(stage)
                give(driver.root, stage)
            try:
                yield driver
            finally:
                self.is_tearing_down = True

    def take_turn(self, driver: Driver, user: str, steps: list[Step] | None, path: KeyPath) -> None:
        channel, start = self.channel, self.meter.now()
        channel.start_turn(user)
        channel.script.start_turn(user, steps, path)
        try:
            with _blaming("crash", "the agent crashed"):
                reply, stop = driver.respond(user)
        finally:
            channel.scribe.turn.usage.seconds += self.meter.now() - start
        channel.check()
        if "fake" in self.job.models:
            channel.script.check_finished()
        if paths := self._expectations.state_paths:
            with _blaming("setup", "reading the state failed"):
                channel.scribe.turn.state = snapshot(driver.root, paths)
        channel.scribe.end_turn(reply, stop)

    def _turns(self) -> Iterator[tuple[str, list[Step] | None, KeyPath]]:
        spec = self.case.spec
        if spec.user is not None:
            yield spec.user, spec.fake, ()
        for index, turn in enumerate(spec.turns or ()):
            yield turn.user, turn.fake, ("turns", index)
        if play := spec.simulate:
            from agentbench.runner.simulation import user_messages

            self._channels.append(channel := self._side_channel(self._player))
            ask = lambda request: self._ask(channel, play.model, "the model that plays the user", request)  # noqa: E731
            yield from (
                (user, None, ()) for user in user_messages(play.goal, play.max_turns, self.transcript, ask)
            )

    def _check_names(self) -> None:
        """For an agent whose tools and names were not known before it ran."""
        blueprint, transcript = self.job.entry.subject.blueprint, self.transcript
        flaws = (
            []
            if blueprint.tools is not None
            else [*vetting.tool_flaws(self.case, self._expectations, transcript.tools)]
        )
        if blueprint.agents is None:
            seen = {message.agent for turn in transcript.turns for message in turn.messages}
            known = [*self.stage.agents, *filter(None, seen | {call.agent for call in transcript.calls})]
            for path, _, expect in self._expectations.parts():
                flaws += vetting.agent_flaws(path, agent_names(expect), known)
        for path, message, hint in flaws:
            raise CaseError("setup", message, position=self.case.locate(path), hint=hint)

    def _ask_judge(self) -> None:
        if not (model := self.case.suite.spec.judge_model) or not any(self._expectations.criteria()):
            return
        from agentbench.runner.judge import judge

        redactor = self._services.redactor
        player = Tape(self.job, redactor, "judge").player() if self.job.mode == "replay" else None
        self._judge = channel = self._side_channel(player)
        ask = lambda request: self._ask(channel, model, "the judge", request)  # noqa: E731
        judge(self._expectations, self.transcript, self.case.option("history", []), ask, redactor)
        channel.check_finished()

    def _side_channel(self, player: Player | None) -> Channel:
        return Channel(replace(self.channel.routes, rules=()), Script(), player)

    def _ask(self, channel: Channel, model: str, who: str, request: dict[str, Any]) -> str:
        channel.start_turn("")
        try:
            return drive(
                ChannelService(channel, self._services.network, self._target(model)).complete(request)
            ).text
        except CaseError as error:
            kind = "outage" if error.kind == "context" else error.kind  # it is not the agent's own
            raise CaseError(kind, f"{who}: {error.message}", hint=error.hint, detail=error.detail) from None

    def _target(self, name: str | None) -> Target:
        return self.job.entry.project.model(name or self.job.model)

    def _source(self) -> Source:
        if all(name == "fake" for name in self.job.models):
            return "fake"
        return "live" if self.job.mode in ("live", "record") else "replay"


@contextmanager
def _blaming(kind: ErrorKind, what: str) -> Iterator[None]:
    """Whatever the user's code raises ends its own case, and no other."""
    try:
        yield
    except (CaseError, Abandoned, GeneratorExit):
        raise
    except AgentbenchError as error:
        position = error.position or user_position(error)
        raise CaseError(
            kind, f"{what}: {error.message}", position=position, hint=error.hint, detail=error.detail
        ) from None
    except BaseException as error:
        message = f"{what}: {describe(error)}"
        raise CaseError(kind, message, position=user_position(error), detail=user_trace(error)) from None
