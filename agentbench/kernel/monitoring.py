"""Lets a test harness follow every kernel in the process, including those that it did not build."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from agentbench.kernel.function import Function
from agentbench.kernel.records import Answer, Outcome

_NOTHING = nullcontext()


class Monitor:
    """An observer that is told of each kernel's work. This base class does nothing."""

    def request(self, functions: Mapping[str, Function]) -> AbstractContextManager[object]:
        """Surround a model request of a kernel that has these functions, by their names on the wire."""
        return _NOTHING

    def call(self, outcome: Outcome) -> AbstractContextManager[object]:
        """Surround a call that a model asked for. Its outcome is complete when the block ends."""
        return _NOTHING

    def unasked_run(self, outcome: Outcome, *, is_repeat: bool) -> AbstractContextManager[object]:
        """Surround a run that code has started by itself, or once more for the running call."""
        return _NOTHING

    def retry(self, arguments: object, error: Exception) -> None:
        """Note that the running call's function raised for these arguments, and is tried again."""

    def answer(self, answer: Answer) -> None:
        """Note how an agent or a group has ended its turn."""


monitor = Monitor()
