"""Turns `url:` into an AgentFactory, and reports what a service says it has done."""

from functools import partial

from agentbench.agents.case_context import AgentFactory, CaseContext, Driver
from agentbench.agents.outside.adapter import Answer
from agentbench.agents.outside.driver import OutsideDriver
from agentbench.agents.outside.pauses import fit_to_pause
from agentbench.agents.outside.process import find_program
from agentbench.agents.outside.services.a2a import A2A
from agentbench.agents.outside.services.ag_ui import AgUi
from agentbench.agents.outside.services.clients import RemoteClient, ServiceClient, StartedClient
from agentbench.agents.outside.services.openai import OpenAI
from agentbench.agents.outside.services.plain_json import PlainJson
from agentbench.agents.outside.services.ports import fixed_port
from agentbench.agents.outside.services.protocol import ReportedCall, ServiceError, ServiceProtocol
from agentbench.agents.watching.watcher import known_tool
from agentbench.channels import events
from agentbench.channels.events import Evidence
from agentbench.refs import describe
from agentbench.suite import Case
from agentbench.transcript import UNOBSERVED, Call, Stop, Tool, to_json
from agentbench.turn_input import TurnInput

_PROTOCOLS: dict[str, type[ServiceProtocol]] = {
    "json": PlainJson,
    "openai": OpenAI,
    "a2a": A2A,
    "ag-ui": AgUi,
}


def service_factory(case: Case) -> AgentFactory:
    if not case.agent.start:
        return AgentFactory(_RemoteDriver, models=("own",))
    path = ("agent", "start")
    program, folder = find_program(case.agent.start[0], case, path), case.folder(path).resolve()
    # A word such as `app:app` names the module that a Python server loads.
    modules = [word.partition(":")[0].replace(".", "/") + ".py" for word in case.agent.start if ":" in word]
    code = [folder / word for word in (*case.agent.start, *modules)]
    return AgentFactory(partial(_start, program), code=code, shared=fixed_port(case.agent) is not None)


def _start(program: str, context: CaseContext) -> Driver:
    turns = _ServiceTurns(context, StartedClient(context, program))
    driver = OutsideDriver(context, turns.ask, turns.protocol.takes)
    if turns.protocol.reports_calls:
        context.channel.report(events.OutsideAgentStarted(is_watched=True, reports_calls=True))
    return driver


class _RemoteDriver:
    """Drives a service whose model cannot be seen. Its calls are those that it reports."""

    def __init__(self, context: CaseContext) -> None:
        turns = _ServiceTurns(context, RemoteClient(context))
        self._context, self._ask = context, turns.ask
        self._report, self._name = context.channel.report, context.case.agent.name
        self.root, self.takes = context.fixture, turns.protocol.takes
        context.agents.append(self._name)
        self._report(events.ToolsFound([known_tool(name) for name in context.case.agent.known_tools]))
        hint = "With `start`, the harness runs the service and sees its model."
        self._report(events.NotSeen(["usage"], "the model of a remote service cannot be seen", hint))
        if not turns.protocol.reports_calls:
            hint += " If its JSON lists its calls, name the path in `agent.calls`."
            self._report(events.NotSeen(["calls"], "the remote service does not report its calls", hint))

    def respond(self, given: TurnInput) -> tuple[str, Stop]:
        answer = self._ask(fit_to_pause(given, self._context))
        self._context.waits_for = answer.waits_for
        self._report(events.AnswersGiven([(self._name, answer.text)]))
        return answer.text, answer.stop


class _ServiceTurns:
    """Takes a case's turns through a protocol, and adds what the service reports to what the wire showed."""

    def __init__(self, context: CaseContext, client: ServiceClient) -> None:
        spec, history = context.case.agent, to_json(context.case.option("history", []))
        self.protocol = _PROTOCOLS[spec.protocol](spec, history, client.session, client.post)
        self.protocol.check()
        self._client, self._name = client, spec.name
        self._builder, self._report = context.channel.builder, context.channel.report
        self._calls: dict[ReportedCall, Call] = {}

    def ask(self, given: TurnInput) -> Answer:
        try:
            answer = self.protocol.ask(given)
        except ServiceError as error:
            raise self._client.explained(error) from None
        except (AttributeError, LookupError, TypeError) as error:
            # A service may send any shape at all. Catching that here keeps the protocols simple.
            problem = f"the service's answer does not follow its protocol ({describe(error)})"
            raise self._client.explained(ServiceError(problem)) from None
        for step in answer.steps:
            if isinstance(step, ReportedCall):
                self._report_outcome(step, self._call_of(step))
            elif all(message.text != step for message in self._builder.turn.messages):
                self._report(events.StepReported(self._name, text=step))
        waits_for = ("approve", "resume") if answer.stop == "paused" else ()
        return Answer(answer.text, answer.stop, waits_for=waits_for)

    def _call_of(self, reported: ReportedCall) -> Call:
        """Return the call on the wire that the service means, or else adds one."""
        if reported not in self._calls:
            taken = {call.id for call in self._calls.values()}
            namesakes = [c for c in self._builder.turn.calls if c.name == reported.name and c.id not in taken]
            if not namesakes:
                self._report(events.ToolsFound([Tool(reported.name)]))
                self._report(events.StepReported(self._name, call=reported.name, args=reported.args))
                namesakes = self._builder.turn.calls[-1:]
            self._calls[reported] = next((c for c in namesakes if c.args == reported.args), namesakes[0])
        return self._calls[reported]

    def _report_outcome(self, reported: ReportedCall, call: Call) -> None:
        if reported.is_waiting:
            self._report(events.CallPaused(call))
        elif reported.is_declined:
            self._report(events.CallDeclined(call))
        elif reported.error:
            self._report(events.CallFailed(call, Evidence.ADAPTER, reported.error))
        elif reported.result is not UNOBSERVED and not call.has_ended:
            self._report(events.CallReturned(call, Evidence.WIRE, reported.result))
