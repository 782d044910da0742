"""Holds the part of the kernel that the tool loop needs: its services, functions and filters."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from agentbench.errors import UsageError, did_you_mean
from agentbench.kernel.filters import Filter, FilterKind
from agentbench.kernel.function import Function, by_wire_name
from agentbench.kernel.records import Outcome
from agentbench.kernel.services import Service

F = TypeVar("F", bound=Filter)
RunSync = Callable[[Callable[[], Any]], Awaitable[Any]]


async def _in_thread(work: Callable[[], Any]) -> Any:
    import asyncio  # It is slow to import, and an offline run does not need it.

    return await asyncio.to_thread(work)


class BaseKernel:
    """Holds the models, the functions and the filters. `run_sync` runs all synchronous user code."""

    def __init__(self, service: Service | str | None = None, *, run_sync: RunSync = _in_thread) -> None:
        self.filters: dict[FilterKind, list[Filter]] = {"function": [], "prompt": [], "auto_invocation": []}
        self.observers: list[Callable[[Outcome], None]] = []  # Each is told of a model's calls.
        self._run_sync = run_sync
        self._services: dict[str, Service] = {}
        self._default: Service | None = None
        self._functions: dict[tuple[str | None, str], Function] = {}
        self._wire_names: dict[str, Function] | None = None
        if service is not None:
            self.add_service(service)

    def add_service(self, service: Service | str, id: str = "default", default: bool = False) -> None:
        """Add a model, such as `"openai:NAME"`. The first is the default, unless another sets `default`."""
        if id in self._services:
            raise UsageError(f"there is already a service `{id}`", hint="Give this one another `id`.")
        if isinstance(service, str):
            from agentbench.providers import LiveService

            service = LiveService(service)
        self._services[id] = service
        if default or id == "default" or len(self._services) == 1:
            self._default = service

    def service(self, choice: Service | str | None = None) -> Service:
        """Return the service of this id, or the default. If none was added, the environment names one."""
        if isinstance(choice, str):
            if choice not in self._services:
                hint = did_you_mean(choice, self._services) or "Add it with `add_service(service, id=…)`."
                raise UsageError(f"there is no service `{choice}`", hint=hint)
            return self._services[choice]
        if choice is not None:
            return choice
        if self._default is None:
            from agentbench.providers import default_service

            self._default = default_service()
        return self._default

    def add_function(self, function: Function) -> None:
        if not isinstance(function, Function):
            raise UsageError("`add_function` takes a Function", hint="Give marked functions to `add_plugin`.")
        if (function.plugin, function.name) in self._functions:
            raise UsageError(
                f"there is already a function `{function.full_name}`", hint="Rename one of them."
            )
        self._functions[function.plugin, function.name] = function
        self._wire_names = None

    @property
    def functions(self) -> list[Function]:
        return list(self._functions.values())

    @property
    def wire_names(self) -> dict[str, Function]:
        """Return the functions, by the names that the model sees."""
        if self._wire_names is None:
            self._wire_names = by_wire_name(self.functions)
        return self._wire_names

    def add_filter(self, kind: FilterKind, filter: Filter) -> None:
        """Add an `async def filter(context, next)`. The first of a kind is outermost."""
        if kind not in self.filters:
            raise UsageError(f"unknown kind of filter `{kind}`", hint=did_you_mean(kind, self.filters))
        if not _is_async(filter):
            raise UsageError(
                f"the filter `{getattr(filter, '__name__', type(filter).__name__)}` is not async",
                hint="Write it as `async def name(context, next)`, and go on with `await next(context)`.",
            )
        self.filters[kind].append(filter)

    def filter(self, kind: FilterKind) -> Callable[[F], F]:
        """Return a decorator that adds a filter of this kind."""

        def add(filter: F) -> F:
            self.add_filter(kind, filter)
            return filter

        return add

    async def run(self, code: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        """Call the user's code, whether it is sync or async."""

        def work() -> Any:
            try:
                return code(*args, **keywords)
            except StopIteration as error:  # A future cannot carry it, and would never finish.
                raise RuntimeError("the function raised StopIteration") from error

        result = work() if _is_async(code) else await self._run_sync(work)
        return await result if inspect.isawaitable(result) else result


def _is_async(code: object) -> bool:
    return inspect.iscoroutinefunction(code) or (
        callable(code) and not inspect.isroutine(code) and inspect.iscoroutinefunction(code.__call__)
    )
