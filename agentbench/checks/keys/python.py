"""Defines the check key `python`, which calls a user's function with a copy of the transcript."""

import pickle
import traceback
from collections.abc import Coroutine, Iterable
from copy import deepcopy
from decimal import Decimal
from math import isfinite
from numbers import Real
from typing import Annotated, Any, NoReturn

from agentbench.checks.coverage import gap_error
from agentbench.checks.keys.base import CheckKey, Rule
from agentbench.checks.scope import Failure, LazyFailure, Scope, turn_as_of
from agentbench.errors import CaseError
from agentbench.specs import NOT_EMPTY, Before, Name, Spec
from agentbench.transcript import Call, Gap, Transcript, Turn
from agentbench.values import as_list


class PythonCheck(Spec):
    """Calls a function with the transcript."""

    function: Name
    """The function, as `file.py:fn`. That text alone is short for this key."""
    args: dict[str, Any] = {}
    """Keyword arguments to pass after the transcript."""
    name: Name | None = None
    """Names its score. The default is the function's name."""
    at_least: float | None = None
    """It returns a number, which must reach this."""

    @property
    def label(self) -> str:
        return self.name or self.function.rpartition(":")[2]


def _long_form(written: Any) -> Any:
    if isinstance(written, str) and written.strip():
        return {"function": written}
    if not isinstance(written, dict):
        raise ValueError("`python` takes a `file.py:function` or `{function, args, …}`, or a list of them")
    return written


_Item = Annotated[PythonCheck, Before(_long_form, Name | PythonCheck)]
PythonChecks = Annotated[list[_Item] | None, NOT_EMPTY, Before(as_list, _Item | list[_Item])]


class PythonKey(CheckKey):
    def rules(self, value: list[PythonCheck]) -> Iterable[Rule]:
        return [(("python", index), _summary(check), _test, (check,)) for index, check in enumerate(value)]


def _summary(check: PythonCheck) -> str:
    if check.at_least is None:
        return f"{check.function} holds."
    return f"{check.label} is at least {check.at_least:g}."


class _UnseenCalls(list[Call]):
    """Stands for calls that were not all seen, so that a function which reads them is an error."""

    def __init__(self, gap: Gap) -> None:
        self._gap = gap

    def _refuse(self, *_: object) -> NoReturn:
        raise gap_error("calls", self._gap)

    __iter__ = __reversed__ = __len__ = __getitem__ = __contains__ = __eq__ = __ne__ = _refuse
    __add__ = __radd__ = copy = count = index = _refuse


class _CopiedOnRead:
    """Copies each field of a record when it is first read. Most functions never read the large ones."""

    def __init__(self, **given: Any) -> None:
        for name, value in given.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._original, name)
        if not isinstance(value, str):
            value = pickle.loads(pickle.dumps(value))  # This is much faster than deepcopy.
        setattr(self, name, value)
        return value


class _TurnCopy(_CopiedOnRead, Turn):
    pass


class _TranscriptCopy(_CopiedOnRead, Transcript):
    pass


def _copy_for(scope: Scope) -> Transcript:
    transcript, turns = scope.transcript, scope.transcript.turns
    copy = _TranscriptCopy(_original=transcript, requests=[])  # They grow with the square of a conversation.
    if scope.index is not None:  # A turn's check sees the conversation up to that turn.
        turns, copy.findings = [turn_as_of(turn, scope.index) for turn in turns[: scope.index + 1]], {}
    copy.turns = [_TurnCopy(_original=turn) for turn in turns]
    if gap := scope.gap("calls"):
        for turn in copy.turns:
            turn.calls = _UnseenCalls(gap)
    return copy


def _test(scope: Scope, check: PythonCheck) -> LazyFailure:
    reference = check.function
    if reference not in scope.functions:
        raise CaseError("setup", f"the check `{reference}` was not loaded")
    try:
        returned = scope.functions[reference](_copy_for(scope), **deepcopy(check.args))
    except (KeyboardInterrupt, CaseError):
        raise
    except BaseException as error:
        failure = _raised(reference, error)
    else:
        if check.at_least is not None:
            return _test_number(scope, check, check.at_least, returned)
        failure = _test_truth(reference, returned)
    if check.name and check.at_least is None:
        scope.grades.add_score(check.name, int(failure is None))
    return failure


def _test_truth(reference: str, returned: object) -> LazyFailure:
    if returned is True or returned is None:
        return None
    if isinstance(returned, Failure):  # Our own checks return a Failure, to give it a kind.
        return lambda: returned
    if returned is False:
        return lambda: Failure("python", f"{reference} returned False.")
    raise _unusable(
        reference, returned, "Return True, False or None, or use `assert`. A number needs `at_least`."
    )


def _test_number(scope: Scope, check: PythonCheck, at_least: float, returned: Any) -> LazyFailure:
    if not isinstance(returned, Real | Decimal) or not isfinite(returned):
        raise _unusable(check.function, returned, "With `at_least`, it has to return a finite number.")
    scope.grades.add_score(check.label, value := float(returned))
    if value >= at_least:
        return None
    return lambda: Failure("python", f"{check.label} is {value}, below the {at_least:g} that it needs.")


def _unusable(reference: str, returned: object, hint: str) -> CaseError:
    if isinstance(returned, Coroutine):
        returned.close()
        hint = "Write it without `async`."
    return CaseError("setup", f"the check `{reference}` returned {returned!r:.80}", hint=hint)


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
