"""Takes an outside agent through its turns, and raises if its model requests could not be seen."""

import inspect
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from agentbench.agents.case_context import CaseContext
from agentbench.agents.coercion import as_received
from agentbench.agents.kernel_monitor import monitor_kernels
from agentbench.agents.observation import failure
from agentbench.agents.outside.adapter import Answer, Respond
from agentbench.agents.outside.function import checked_reply
from agentbench.agents.outside.pauses import fit_to_pause
from agentbench.agents.watching import Watcher, listed_by, with_functions
from agentbench.channels import events
from agentbench.channels.events import CallFailed, Evidence
from agentbench.checks.coverage import NO_REQUEST
from agentbench.errors import CaseError
from agentbench.refs import describe
from agentbench.transcript import UNOBSERVED, Stop
from agentbench.turn_input import TurnInput

_UNSEEN_REQUEST = "the agent asked a model in a way that cannot be seen"


class OutsideDriver:
    """Drives one conversation. `names` are those of the agents in it, the first being the default speaker."""

    def __init__(
        self,
        context: CaseContext,
        respond: Respond,
        takes: Sequence[str],
        names: Sequence[str | None] = (),
        watch: Mapping[str, Any] | None = None,
    ) -> None:
        spec, channel = context.case.agent, context.channel
        self.root, self.takes = context.fixture, takes
        self._context, self._respond = context, respond
        self._builder, self._report = channel.builder, channel.report
        self._name = next(iter(names), None) or spec.name
        monitor_kernels()
        channel.attribution.start(self._name)
        watcher = Watcher(channel, with_functions(listed_by(context.case), watch), spec.known_tools)
        if spec.python or spec.factory:  # The tools of any other kind run in another process.
            context.exits.enter_context(watcher.watching(context.loop))
        context.agents += [self._name, *filter(None, names)]
        context.exits.push(self._check_model_was_asked)

    def respond(self, given: TurnInput) -> tuple[str, Stop]:
        given = fit_to_pause(given, self._context)
        try:
            found = self._respond(given)
            found = self._context.loop.run(found) if inspect.isawaitable(found) else found
        except Exception as error:
            self._report_crash(error)
            if self._builder.announced_requests > self._builder.requests:
                self._report(events.NotSeen(("calls", "usage"), _UNSEEN_REQUEST))
            raise
        finally:
            self._infer_from_schemas()
        if self._builder.announced_requests > self._builder.requests:
            hint = "Only HTTP requests are seen. A test model, a cache or a model in this process is not."
            raise CaseError("unobserved", _UNSEEN_REQUEST, hint=hint)
        answer = found if isinstance(found, Answer) else Answer(checked_reply(found))
        self._context.waits_for = answer.waits_for
        self._report_answers(answer)
        return answer.text, answer.stop

    def _report_answers(self, answer: Answer) -> None:
        """Report who gave each answer. One that names no agent is from the one whose model wrote it."""
        messages = [message for message in self._builder.turn.messages if message.parent is None]
        answers = []
        for agent, text in answer.said or [(None, answer.text)]:
            fitting = [m for m in messages if m.text == text and agent in (None, m.agent)]
            if message := fitting[0 if answer.said else -1] if fitting else None:
                messages = messages[messages.index(message) + 1 :]
            speaker = message.agent if message else agent or self._builder.last_speaker
            answers.append((speaker or self._name, text))
        self._report(events.AnswersGiven(answers))

    def _report_crash(self, error: Exception) -> None:
        """Fail the call whose function the traceback names, in case no adapter saw its exception."""
        waiting = [call for call in self._builder.turn.calls if not call.has_ended]
        functions = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}
        is_reported = any(call.error == describe(error) for call in self._builder.turn.calls)
        raiser = next((call for call in waiting if call.name in functions), None)
        if raiser and not is_reported:
            self._report(failure(raiser, Evidence.INFERENCE, error))
        for call in waiting:
            if not self._builder.has_tool(call.name):
                self._report(CallFailed(call, Evidence.INFERENCE, f"There is no function `{call.name}`."))
        self._infer_from_schemas()
        self._report(events.AgentRaised())

    def _infer_from_schemas(self) -> None:
        """Report the arguments that each tool most likely got, and the calls that no tool could take."""
        for call in list(self._builder.calls.values()):
            schema = self._builder.schema_of(call)
            if call.has_ended:
                if call.received is UNOBSERVED and isinstance(call.args, dict):
                    self._report(events.ArgumentsReceived(call, as_received(call.args, schema)))
            elif "properties" in schema and not isinstance(call.args, dict):
                message = f"The arguments of `{call.name}` are not a valid JSON object."
                self._report(CallFailed(call, Evidence.INFERENCE, message))

    def _check_model_was_asked(self, raised: object, *_: object) -> None:
        """Make it an error if a case on a real model never reached it, since it then tests nothing."""
        context, transcript = self._context, self._builder.transcript
        if self._builder.requests or transcript.gaps or not transcript.turns:
            return
        spec = context.case.spec
        expects = [spec.expect, context.case.suite.spec.always, *(turn.expect for turn in spec.turns or ())]
        none_is_expected = any(expect and expect.expects_no_request for expect in expects)
        has_raised = raised or any(turn.raised for turn in transcript.turns)
        if not (has_raised or none_is_expected) and context.models(None) != "fake":
            context.channel.fail(CaseError("unobserved", NO_REQUEST.reason, hint=NO_REQUEST.hint))
