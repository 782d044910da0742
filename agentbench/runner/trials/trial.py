"""One trial of one case: set up, talk, tear down, judge."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentbench import patterns
from agentbench.agents import (
    CaseContext,
    Driver,
    EventLoop,
    Lane,
    enter_fixture,
    enter_import_stubs,
    give,
    snapshot,
)
from agentbench.channels import Channel, Routes, Script, Step, Target, events
from agentbench.checks import evaluate
from agentbench.errors import CaseError, KeyPath
from agentbench.intercept import routing
from agentbench.intercept.clock import fixed_at
from agentbench.results import Source
from agentbench.runner.jobs import Job, Mode, Outcome, Recording
from agentbench.runner.live.meter import current_meter
from agentbench.runner.planning import validation
from agentbench.runner.recording.case_cassettes import CaseCassette
from agentbench.runner.services import Services
from agentbench.runner.trials.http_rules import http_rule
from agentbench.runner.trials.printing import Printed, printed
from agentbench.runner.trials.results import result_of
from agentbench.runner.trials.side_models import SideModel
from agentbench.runner.trials.user_errors import user_errors_as


class Trial:
    """`run` is called on a thread of the trial's own, in a context of its own."""

    def __init__(self, job: Job, services: Services, loop: EventLoop | None = None) -> None:
        self.job, self.case, self._services = job, job.entry.load(), services
        self.timeout = services.timeout or self.case.timeout
        self.meter = services.meter(job)
        self.deadline = self.meter.now() + self.timeout
        self.output = Printed()
        self._expectations = validation.expectations_of(self.case)
        self._cassette = CaseCassette(job, services.redactor)
        self._channels: list[Channel] = []  # whose traffic goes on that cassette
        self._judge: Channel | None = None
        self._talked = False
        self.is_tearing_down = False
        project, case = job.entry.project, self.case
        model, rules = self._target(job.models[0]), [http_rule(spec) for spec in case.http]
        routes = Routes(model, project.hosts, rules, case.max_requests, self.meter, services.redactor)
        self.channel = Channel(routes, Script(case.suite.spec.fake, case.row, case.locate), None)
        lane = Lane(loop or services.loop)
        self.context = CaseContext(
            case, self.channel, lane, services.network, self._target, project.env, self.timeout
        )
        self.transcript = self.channel.builder.transcript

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
        rerecord_mode: Mode = "record_judge" if self._talked else "record"
        return Outcome(
            self._services.redactor.data(result),
            recordings=list(self._recordings(error)),
            rerecord_mode=rerecord_mode if error and error.kind == "cassette" else None,
            tools=self.transcript.tools,
            transcript=self.transcript,
        )

    @contextmanager
    def conversation(self) -> Iterator[Driver]:
        printed.set(self.output)
        current_meter.set(self.meter)
        patterns.clock.set(self.meter.now)
        patterns.deadline.set(self.deadline)
        if self.job.mode in ("replay", "record_judge"):
            self.channel.player = self._cassette.player()
        self._channels.append(self.channel)
        context = self.context
        with user_errors_as("setup", "tearing the case down failed"), context.exits:
            with user_errors_as("setup", "setting the case up failed"):
                context.exits.enter_context(routing(self.channel))
                enter_import_stubs(context)
                if now := self.case.option("now"):
                    context.exits.enter_context(fixed_at(now))
                if fixture := validation.fixture_of(self.case):
                    context.fixture = enter_fixture(fixture, context)
                driver = self.job.entry.subject.factory.start(context)
                give(driver.root, context)
            try:
                yield driver
            finally:
                self.is_tearing_down = True

    def take_turn(self, driver: Driver, user: str, steps: list[Step] | None, path: KeyPath) -> None:
        channel, start = self.channel, self.meter.now()
        channel.start_turn(user)
        channel.script.start_turn(user, steps, path)
        try:
            with user_errors_as("crash", "the agent crashed"):
                reply, stop = driver.respond(user)
        finally:
            channel.report(events.TimeSpent(self.meter.now() - start))
        channel.check()
        if "fake" in self.job.models:
            channel.script.check_finished(channel.builder.turn.calls)
        state = None
        if paths := self._expectations.state_paths:
            with user_errors_as("setup", "reading the state failed"):
                state = snapshot(driver.root, paths)
        channel.report(events.TurnEnded(reply, stop, state))

    def _turns(self) -> Iterator[tuple[str, list[Step] | None, KeyPath]]:
        spec = self.case.spec
        if spec.user is not None:
            yield spec.user, spec.fake, ()
        for index, turn in enumerate(spec.turns or ()):
            yield turn.user, turn.fake, ("turns", index)
        if play := spec.simulate:
            from agentbench.runner.trials.simulated_user import user_messages

            user = SideModel("the model that plays the user", play.model, self.context, self.channel.player)
            self._channels.append(user.channel)
            for message in user_messages(play.goal, play.max_turns, self.transcript, user.ask):
                yield message, None, ()

    def _check_names(self) -> None:
        factory = self.job.entry.subject.factory
        for path, message, hint in validation.late_flaws(self.context, self._expectations, factory):
            raise CaseError("setup", message, position=self.case.locate(path), hint=hint)

    def _ask_judge(self) -> None:
        if not (name := self.case.suite.spec.judge_model) or not any(self._expectations.criteria()):
            return
        from agentbench.runner.trials.judge import judge

        redactor = self._services.redactor
        player = CaseCassette(self.job, redactor, "judge").player() if self.job.mode == "replay" else None
        model = SideModel("the judge", name, self.context, player)
        self._judge = model.channel
        history = self.case.option("history", [])
        for judged in judge(self._expectations, self.transcript, history, model.ask, redactor):
            self.channel.report(judged)
        model.channel.check_finished()

    def _recordings(self, error: CaseError | None) -> Iterator[Recording]:
        if self.job.mode == "record":
            interactions = [interaction for channel in self._channels for interaction in channel.interactions]
            yield from self._cassette.recordings(interactions, None if self._talked else error)
        if self._judge and self.job.mode in ("record", "record_judge"):
            cassette = CaseCassette(self.job, self._services.redactor, "judge")
            yield from cassette.recordings(self._judge.interactions, error)

    def _target(self, name: str | None) -> Target:
        return self.job.entry.project.model(name or self.job.model)

    def _source(self) -> Source:
        if all(name == "fake" for name in self.job.models):
            return "fake"
        return "live" if self.job.mode in ("live", "record") else "replay"
