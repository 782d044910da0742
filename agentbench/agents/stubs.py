"""Answers the calls of a stubbed function."""

import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from itertools import chain, repeat
from typing import Any

from agentbench.agents.event_loop import sleep
from agentbench.channels import Channel
from agentbench.checks.matchers import Fit, fit
from agentbench.errors import AgentbenchError, CaseError, did_you_mean
from agentbench.intercept import own_traffic
from agentbench.kernel.scope import holding
from agentbench.refs import describe
from agentbench.specs import Flaw
from agentbench.suite import Stub
from agentbench.transcript import UNOBSERVED, Tool, as_text, to_json
from agentbench.values import equal, show
from agentbench.wire import Request, Response

being_recorded: ContextVar[str | None] = ContextVar("being_recorded", default=None)  # a stub's name


class StubError(AgentbenchError):
    """A stub raises this on purpose, so it does not fail the case."""


class RecordedError(AgentbenchError):
    """Stands for the exception that a function raised while it was being recorded."""


class StubPlayer:
    """Plays one function's stubs in one case.

    Stubs with the same `when`, or with none, form a queue: each answers one call, and the last one repeats.
    """

    def __init__(self, name: str, stubs: Sequence[Stub], channel: Channel) -> None:
        self._name, self._channel = name, channel
        self._conditional = [(stub.when, _queue(stubs, stub.when)) for stub in stubs if stub.when is not None]
        self._default = _queue(stubs, None)

    async def play(
        self,
        real: Callable[[], Awaitable[Any]],
        arguments: dict[str, Any],
        *,
        implied: dict[str, Any] | None = None,
        blocking: bool = False,
    ) -> Any:
        """Answer one call. With `blocking` it never suspends, as a synchronous function must not.

        `implied` holds further arguments for `when` to match, such as defaults.
        """
        stub = self._next((implied or {}) | arguments)
        if stub.delay and blocking:
            time.sleep(stub.delay)
        elif stub.delay:
            await sleep(stub.delay)
        if stub.recorded:
            return await self._recorded(real, arguments)
        result = await real() if stub.real else to_json(stub.returns)
        if stub.raises:
            raise StubError(stub.raises)
        return _appended(result, stub.append) if stub.append else result

    def _next(self, arguments: dict[str, Any]) -> Stub:
        if not self._conditional:
            return next(self._default)
        given = {name: _plain(value) for name, value in arguments.items()}
        fits = [_when_fit(when, given) for when, _ in self._conditional]
        if True in fits:
            return next(self._conditional[fits.index(True)][1])
        if None in fits:
            when = self._conditional[fits.index(None)][0]
            message = f"the stub of `{self._name}` cannot compare `when: {show(when)}` with {show(given)}"
            hint = "Their types differ. A cell of a CSV file is text: write `{{ order | int }}` for a number."
        elif stub := next(self._default, None):
            return stub
        else:
            message = f"no stub of `{self._name}` fits the arguments {show(given)}"
            hint = "Add one without `when` for all other calls, or `real` to let them run."
        raise self._channel.fail(CaseError("setup", message, hint=hint))

    async def _recorded(self, real: Callable[[], Awaitable[Any]], arguments: dict[str, Any]) -> Any:
        if being_recorded.get():  # A replay answers the outer stub, and never makes this call.
            return await real()
        exchange = self._channel.play_stub(Request("CALL", f"stub://{self._name}", self._storable(arguments)))
        if exchange.response is None:
            try:
                # Only its result is played back, so its own requests go out unrecorded.
                with own_traffic(threads=True), holding(being_recorded, self._name):
                    outcome = {"returns": await real()}
            except Exception as error:
                outcome = {"raises": describe(error)}
            self._channel.finish(exchange, Response(body=self._storable(outcome)))
        assert exchange.response
        if "raises" in exchange.response.body:
            raise RecordedError(exchange.response.body["raises"])
        return to_json(exchange.response.body["returns"])

    def _storable(self, value: object) -> Any:
        try:
            return to_json(value)
        except ValueError as error:
            message = f"`{self._name}` cannot be recorded: {error}"
            raise self._channel.fail(CaseError("setup", message)) from None


def _queue(stubs: Sequence[Stub], when: object) -> Iterator[Stub]:
    own = [stub for stub in stubs if equal(stub.when, when)]
    return chain(own, repeat(own[-1])) if own else iter(())


def _when_fit(when: dict[str, Any], arguments: dict[str, Any]) -> Fit:
    """Match the arguments that `when` names. A null that it cannot apply to counts as left out."""
    if (found := fit(when, arguments, wide=True)) is not None:
        return found
    return fit(when, {name: value for name, value in arguments.items() if value is not None}, wide=True)


def _appended(result: object, text: str) -> str:
    return text if result is None else as_text(_plain(result)) + text


def _plain(value: object) -> Any:
    plain = json_or(value, UNOBSERVED)
    return str(value) if plain is UNOBSERVED else plain


def json_or(value: object, default: object) -> Any:
    """Return a JSON copy of a tool's argument or result, or `default` for an object such as a connection."""
    try:
        return value if value is UNOBSERVED else to_json(value)
    except Exception:  # A user's serializer may raise anything.
        return default


def names_of(tool: Tool) -> tuple[str, ...]:
    """Return the names by which a stub may replace a tool, the most exact first."""
    return (f"{tool.plugin}.{tool.name}", tool.name) if tool.plugin else (tool.name,)


def stub_flaws(stubs: Iterable[str], tools: Sequence[Tool]) -> Iterator[Flaw]:
    """Find the stubs that name no tool, since they would let the real function run."""
    for name in stubs:
        if ":" not in name and not any(name in names_of(tool) for tool in tools):
            known = [names_of(tool)[0 if "." in name else -1] for tool in tools]
            yield Flaw(("stubs", name), f"the agent has no tool `{name}` to stub", did_you_mean(name, known))


def raised_by_stub(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, StubError) or raised_by_stub(error.__cause__))
