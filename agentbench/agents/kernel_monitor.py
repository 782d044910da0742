"""Observes the built-in kernel, whether a suite or an application built the agent."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

from agentbench.agents.observation import failure, matching_call, observed_channel, running_unasked
from agentbench.agents.stubs import raised_by_stub
from agentbench.channels import events
from agentbench.channels.events import Evidence
from agentbench.kernel import Answer, Function, Outcome, current_agent, monitoring
from agentbench.refs import describe
from agentbench.transcript import UNOBSERVED


class KernelMonitor(monitoring.Monitor):
    """Reports each kernel's requests and calls to the running case."""

    def request(self, functions: Mapping[str, Function]) -> AbstractContextManager[object]:
        if not (channel := observed_channel()):
            return nullcontext()
        for wire_name, function in functions.items():
            channel.attribution.tool_names[wire_name] = function.name, function.plugin
        channel.report(events.RequestAnnounced())
        return channel.attribution.frame(current_agent.get())

    @contextmanager
    def call(self, outcome: Outcome) -> Iterator[None]:
        if not (channel := observed_channel()):
            yield
            return
        asked = outcome.call
        call = channel.builder.calls.get(asked)
        if call is None:  # a kernel that asks its model over HTTP has its own copy of the reply
            call = matching_call(channel, asked.id, asked.name, asked.arguments)
        with channel.start_call(call):
            yield
        if call is None:
            return
        channel.report(events.CallRan(call, outcome.received is not UNOBSERVED))
        channel.report(events.ArgumentsReceived(call, outcome.received))
        if outcome.error is not None:
            channel.report(failure(call, Evidence.KERNEL, outcome.exception or outcome.error, outcome.error))
        elif outcome.raised and not raised_by_stub(outcome.raised):  # a filter caught it
            channel.report(failure(call, Evidence.KERNEL, outcome.raised))
        else:
            channel.report(events.CallReturned(call, Evidence.KERNEL, outcome.result))

    @contextmanager
    def unasked_run(self, outcome: Outcome, *, is_repeat: bool) -> Iterator[None]:
        channel, function = observed_channel(), outcome.function
        assert function
        beside = channel.attribution.call if channel and is_repeat else None
        with running_unasked(function.name, function.plugin, outcome.received, beside) as run:
            run.ran()
            yield
            run.returned(outcome.result, outcome.received)

    def retry(self, arguments: object, error: Exception) -> None:
        if (channel := observed_channel()) and (call := channel.attribution.call):
            channel.report(events.SideRunSeen(call.name, call.plugin, arguments, call, describe(error)))

    def answer(self, answer: Answer) -> None:
        if answer.stop != "done" and (channel := observed_channel()) and not channel.attribution.call:
            channel.report(events.LimitReached(answer.stop, answer.text))


def monitor_kernels() -> None:
    monitoring.monitor = KernelMonitor()
