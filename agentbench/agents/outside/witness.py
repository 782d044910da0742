"""What the wire lacks: who is asking, and how each call really ended. Outside a case it notes nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from agentbench.agents.stubs import raised_by_stub
from agentbench.channels import Asker, TranscriptBuilder
from agentbench.channels.transcript_builder import has_arguments
from agentbench.errors import AgentbenchError
from agentbench.kernel.scope import holding
from agentbench.refs import describe, user_trace
from agentbench.transcript import UNOBSERVED, Call, Tool, to_json


@dataclass(slots=True)
class Run:
    """A tool at work. `call` is None if no model asked for it."""

    call: Call | None = None
    parent: Call | None = None  # to which its own model requests are booked

    def returned(self, result: object, received: object = UNOBSERVED) -> None:
        """Ignored after `failed`: frameworks go on with a message for the model."""
        if self.call and self.call.error is None:
            with suppress(ValueError):  # then the wire says what the framework made of it
                self.call.result, self.call.result_text = to_json(result), None
                self.call.received = received if received is UNOBSERVED else to_json(received)

    def failed(self, error: BaseException | str) -> None:
        if not (call := self.call) or call.error is not None:
            return
        call.result = UNOBSERVED
        call.error = str(error) if isinstance(error, str | AgentbenchError) else describe(error)
        if not isinstance(error, str):
            call.error_by_stub, call.trace = raised_by_stub(error), user_trace(error)


@dataclass(slots=True)
class Witness:
    """One case's. It answers the builder's question of who is asking."""

    builder: TranscriptBuilder
    name: str  # of the agent, where the framework gives none
    plugins: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # wire name → name and plugin
    announced: int = 0  # model requests that a framework set out to make
    seen: int = 0
    speaker: str | None = None  # the latest, apart from tools
    _claimed: set[str] = field(default_factory=set)

    def identify(self, tools: dict[str, Tool]) -> Asker:
        self.seen += 1
        for wire in tools.keys() & self.plugins.keys():
            tools[wire] = replace(tools[wire], name=self.plugins[wire][0], plugin=self.plugins[wire][1])
        speaker, parent = _speaker.get() or self.name, current_run().parent
        self.speaker = self.speaker if parent else speaker
        return Asker(tools, speaker, parent)

    def claim(self, id: str, name: str, arguments: object, parent: Call | None) -> Call | None:
        """The call that a framework is about to run, whose id may be repeated or the framework's own."""
        best: tuple[tuple[Any, ...], Call] | None = None
        for asked, call in list(self.builder.heard.items()):
            if asked.name != name:
                continue
            alike = (
                has_arguments(call, arguments) if isinstance(arguments, Mapping) else call.args == arguments
            )
            is_new = call.id not in self._claimed and call.result is UNOBSERVED and call.error is None
            rank = (asked.id == id, call.parent == (parent and parent.id), call.round, alike, is_new)
            if (asked.id == id or (alike and is_new)) and (best is None or rank > best[0]):
                best = rank, call
        if best is None:
            return None
        call = best[1]
        self._claimed.add(call.id)
        call.error, call.error_by_stub, call.trace = None, False, ""  # a retry counts by its last attempt
        return call


witness: ContextVar[Witness | None] = ContextVar("witness", default=None)
_speaker: ContextVar[str | None] = ContextVar("speaker", default=None)
_run: ContextVar[Run | None] = ContextVar("run", default=None)


def asking(agent: str | None) -> None:
    """Says that this agent is about to make a model request, in this task or thread."""
    if case := witness.get():
        case.announced += 1
        speaking(agent)


def speaking(agent: str | None) -> None:
    """Says whose the model requests of this task or thread are from here on."""
    _speaker.set(agent)


def naming(wire_name: str, name: str, plugin: str | None) -> None:
    """Says what a tool's name on the wire stands for."""
    if case := witness.get():
        case.plugins[wire_name] = name, plugin


@contextmanager
def running(
    id: str | None, name: str, arguments: object, *, pauses: tuple[type[BaseException], ...] = ()
) -> Iterator[Run]:
    """Around one call of a tool. An exception fails the call, unless it is one of the `pauses`."""
    case, outer = witness.get(), current_run()
    call = case.claim(id, name, arguments, outer.parent) if case and id is not None else None
    run = Run(call, call or outer.parent)
    with holding(_run, run), holding(_speaker, _speaker.get()):
        try:
            yield run
        except pauses:
            raise
        except Exception as error:
            run.failed(error)
            raise


def current_run() -> Run:
    return _run.get() or Run()


def current_speaker() -> str | None:
    return _speaker.get()
