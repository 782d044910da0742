"""Runs one trial: it sets the case up, takes its turns, tears it down and judges it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from agentbench.agents import (
    CaseContext,
    CaseLoop,
    Driver,
    enter_fixture,
    enter_import_stubs,
    set_given,
    snapshot,
)
from agentbench.channels import Script, Step, Target, events
from agentbench.checks import evaluate
from agentbench.checks.keys.same_state import WHOLE, StateChange, WholeState
from agentbench.errors import CaseError, KeyPath
from agentbench.installs import stale_copy_error
from agentbench.intercept import learn_module_secrets
from agentbench.intercept.clock import fixed_at
from agentbench.intercept.imports import project_modules
from agentbench.redaction import Redactor
from agentbench.runner.conversation import CassetteUse, Conversation
from agentbench.runner.isolation.threads import busy_threads
from agentbench.runner.jobs import Job, Mode, Outcome, Recording
from agentbench.runner.live.meter import Ledger, Meter
from agentbench.runner.planning import validation
from agentbench.runner.planning.loading import LoadedCase
from agentbench.runner.recording.case_cassettes import cassette_of
from agentbench.runner.trials.background import await_threads
from agentbench.runner.trials.results import result_of
from agentbench.runner.trials.user_errors import user_errors_as
from agentbench.suite import with_media
from agentbench.suite.each import variables
from agentbench.turn_input import TurnInput, input_text, needs
from agentbench.wire import ModelError, Response

if TYPE_CHECKING:
    from concurrent.futures import Future

    from agentbench.logs.records import Log

# What each mode does with the conversation's cassette, and with the judge's.
_CASSETTE_USE: dict[Mode, tuple[CassetteUse, CassetteUse]] = {
    "replay": ("replay", "replay"),
    "record": ("record", "record"),
    "record_judge": ("replay", "record"),
    "live": ("live", "live"),
}


class Services(NamedTuple):
    """What all the trials of a process share."""

    redactor: Redactor
    loop: CaseLoop
    ledger: Ledger
    send: Callable[..., "Future[Response]"]  # a `LiveSender` that takes the trial's meter first


class Trial:
    """Runs a case once. The caller routes the process's traffic to `channel`, and holds the deadline."""

    def __init__(self, job: Job, loaded: LoadedCase, services: Services) -> None:
        self.job, self.factory, self._services = job, loaded.factory, services
        self.case = with_media(loaded.case())
        self.meter = Meter(None if job.mode == "replay" else services.ledger, job.key)
        self.expectations = validation.expectations_of(self.case)
        self.before_teardown: Callable[[], None] = lambda: None
        self._conversation = self._new_conversation(_CASSETTE_USE[job.mode][0])
        self._judge: Conversation | None = None
        self._finished_turns = False
        self.reference: StateChange | None = None  # what the calls that the job `makes` did
        self._whole_state: Callable[[], WholeState] | None = None
        self.channel, self.transcript = self._conversation.channel, self._conversation.transcript
        send, env = partial(services.send, self.meter), job.entry.project.env
        # A method of the trial here would make a cycle, and leave all its objects to the garbage collector.
        models = partial(_target, job)
        self.context = CaseContext(
            self.case, self.channel, services.loop, send, models, env, job.entry.timeout
        )

    def run(self) -> CaseError | None:
        """Hold the conversation and ask the judge. Return the error that ended it early, if one did."""
        if self.job.entry.skip:
            return None
        try:
            self.meter.admit()
            if self.job.log:
                self._take_log(self.job.log)
                return None
            with self.agent() as driver:
                if self.job.makes:
                    self._make_reference_calls(driver)
                    return None
                if self.expectations.references:
                    self._watch_whole_state(driver)
                for user, steps, path in self._turns():
                    self.take_turn(driver, user, steps, path)
            self._conversation.check_finished()
            self._finished_turns = True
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
        if error and evaluation and not evaluation.error and self._failed_call_explains(error):
            error = None
        if not skipped:  # The case may have imported an installed package only now.
            error = stale_copy_error(project_modules(), self.job.entry.project.root) or error
        rerecord_mode: Mode = "record_judge" if self._finished_turns else "record"
        recordings = [] if self.job.entry.skip else self._recordings(error)
        is_stale, player = error is not None and error.kind == "cassette", self.channel.player
        return Outcome(
            result_of(self, evaluation, error),
            recordings=recordings,
            rerecord_mode=rerecord_mode if is_stale else None,
            reusable=player.reusable() if is_stale and player and not player.is_retry else (),
        )

    @contextmanager
    def agent(self) -> Iterator[Driver]:
        """Set the case up and start its agent, and tear the case down after the block."""
        self._conversation.open()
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

    def take_turn(self, driver: Driver, user: TurnInput, steps: list[Step] | None, path: KeyPath) -> None:
        """Put a message to the agent. If `steps` is None, the fake model's rules apply."""
        if refused := sorted(needs(user) - set(driver.takes)):
            message = f"this kind of agent cannot be given `{refused[0]}`"
            raise CaseError("setup", message, position=self.case.locate(path))
        turn = self._conversation.turn(input_text(user), steps if "fake" in self.job.models else (), path)
        older = busy_threads() if self.transcript.is_outside else None
        with turn, user_errors_as("crash", "the agent crashed"):
            ending = self._respond(driver, user)
        if older is not None:
            await_threads(self.channel, older)
        if ending.raised:  # Fake steps may then be left over.
            self.channel.check()
        else:
            self._conversation.check_turn()
        if paths := self.expectations.state_paths:
            with user_errors_as("setup", "reading the state failed"):
                ending.state = snapshot(driver.root, paths)
        if self._whole_state:
            ending.state = (ending.state or {}) | {WHOLE: self._whole_state()}
        self.channel.report(ending)

    def _failed_call_explains(self, error: CaseError) -> bool:
        """Tell whether the agent crashed because a call had failed, which a check then reports."""
        is_agents = error.kind == "crash" and not isinstance(error, ModelError)
        return is_agents and not self._finished_turns and self.transcript.turns[-1].aborted

    def _respond(self, driver: Driver, user: TurnInput) -> events.TurnEnded:
        try:
            return events.TurnEnded(*driver.respond(user))
        except Exception as error:
            index = len(self.transcript.turns) - 1
            if isinstance(error, CaseError) or not self.expectations.expects_raise(index):
                raise
            return events.TurnEnded("", raised=error)

    def _take_log(self, log: "Log") -> None:
        from agentbench.logs.playback import play

        play(log, self.channel.builder, self.expectations.always)
        self.context.notes += log.notes
        self._finished_turns = True
        if self.job.mode == "live":
            for key in log.keys:  # The judge's provider must not get other people's keys.
                self._services.redactor.learn(key)
            self._ask_judge()

    def _make_reference_calls(self, driver: Driver) -> None:
        from agentbench.runner.trials.reference_calls import make_calls

        with self._conversation.turn("", ()):
            self.reference = make_calls(self.job.makes, driver, self.context)

    def _watch_whole_state(self, driver: Driver) -> None:
        from agentbench.runner.trials.reference_calls import watch_state

        change = watch_state(driver, self.context, lambda: self.channel.attribution.call)
        references, read_only = self.job.references or {}, self.case.suite.spec.read_only
        self._whole_state = lambda: WholeState(change(), references, read_only)

    def _turns(self) -> Iterator[tuple[TurnInput, list[Step] | None, KeyPath]]:
        spec = self.case.spec
        if spec.user is not None:
            yield spec.user, spec.fake, ()
        for index, turn in enumerate(spec.turns or ()):
            yield turn.input, turn.fake, ("turns", index)
        if play := spec.simulate:
            from agentbench.runner.trials.side_models import SideModel
            from agentbench.runner.trials.simulated_user import user_messages

            channel = self._conversation.side_channel()
            user = SideModel("the model that plays the user", play.model, self.context, channel)
            for message in user_messages(play, self.channel, user.ask):
                yield message, None, ()
                if self.transcript.turns[-1].raised:
                    break

    def _check_names(self) -> None:
        """Raise for a tool or an agent that the case names, but that the agent turned out not to have."""
        for path, message, hint in validation.late_flaws(self.context, self.expectations, self.factory):
            # A remote service shows a tool only by calling it, so a call that is missing is a failure.
            if self.case.agent.is_remote and evaluate(self.expectations, self.transcript).verdict == "failed":
                return
            raise CaseError("setup", message, position=self.case.locate(path), hint=hint)

    def _ask_judge(self) -> None:
        if not (name := self.case.suite.spec.judge_model) or not any(self.expectations.criteria()):
            return
        from agentbench.runner.trials.judge import judge
        from agentbench.runner.trials.side_models import SideModel

        self._judge = self._new_conversation(_CASSETTE_USE[self.job.mode][1], "judge")
        self._judge.open()
        model = SideModel("the judge", name, self.context, self._judge.channel)
        history, redactor = self.case.option("history", []), self._services.redactor
        recorded_in = player.format if (player := self._judge.channel.player) else None
        for judged in judge(self.expectations, self.transcript, history, model.ask, redactor, recorded_in):
            self.channel.report(judged)
        self._judge.check_finished()

    def _recordings(self, error: CaseError | None) -> list[Recording]:
        recordings = self._conversation.recordings(None if self._finished_turns else error)
        return recordings + (self._judge.recordings(error) if self._judge else [])

    def _new_conversation(self, use: CassetteUse, part: str = "") -> Conversation:
        job, case = self.job, self.case
        return Conversation(
            _target(job, job.models[0]),
            cassette_of(job, self._services.redactor, part),
            use,
            meter=self.meter,
            hosts=job.entry.project.hosts,
            script=Script(case.suite.spec.fake, variables(case.row), case.locate),
            http=case.http,
            volatile=case.suite.spec.volatile,
            max_requests=case.max_requests,
        )


def _target(job: Job, name: str | None) -> Target:
    return job.entry.project.model(name or job.model)
