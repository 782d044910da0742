"""Makes a case's `context`: what a framework passes to the agent's tools beside their arguments."""

import inspect
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, get_args, get_origin, get_type_hints

from agentbench.agents.case_context import CaseContext
from agentbench.agents.outside.function import takes
from agentbench.errors import CaseError, UsageError
from agentbench.suite import Case
from agentbench.transcript import to_json

_PATH = ("agent", "context")
_SIGNS_OF_NONE = re.compile(r"'NoneType' object|Context variable not found")
_HINT = "If the agent needs `deps` or a `context`, give it under `agent`: `context: app.py:make_context`."


def context_function(case: Case) -> Callable[[], Any] | None:
    """Import the function that makes the context, if the case names one."""
    if not isinstance(reference := case.agent.context, str):
        return None
    function = case.resolve(reference, _PATH)
    if not (callable(function) and takes(function, 0)):
        message = f"`{reference}` cannot be called without arguments"
        hint = "Name a function that makes a new context for each case, or write a mapping."
        raise UsageError(message, position=case.locate(_PATH), hint=hint)
    return function  # type: ignore[no-any-return]


def new_context(context: CaseContext, kind: Any) -> Any:
    """Make the context. A mapping becomes an instance of `kind`, if the agent declares such a class."""
    function = context_function(context.case)
    value = function() if function else to_json(context.case.agent.context)
    value = context.loop.run(value) if inspect.iscoroutine(value) else value
    if type(value) is not dict or not inspect.isclass(kind) or kind in (object, type(None), Any):
        return value
    try:
        return _instance(kind, value)
    except (TypeError, ValueError) as error:
        message = f"`context` does not fit the agent's `{kind.__name__}`: {error}"
        raise CaseError("setup", message, position=context.case.locate(_PATH)) from None


def _instance(kind: type, values: dict[str, Any]) -> Any:
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    if issubclass(kind, dict):  # a TypedDict
        return values
    inspect.signature(kind).bind(**values)  # pydantic would drop a misspelt key
    try:
        return TypeAdapter(kind).validate_python(values)
    except PydanticUserError:  # It is a class that pydantic does not know.
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}") from None


def annotated_type(functions: Iterable[Any], wrapper: type) -> Any:
    """Return the `T` of the first parameter of these functions that is annotated as `wrapper[T]`."""
    for function in filter(callable, functions):
        with suppress(NameError, TypeError):
            for annotation in get_type_hints(function).values():
                if inspect.isclass(origin := get_origin(annotation)) and issubclass(origin, wrapper):
                    return get_args(annotation)[0]
    return None


def hint_at_context(context: CaseContext, _type: object, error: BaseException | None, _trace: object) -> None:
    """Add a note when a case without a context ends, if one of its errors looks like the lack of one."""
    errors = [call.error or "" for call in context.channel.builder.transcript.calls]
    errors += [error.message] if isinstance(error, CaseError) else []
    if any(map(_SIGNS_OF_NONE.search, errors)):
        context.notes.append(_HINT)
