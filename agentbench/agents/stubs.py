"""What happens in place of a stubbed function."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from itertools import chain, repeat
from typing import Any

from agentbench.channels import Channel
from agentbench.errors import AgentbenchError, CaseError, did_you_mean
from agentbench.intercept import own_traffic
from agentbench.kernel.scope import holding
from agentbench.refs import describe
from agentbench.specs import Flaw
from agentbench.suite import Stub
from agentbench.transcript import Tool, to_json
from agentbench.wire import Request, Response

being_recorded: ContextVar[str | None] = ContextVar("being_recorded", default=None)  # a stub's name


class StubError(AgentbenchError):
    """Raised on purpose, so it does not fail the case."""


class RecordedError(AgentbenchError):
    """What a function raised while it was being recorded."""


class StubPlayer:
    """Plays one function's stubs in one case, one for each call in turn. The last one repeats."""

    def __init__(self, name: str, stubs: Sequence[Stub], channel: Channel) -> None:
        self._name, self._channel = name, channel
        self._stubs = chain(stubs, repeat(stubs[-1]))

    async def play(self, real: Callable[[], Awaitable[Any]], arguments: dict[str, Any]) -> Any:
        stub = next(self._stubs)
        if stub.recorded:
            return await self._recorded(real, arguments)
        result = await real() if stub.real else to_json(stub.returns)
        if stub.raises:
            raise StubError(stub.raises)
        return result

    async def _recorded(self, real: Callable[[], Awaitable[Any]], arguments: dict[str, Any]) -> Any:
        if being_recorded.get():  # the outer one will be played back, and this call will not come
            return await real()
        exchange = self._channel.play_stub(Request("CALL", f"stub://{self._name}", self._storable(arguments)))
        if exchange.response is None:
            try:
                # Only its result is played back, so what it does is its own affair.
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
            raise self._channel.fail(
                CaseError("setup", f"`{self._name}` cannot be recorded: {error}")
            ) from None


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
