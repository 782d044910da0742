"""Lists an agent's tools in the first of its results, where coverage finds them."""

from collections import defaultdict, deque

from agentbench.results import OfferedTool
from agentbench.runner.jobs import Outcome


class ToolLister:
    """Remembers the lists that each suite's latest results had, so that they are not repeated."""

    def __init__(self) -> None:
        self._lately: dict[str, deque[list[OfferedTool]]] = defaultdict(lambda: deque(maxlen=4))

    def add_to(self, outcome: Outcome) -> None:
        listed = self._lately[outcome.result["suite"]]
        if outcome.tools and outcome.tools not in listed:
            listed.appendleft(outcome.tools)
            outcome.result["tools"] = outcome.tools
