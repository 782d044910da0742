"""One trial of one case: set up, talk, tear down, judge."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from agentbench.agents import (
    CaseContext,
    CaseLoop,
    Driver,
    enter_fixture,
    enter_import_stubs,
    set_given,
    snapshot,
)
from agentbench.channels import Channel, Routes, Script, Step, Target, events
from agentbench.checks import evaluate
from agentbench.errors import CaseError, KeyPath
from agentbench.intercept import learn_module_secrets
from agentbench.intercept.clock import fixed_at
from agentbench.redaction import Redactor
from agentbench.runner.jobs import Job, Mode, Outcome, Recording
from agentbench.runner.live.meter import Ledger, Meter
from agentbench.runner.planning import validation
from agentbench.runner.planning.loading import LoadedCase
from agentbench.runner.recording.case_cassettes import CaseCassette
from agentbench.runner.trials.http_rules import http_rule
from agentbench.runner.trials.results import result_of
from agentbench.runner.trials.side_models import SideModel
from agentbench.runner.trials.user_errors import user_errors_as
from agentbench.wire import Response

if TYPE_CHECKING:
    from concurrent.futures import Future


@dataclass(frozen=True, slots=True)
class Services:
    """What a process lends each of its trials."""

    redactor: Redactor
    loop: CaseLoop
    ledger: Ledger
    send: Callable[..., "Future[Response]"]  # a `LiveSender` that takes the trial's meter first


class Trial:
    """The caller routes the process's traffic to `channel`, and holds the deadline."""

    def __init__(self, job: Job, loaded: LoadedCase, services: Services) -> None:
        self.job, self.case, self.factory, self._services = job, loaded.case(), loaded.factory, services
        self.meter = Meter(None if job.mode == "replay" else services.ledger, job.key)
        self.expectations = validation.expectations_of(self.case)
        self.before_teardown: Callable[[], None] = lambda: None
        self._cassette = CaseCassette(job, services.redactor)
        self._channels: list[Channel] = []  # whose traffic goes on that cassette
        self._judge: Channel | None = None
        self._talked = False
        project, case = job.entry.project, self.case
        model, rules = self._target(job.models[0]), [http_rule(spec) for spec in case.http]
        routes = Routes(model, project.hosts, rules, case.max_requests, self.meter, services.redactor)
        self.channel = Channel(routes, Script(case.suite.spec.fake, case.row, case.locate), None)
        send = partial(services.send, self.meter)
        self.context = CaseContext(
            case, self.channel, services.loop, send, self._target, project.env, job.entry.timeout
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
        """Judge the trial. After a time-out no check runs, since one of them may be what hangs.

        The result is not redacted yet.
        """
        learn_module_secrets()  # The case may have imported more.
        skipped = expired or self.job.entry.skip
        evaluation = None if skipped else evaluate(self.expectations, self.transcript)
        if error and error.kind == "crash" and evaluation and not self._talked and not evaluation.error:
            error = None if self.transcript.turns[-1].aborted else error  # a failed call explains it
        rerecord_mode: Mode = "record_judge" if self._talked else "record"
        return Outcome(
            result_of(self, evaluation, error),
            recordings=list(self._recordings(error)),
            rerecord_mode=rerecord_mode if error and error.kind == "cassette" else None,
        )

    @contextmanager
    def conversation(self) -> Iterator[Driver]:
        if self.job.mode in ("replay", "record_judge"):
            self.channel.player = self._cassette.player(self.case.suite.spec.volatile)
        self._channels.append(self.channel)
        context = self.context
        context.loop.make_current()
        with user_errors_as("setup", "tearing the case down failed"), context.exits:
            with user_errors_as("setup", "setting the case up failed"):
                enter_import_stubs(context)
                if now := self.case.option("now"):
                    context.exits.enter_context(fixed_at(now))
                if fixture := validation.fixture_of(self.case):
                    context.fixture = enter_fixture(fixture, context)
                driver = self.factory.start(context)
                set_given(driver.root, context)
            try:
                yield driver
            finally:
                self.before_teardown()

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
        if paths := self.expectations.state_paths:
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
        for path, message, hint in validation.late_flaws(self.context, self.expectations, self.factory):
            raise CaseError("setup", message, position=self.case.locate(path), hint=hint)

    def _ask_judge(self) -> None:
        if not (name := self.case.suite.spec.judge_model) or not any(self.expectations.criteria()):
            return
        from agentbench.runner.trials.judge import judge

        redactor = self._services.redactor
        player = (
            CaseCassette(self.job, redactor, "judge").player(self.case.suite.spec.volatile)
            if self.job.mode == "replay"
            else None
        )
        model = SideModel("the judge", name, self.context, player)
        self._judge = model.channel
        history = self.case.option("history", [])
        for judged in judge(self.expectations, self.transcript, history, model.ask, redactor):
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
