"""Defines the check key `python`, which calls a user's function with a copy of the transcript."""

import pickle
import traceback
from collections.abc import Coroutine, Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, NoReturn

from agentbench.checks.coverage import gap_error
from agentbench.checks.field_parsers import FieldParser, below, one_or_more
from agentbench.checks.keys.base import CheckKey, Rule
from agentbench.checks.scope import Failure, LazyFailure, Scope
from agentbench.errors import CaseError
from agentbench.specs import FlawsError, Name, Spec, validate
from agentbench.transcript import Call, Gap, Transcript
from agentbench.values import as_list


class PythonCheck(Spec):
    function: Name
    args: dict[str, Any] = {}


_LONG_FORM = {
    "type": "object",
    "properties": {"function": {"type": "string"}, "args": {"type": "object"}},
    "required": ["function"],
    "additionalProperties": False,
}


class PythonKey(CheckKey, FieldParser):
    json_schema: Mapping[str, Any] = one_or_more({"anyOf": [{"type": "string", "minLength": 1}, _LONG_FORM]})

    def parse(self, written: Any) -> list[PythonCheck]:
        items = as_list(written)
        if not items or not all(isinstance(it, dict) or (isinstance(it, str) and it.strip()) for it in items):
            raise ValueError("`python` takes a `file.py:function` or `{function, args}`, or a list of them")
        return [_parsed(item, index) for index, item in enumerate(items)]

    def rules(self, value: list[PythonCheck]) -> Iterable[Rule]:
        return [(("python", i), f"{check.function} holds.", _call, (check,)) for i, check in enumerate(value)]


def _parsed(item: str | dict[str, Any], index: int) -> PythonCheck:
    try:
        return validate(PythonCheck, {"function": item} if isinstance(item, str) else item)
    except FlawsError as error:
        raise FlawsError(below((index,), error.flaws)) from None


class _UnseenCalls(list[Call]):
    """Stands for calls that were not all seen, so that a function which reads them is an error."""

    def __init__(self, gap: Gap) -> None:
        self._gap = gap

    def _refuse(self, *_: object) -> NoReturn:
        raise gap_error("calls", self._gap)

    __iter__ = __reversed__ = __len__ = __getitem__ = __contains__ = __eq__ = __ne__ = _refuse


def _copy_for(scope: Scope) -> Transcript:
    transcript = scope.transcript
    if scope.index is not None:  # A turn's check sees the conversation up to that turn.
        transcript = replace(transcript, turns=transcript.turns[: scope.index + 1], findings={})
    copy: Transcript = pickle.loads(pickle.dumps(transcript))  # This is much faster than deepcopy.
    if gap := scope.gap("calls"):
        for turn in copy.turns:
            turn.calls = _UnseenCalls(gap)
    return copy


def _call(scope: Scope, check: PythonCheck) -> LazyFailure:
    reference = check.function
    if reference not in scope.functions:
        raise CaseError("setup", f"the check `{reference}` was not loaded")
    try:
        returned = scope.functions[reference](_copy_for(scope), **deepcopy(check.args))
    except (KeyboardInterrupt, CaseError):
        raise
    except BaseException as error:
        return _raised(reference, error)
    if returned is True or returned is None:
        return None
    if isinstance(returned, Failure):  # Our own checks return a Failure, to give it a kind.
        return lambda: returned
    if returned is False:
        return lambda: Failure("python", f"{reference} returned False.")
    hint = "Return True, False or None, or use `assert`."
    if isinstance(returned, Coroutine):
        returned.close()
        hint = "Write it without `async`."
    raise CaseError("setup", f"the check `{reference}` returned {returned!r:.80}", hint=hint)


def _raised(reference: str, error: BaseException) -> LazyFailure:
    frames = error.__traceback__ and error.__traceback__.tb_next  # The first frame is ours.
    by_pytest = any(kind.__name__ == "OutcomeException" for kind in type(error).__mro__)
    if not isinstance(error, AssertionError) and not (by_pytest and type(error).__name__ == "Failed"):
        detail = "".join(traceback.format_exception(type(error), error, frames))
        raise CaseError("setup", f"the check `{reference}` crashed: {error!r:.200}", detail=detail)

    def failure() -> Failure:
        own = [frame for frame in traceback.extract_tb(frames) if "_pytest" not in frame.filename]
        rows = [*str(error).splitlines(), *(f"{at.filename}:{at.lineno}: {at.line}" for at in own[-1:])]
        return Failure("python", f"{reference} failed an assertion:" + "".join(f"\n  {row}" for row in rows))

    return failure
