"""Defines the check key `python`, which calls a user's function with a copy of the transcript."""

import pickle
import traceback
from collections.abc import Coroutine
from dataclasses import replace

from agentbench.checks.keys.base import ListKey
from agentbench.checks.scope import Failure, LazyFailure, Scope
from agentbench.errors import CaseError


class PythonKey(ListKey):
    name = "python"
    takes = "a `file.py:function`"

    def summary(self, scope: Scope, item: str) -> str:
        return f"{item} holds."

    def test(self, scope: Scope, item: str) -> LazyFailure:
        return _call(scope, item)


def _call(scope: Scope, reference: str) -> LazyFailure:
    if reference not in scope.functions:
        raise CaseError("setup", f"the check `{reference}` was not loaded")
    transcript = scope.transcript
    if scope.index is not None:  # A turn's check sees the conversation up to that turn.
        transcript = replace(transcript, turns=transcript.turns[: scope.index + 1], findings={})
    copy = pickle.loads(pickle.dumps(transcript))  # This is several times as fast as deepcopy.
    try:
        returned = scope.functions[reference](copy)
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
