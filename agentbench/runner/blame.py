"""Whatever the user's code raises ends its own case, and no other."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentbench.errors import AgentbenchError, CaseError, ErrorKind
from agentbench.refs import describe, user_position, user_trace


class Abandoned(BaseException):
    """Raised in the thread of a trial that is past its deadline."""


@contextmanager
def blaming(kind: ErrorKind, what: str) -> Iterator[None]:
    try:
        yield
    except (CaseError, Abandoned, GeneratorExit):
        raise
    except AgentbenchError as error:
        message, position = f"{what}: {error.message}", error.position or user_position(error)
        raise CaseError(kind, message, position=position, hint=error.hint, detail=error.detail) from None
    except BaseException as error:
        message = f"{what}: {describe(error)}"
        raise CaseError(kind, message, position=user_position(error), detail=user_trace(error)) from None
