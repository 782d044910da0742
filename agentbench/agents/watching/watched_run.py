"""Reports how one run of a watched function ends. A generator is followed through each of its steps."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextvars import ContextVar
from inspect import isawaitable
from types import AsyncGeneratorType, FunctionType, GeneratorType
from typing import Any

from agentbench.agents.observation import ToolRun
from agentbench.channels import Channel
from agentbench.channels.events import Evidence
from agentbench.kernel.scope import holding
from agentbench.refs import describe
from agentbench.transcript import UNOBSERVED, Call

# These pass through a function without being its failure.
_NO_FAILURES = {"KeyboardInterrupt", "GeneratorExit", "GraphBubbleUp"}
_PLAIN = (str, dict, list, int, float, bool, type(None))

innermost_run: ContextVar["WatchedRun | None"] = ContextVar("watched_run", default=None)


class WatchedRun:
    """`with run:` surrounds the function's code. A run that did not start its call can only fail it."""

    def __init__(
        self, channel: Channel, call: Call, function: FunctionType, *, starts_call: bool, reports: bool = True
    ) -> None:
        self.call, self.function, self.starts_call = call, function, starts_call
        self.reports = reports  # It does not where a framework reports how the call ends.
        self.is_own_code = True  # It is not a decorator around the tool.
        self.raised: BaseException | None = None
        self.has_returned = False  # A generator function returns before its first step.
        self._attribution = channel.attribution
        self._outcome = ToolRun(call if reports else None, channel, Evidence.FUNCTION)

    @property
    def error(self) -> str | None:
        return None if self.raised is None else describe(self.raised)

    def __enter__(self) -> None:
        self._innermost = holding(innermost_run, self)
        self._innermost.__enter__()
        if self.starts_call:
            self._frame = self._attribution.frame(self.call.agent, self.call)
            self._frame.__enter__()

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        self.has_returned = True
        if self.starts_call:
            self._frame.__exit__()
        self._innermost.__exit__()
        del self._innermost  # It refers back to this run, so the case's objects would wait for the collector.
        if error is None:
            return
        kinds = [base.__name__ for base in type(error).__mro__]
        if "GraphInterrupt" in kinds:
            self._outcome.paused()
        elif _NO_FAILURES.isdisjoint(kinds):
            self.raised = error
            self._outcome.failed(error)

    async def awaiting(self, coroutine: Awaitable[Any]) -> Any:
        with self:
            return self.pass_on(await coroutine)

    def pass_on(self, result: Any) -> Any:
        """Report the function's result, unless its work is yet to come. Return what its caller is to get."""
        if type(result) not in _PLAIN:
            if isinstance(result, AsyncGeneratorType):
                return self._follow_async(result)
            if isawaitable(result):
                return result
            if isinstance(result, Iterator):
                return self._follow(result) if isinstance(result, GeneratorType) else result
        self._report(result)
        return result

    def _report(self, result: Any) -> None:
        if self.starts_call:
            self._outcome.returned(result)

    def _follow(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        resume: Callable[[Any], Any] = generator.send
        value = None
        while True:
            with self:
                try:
                    item = resume(value)
                except StopIteration as end:
                    self._report(UNOBSERVED)
                    return end.value
            try:
                resume, value = generator.send, (yield item)
            except BaseException as error:  # This includes the GeneratorExit that closes it.
                resume, value = generator.throw, error

    async def _follow_async(self, generator: AsyncGenerator[Any, Any]) -> AsyncGenerator[Any, Any]:
        resume: Callable[[Any], Any] = generator.asend
        value = None
        while True:
            with self:
                try:
                    item = await resume(value)
                except StopAsyncIteration:
                    self._report(UNOBSERVED)
                    return
            try:
                resume, value = generator.asend, (yield item)
            except BaseException as error:
                resume, value = generator.athrow, error
