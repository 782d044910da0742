"""Defines the object that the `agentbench` fixture gives a test."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from agentbench.channels import Step
from agentbench.checks import Expect
from agentbench.errors import CaseError, Position, UsageError
from agentbench.pytest_plugin.fixture_checks import FixtureChecks, validated
from agentbench.pytest_plugin.fixture_conversation import FixtureConversation
from agentbench.transcript import Transcript

_INSTEAD = {
    **dict.fromkeys(("state", "same_state_as"), "Assert on your own objects."),
    "python": "Assert on `agentbench.transcript`.",
    "raises": "Use `pytest.raises`.",
    **dict.fromkeys(("judge", "replies", "speakers"), "Write this case in a suite."),
}


class AgentbenchFixture:
    """Each `with` block of `fake` or `cassette` is a turn of the test's one conversation."""

    def __init__(self, fixture_checks: FixtureChecks) -> None:
        self._checks = fixture_checks

    def fake(
        self, *steps: Mapping[str, Any] | str, user: str | None = None
    ) -> AbstractContextManager[object]:
        """The fake model answers each request in the block with the next step. Text is short for `say`."""
        position = _caller()
        with self._checks.failing_the_test(position):
            plain = [{"say": step} if isinstance(step, str) else step for step in steps]
            return self._open("fake", [validated(Step, step, position) for step in plain], user, position)

    def cassette(self, model: str = "own", *, user: str | None = None) -> AbstractContextManager[object]:
        """The block's requests are played from the test's cassette. `model` redirects them, to record."""
        position = _caller()
        with self._checks.failing_the_test(position):
            return self._open(model, [], user, position)

    def expect(self, *, turn: int | None = None, **checks: Any) -> None:
        """Check the conversation so far, or one turn: 1 is the first, and -1 the latest."""
        position = _caller()
        with self._checks.failing_the_test(position):
            for key in checks.keys() & _INSTEAD.keys():
                raise UsageError(f"`{key}` cannot be checked in a Python test", hint=_INSTEAD[key])
            if not checks:
                raise UsageError("this checks nothing", hint="Add a check, for example `calls=[]`.")
            self._checks.judge(validated(Expect, checks, position), self._index(turn), position)

    @property
    def transcript(self) -> Transcript:
        """The conversation so far, with `turns`, `calls` and `reply`, for assertions of your own."""
        with self._checks.failing_the_test(_caller()):
            return self._checks.so_far().transcript

    def _index(self, turn: int | None) -> int | None:
        count = len(self._checks.so_far().transcript.turns)
        if turn is not None and (type(turn) is not int or not 1 <= abs(turn) <= count):
            raise UsageError(f"there is no turn {turn!r}", hint=f"Turns count from 1, and there are {count}.")
        return None if turn is None else turn - 1 if turn > 0 else count + turn

    def _open(self, model: str, steps: list[Step], user: str | None, position: Position) -> ExitStack:
        """Start the turn at once, so that a forgotten `with` lets nothing go live."""
        if self._checks.block:
            hint = "Write `with agentbench.fake(…):`, one block after another."
            raise UsageError("the block before this one has not ended", hint=hint)
        block = ExitStack()
        block.enter_context(self._turn(self._checks.conversation_on(model), steps, user, position))
        self._checks.block = block
        return block

    @contextmanager
    def _turn(
        self, conversation: FixtureConversation, steps: list[Step], user: str | None, position: Position
    ) -> Iterator[None]:
        try:
            with conversation.block(steps, user, position):
                yield
        except Exception:
            with self._checks.failing_the_test(position):
                conversation.channel.check()  # the cause of the crash, if it is ours
            with suppress(CaseError):  # steps that are left over count only if the test catches the crash
                conversation.check_turn()
            raise
        finally:
            self._checks.block = None
        with self._checks.failing_the_test(position):
            conversation.check_turn()


def _caller() -> Position:
    frame = sys._getframe(2)
    return Position(frame.f_code.co_filename, frame.f_lineno)
