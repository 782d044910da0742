"""Shows a run of `check`: its first failures, and each rule's rate of violation."""

from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from agentbench.reporting.console import Console
from agentbench.reporting.failures import explain
from agentbench.reporting.text import one_line, short
from agentbench.results import Result, RuleRate, Run, mistakes_in_rules

_MOST_EXPLAINED = 10  # So many failures are explained, and as many errors.
_PROGRESS_EVERY = 10_000


class LogConsole(Console):
    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._verdicts = Counter[str]()

    def add(self, result: Result) -> None:
        self._count(result)
        self._verdicts[verdict := result["verdict"]] += 1
        if verdict != "passed" and self._verdicts[verdict] <= _MOST_EXPLAINED:
            self.say("\n" + explain(result, self.paint))
        if self._verdicts.total() % _PROGRESS_EVERY == 0:
            self.say(f"{self._verdicts.total():,} done")

    def finish(self, run: Run, notes: Sequence[str] = (), table: str | None = None) -> None:
        if hidden := sum(max(self._verdicts[each] - _MOST_EXPLAINED, 0) for each in ("failed", "error")):
            self.say(f"… and {hidden:,} more that did not pass, which the report shows.")
        super().finish(run, notes, _rates_table(run["rules"]))
        for mistake in mistakes_in_rules(run):
            self.say(f"{self.paint('error:', 'red')} {one_line(mistake)}")


def _rates_table(rates: Sequence[RuleRate]) -> str:
    from tabulate import tabulate

    rows = [
        [f"{rate['violations']:,} of {rate['judged']:,}", *_shares(rate), one_line(short(rate["rule"]))]
        for rate in rates
    ]
    headers = ["Broken in", "Rate", "95% interval", "Rule"]
    return tabulate(rows, headers, disable_numparse=True, colalign=["right"] * 3 + ["left"])


def _shares(rate: RuleRate) -> tuple[str, str]:
    if rate["rate"] is None or rate["interval"] is None:
        return "not judged", ""
    return _percent(rate["rate"]), " to ".join(map(_percent, rate["interval"]))


def _percent(share: float) -> str:
    """Write a percentage, with more digits if a rare violation would look like none."""
    return f"{share:.1%}" if share == 0 or share >= 0.001 else f"{share:.4%}"
