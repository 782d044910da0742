"""Turns whatever the user's code raises into an error of its case."""

from agentbench.errors import AgentbenchError, CaseError, ErrorKind
from agentbench.refs import describe, user_position, user_trace


class Interrupted(KeyboardInterrupt):
    """Raised in a case at its deadline or when the run stops. Libraries let its base class pass."""


class user_errors_as:
    """Turns what a block raises into an error of this kind."""

    def __init__(self, kind: ErrorKind, what: str) -> None:
        self._kind, self._what = kind, what

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error is None or isinstance(error, CaseError | Interrupted | GeneratorExit):
            return
        if not isinstance(error, AgentbenchError):
            described = AgentbenchError(describe(error), detail=user_trace(error))
            error = described.with_traceback(error.__traceback__)
        message, position = f"{self._what}: {error.message}", error.position or user_position(error)
        raise CaseError(
            self._kind, message, position=position, hint=error.hint, detail=error.detail
        ) from None
