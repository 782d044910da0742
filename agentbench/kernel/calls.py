"""Runs one function through its filters, and tells the model how it went."""

import re
from pathlib import PurePath
from typing import Any

from agentbench.errors import AgentbenchError, CaseError, did_you_mean
from agentbench.kernel import monitoring, telemetry
from agentbench.kernel.base import BaseKernel
from agentbench.kernel.filters import AutoInvocationContext, FunctionContext, through
from agentbench.kernel.function import Function
from agentbench.kernel.records import Outcome
from agentbench.kernel.scope import current_call, current_kernel, holding
from agentbench.kernel.services import Message
from agentbench.kernel.validation import Arguments
from agentbench.transcript import MAX_RESULT_CHARACTERS, UNOBSERVED, as_text, to_json
from agentbench.wire import parse_arguments
from agentbench.wire.records import ToolCall

# These parts of an error's text differ between two runs, and so would make a cassette stale.
_UNSTABLE = r" at 0x[0-9a-fA-F]+|\s+For further information visit https://errors\.pydantic\S+"


class Invocation:
    """Validates a function's arguments, and runs it inside the function filters."""

    def __init__(self, function: Function, given: Arguments, *, is_asked: bool = True) -> None:
        self.function, self.given, self._is_asked = function, given, is_asked
        # This comes before any filter, so that a guard cannot be passed by spelling 500 as "500".
        self.valid = function.validate(given)
        self.received: Any = UNOBSERVED
        self.raised: Exception | None = None

    async def run(self, outer: FunctionContext) -> None:
        context = FunctionContext(outer.kernel, outer.function, outer.arguments)
        await through(outer.kernel.filters["function"], self._invoke, context)
        outer.arguments, outer.result = context.arguments, context.result

    async def _invoke(self, context: FunctionContext) -> None:
        arguments = self._checked(context.arguments)
        received = {name: _json_or_type(value) for name, value in arguments.items()}
        if self.raised is not None:
            monitoring.monitor.retry(self.received, self.raised)
        elif self.received is not UNOBSERVED or not self._is_asked:
            await self._invoke_unasked(context, arguments, received)
            return
        self.received, self.raised = received, None
        try:
            with holding(current_kernel, context.kernel):
                context.result = await context.kernel.run(context.function.invoke, **arguments)
        except Exception as error:
            self.raised = error
            raise

    async def _invoke_unasked(self, context: FunctionContext, arguments: Arguments, received: Any) -> None:
        outcome = Outcome(ToolCall("", self.function.name, ""), self.function, received)
        with (
            monitoring.monitor.unasked_run(outcome, is_repeat=self._is_asked),
            holding(current_kernel, context.kernel),
        ):
            context.result = outcome.result = await context.kernel.run(context.function.invoke, **arguments)

    def _checked(self, arguments: Arguments) -> Arguments:
        """Validate the arguments that filters have changed. Coercing the others twice might change them."""
        kept = {name: value for name, value in arguments.items() if value is self.valid.get(name, UNOBSERVED)}
        if len(kept) == len(arguments) == len(self.valid):
            return arguments
        changed = {name: value for name, value in arguments.items() if name not in kept}
        as_given = {name: value for name, value in self.given.items() if name in kept}
        return self.function.validate(as_given | changed) | kept


async def answer_call(
    kernel: BaseKernel, call: ToolCall, allowed: bool, history: list[Message], round: int
) -> Outcome:
    """Run or reject a call, and tell the kernel's observers."""
    outcome = Outcome(call, kernel.wire_names.get(call.name))
    with monitoring.monitor.call(outcome), telemetry.tool(outcome), holding(current_call, call):
        try:
            invocation = _validated(outcome, kernel, allowed)
            if invocation is not None:
                await _run(outcome, invocation, kernel, history, round)
        except CaseError:  # A model has failed or the test is broken, which the model cannot mend.
            raise
        except (Exception, SystemExit) as error:
            outcome.error, outcome.exception = _describe(error), error
    for observer in kernel.observers:
        observer(outcome)
    return outcome


def _validated(outcome: Outcome, kernel: BaseKernel, allowed: bool) -> Invocation | None:
    """Return the call's invocation, or else write into the outcome why the call is rejected."""
    name = outcome.call.name
    if not allowed:
        outcome.error = "No function may be called now. Answer in text."
    elif outcome.function is None:
        outcome.error = f"There is no function `{name}`. {did_you_mean(name, kernel.wire_names)}".strip()
    elif (arguments := _object_in(outcome.call.arguments)) is None:
        outcome.error = f"The arguments of `{name}` are not a valid JSON object. Call it again with one."
    else:
        try:
            return Invocation(outcome.function, arguments)
        except ValueError as error:
            outcome.error = f"Wrong arguments for `{name}`: {error}. Mend them and call it again."
    return None


def _object_in(text: str) -> Arguments | None:
    try:
        value = parse_arguments(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


async def _run(
    outcome: Outcome, invocation: Invocation, kernel: BaseKernel, history: list[Message], round: int
) -> None:
    arguments = dict(invocation.valid)
    context = AutoInvocationContext(kernel, invocation.function, arguments, history=history, round=round)
    try:
        await through(kernel.filters["auto_invocation"], invocation.run, context)
    finally:
        outcome.received, outcome.terminate = invocation.received, context.terminate
        outcome.raised = invocation.raised
    try:
        result = to_json(context.result)
    except ValueError as error:
        raise AgentbenchError(f"`{outcome.call.name}` returned something that is not JSON: {error}") from None
    if len(as_text(result)) > MAX_RESULT_CHARACTERS:
        limit = f"the limit of {MAX_RESULT_CHARACTERS:,} characters"
        raise AgentbenchError(f"`{outcome.call.name}` returned more than {limit}")
    outcome.result = result


def _json_or_type(value: object) -> Any:
    try:
        return to_json(value)
    except ValueError:  # It is a default, such as a sentinel.
        return f"<{type(value).__name__}>"


def _describe(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.strerror and isinstance(error.filename, str):
        text = f"{error.strerror}: {PurePath(error.filename).name}"
    if not isinstance(error, AgentbenchError):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    return re.sub(_UNSTABLE, "", text)
