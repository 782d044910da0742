"""Whatever the user's code raises ends its own case, and no other."""

from agentbench.errors import AgentbenchError, CaseError, ErrorKind
from agentbench.refs import describe, user_position, user_trace


class Abandoned(BaseException):
    """Raised in the thread of a trial that is past its deadline."""


class user_errors_as:
    """Turns what a block raises into an error of this kind."""

    def __init__(self, kind: ErrorKind, what: str) -> None:
        self._kind, self._what = kind, what

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error is None or isinstance(error, CaseError | Abandoned | GeneratorExit):
            return
        if not isinstance(error, AgentbenchError):
            error = AgentbenchError(describe(error), detail=user_trace(error)).with_traceback(
                error.__traceback__
            )
        message, position = f"{self._what}: {error.message}", error.position or user_position(error)
        raise CaseError(
            self._kind, message, position=position, hint=error.hint, detail=error.detail
        ) from None
