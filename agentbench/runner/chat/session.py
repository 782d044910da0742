"""Chats with a suite's agent, in a trial whose turns a person types."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentbench import patterns
from agentbench.agents import Driver
from agentbench.agents.outside.pauses import tools_to_approve
from agentbench.errors import CaseError, UsageError
from agentbench.intercept import learn_module_secrets, routing
from agentbench.runner.chat.events import ChatEvents, ChatListener
from agentbench.runner.chat.pause import Pause
from agentbench.runner.chat.process import ChatProcess
from agentbench.runner.chat.recorder import ChatRecorder, RecordedTurn
from agentbench.runner.jobs import Job
from agentbench.runner.planning.selection import Selection, jobs_for
from agentbench.runner.trials.trial import Services, Trial
from agentbench.runner.trials.user_errors import Interrupted
from agentbench.signals import Terminated

_HINT = """Name a real model with `--model openai:NAME`, or add a rule to the suite:
  fake:
    - when: hello
      steps: [{say: Hello.}]"""


class ChatSession:
    """Runs its turns on the main thread, where a signal ends even a call that blocks."""

    def __init__(
        self, process: ChatProcess, services: Services, file: Path, model: str | None, listener: ChatListener
    ) -> None:
        """Raise UsageError if nothing could answer, as when a key is missing."""
        loaded = process.loader.load_extra_case(file, {"name": "chat", "user": "", "expect": {"calls": []}})
        chosen = next(jobs_for([loaded.entry], Selection([model] if model else [])))
        self.job, self.factory = Job(loaded.entry, chosen.model, mode="live"), loaded.factory
        self.turns: list[RecordedTurn] = []  # the turns that ended without an error
        self.failed_turns = 0
        self._process, self._listener = process, listener
        self._trial = trial = Trial(self.job, loaded, services)
        self.case, self.is_on_kernel = trial.case, trial.case.agent.kind in ("kernel", "group")
        self._require_models()
        self._channel, self.transcript = trial.channel, trial.transcript
        self._events = events = ChatEvents(listener, self.transcript, is_on_kernel=self.is_on_kernel)
        self._recorder = ChatRecorder(self.transcript)
        self._channel.listeners += [self._recorder, events]
        trial.context.listener = events
        self.setup = self._recorder.setup
        self.notes = trial.context.notes

    @contextmanager
    def open(self) -> Iterator[None]:
        """Start the agent for the block. Raises CaseError if setting up or tearing down fails."""
        agent = self._trial.agent()
        learn_module_secrets()
        with routing(self._channel):
            try:
                with self._interruptible():
                    self._driver: Driver = agent.__enter__()
            except CaseError as error:
                raise self._channel.cause_of(error) from None
            try:
                yield
            finally:
                with self._interruptible():
                    agent.__exit__(None, None, None)

    @property
    def names(self) -> list[str]:
        """The names of the agents that answer. An outside agent's is known once the chat is open."""
        agent = self.case.agent
        members = [member.name for member in agent.group.agents] if agent.group else []
        return members or self._trial.context.agents[:1] or [agent.name]

    @property
    def pause(self) -> Pause | None:
        if not self.turns or self.turns[-1].turn.stop != "paused":
            return None
        return Pause(tools_to_approve(self.transcript), self._trial.context.waits_for or ("approve",))

    def say(self, text: str) -> None:
        """Take a turn. It raises CaseError, or KeyboardInterrupt for Ctrl-C, and the chat can go on."""
        given = pause.read(text) if (pause := self.pause) else text
        self.failed_turns += 1
        self._channel.clear_faults()
        try:
            with self._interruptible():
                try:
                    self._trial.take_turn(self._driver, given, None, ())
                except CaseError as error:
                    raise self._explained(self._channel.cause_of(error), text) from None
                finally:
                    self._events.end_turn()
        finally:
            if self._recorder.latest.turn.reply is not None and self._recorder.latest not in self.turns[-1:]:
                self._recorder.latest.given = given
                self.turns.append(self._recorder.latest)
                self.failed_turns -= 1

    def _explained(self, error: CaseError, text: str) -> CaseError:
        rules = [rule.when for rule in self.case.suite.spec.fake]
        if error.kind != "script" or any(patterns.search(rule, text) for rule in rules):
            return error
        listed = f"The rules are for: {', '.join(f'`{rule}`' for rule in rules)}.\n" * bool(rules)
        return CaseError("script", "the model is `fake`, and no `fake:` rule fits this", hint=listed + _HINT)

    def _require_models(self) -> None:
        for name in self.job.models:
            if not isinstance(model := self.job.entry.project.model(name), str):
                model.require_ready()
        if self.is_on_kernel and set(self.job.models) == {"fake"} and not self.case.suite.spec.fake:
            raise UsageError("the model is `fake`, and the suite has no `fake:` rules", hint=_HINT)

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """End the block at a signal or at the case's `timeout`, even if the agent catches the exception."""
        timeout, signals = self.job.entry.timeout, []

        def interrupt(number: int, _: object) -> None:
            signals.append(number)
            self._channel.fail(CaseError("timeout", "the turn was stopped"))  # nothing more is paid for
            raise Interrupted

        try:
            with _signalling(interrupt, timeout):
                yield
        except (Interrupted, CaseError):
            if not signals:
                raise
        finally:
            self._listener.on_output(self._process.printed())
        if signal.SIGTERM in signals:
            raise Terminated
        if signal.SIGINT in signals:
            raise KeyboardInterrupt
        if signals:
            message = f"the agent was still running after {timeout:g} s"
            raise CaseError("timeout", message, hint="If it needs longer, raise `timeout`.")


@contextmanager
def _signalling(handler: "signal._HANDLER", seconds: float) -> Iterator[None]:
    has_alarm = hasattr(signal, "SIGALRM")  # Windows has none
    numbers = [signal.SIGINT, signal.SIGTERM, *([signal.SIGALRM] if has_alarm else [])]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        if has_alarm:
            signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8))
        yield
    finally:
        if has_alarm:
            signal.setitimer(signal.ITIMER_REAL, 0)
        for number, old in before.items():
            signal.signal(number, old)
