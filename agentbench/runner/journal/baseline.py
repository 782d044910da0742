"""Reads an earlier run's failures, which `--baseline` allows as long as they grow no more frequent."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from agentbench.analysis.stats import ALPHA, fisher
from agentbench.results import CheckResult, Fingerprints, Result, is_failure, side_of


class FailedCheck(NamedTuple):
    """Identifies a check across runs. `rule` is a digest of its text, so an edited check is another one."""

    id: str | None
    turn: int | None
    rule: str | None


def failed_checks(result: Result) -> dict[FailedCheck, CheckResult]:
    failed = (check for check in result["checks"] if not check["passed"])
    return {FailedCheck(check.get("id"), check.get("turn"), check.get("rule")): check for check in failed}


@dataclass(slots=True)
class History:
    """How one case did on one side."""

    trials: int = 0
    failures: Counter[FailedCheck] = field(default_factory=Counter)
    examples: list[dict[FailedCheck, CheckResult]] = field(default_factory=list)  # of each trial that failed
    fingerprints: Fingerprints | None = None

    def failures_of(self, key: FailedCheck, check: CheckResult) -> list[str]:
        """Return the messages with which this check failed, unless its row's values have changed since."""
        earlier, filled = (trial[key] for trial in self.examples if key in trial), check.get("filled")
        return [each.get("message", "") for each in earlier if each.get("filled", filled) == filled]


class Baseline:
    def __init__(self, results: Iterable[Result]) -> None:
        self._sides: dict[str, dict[tuple[str, str], History]] = defaultdict(lambda: defaultdict(History))
        for result in results:
            cases = self._sides[side_of(result)]
            if (failed := failed_checks(result)) or result["verdict"] == "passed" or is_failure(result):
                history = cases[result["suite"], result["case"]]
                history.trials += 1
                history.failures.update(failed.keys())
                history.examples += [failed] if failed else []
                history.fingerprints = result.get("fingerprints")

    def side_for(self, result: Result) -> str | None:
        """Choose the same side, or else the same model's base, or else the only side that there is."""
        only = list(self._sides) if len(self._sides) == 1 else []
        return next((side for side in (side_of(result), result["model"], *only) if side in self._sides), None)

    def history_of(self, result: Result) -> History:
        cases = self._sides.get(self.side_for(result) or "", {})
        return cases.get((result["suite"], result["case"])) or History()


def is_more_frequent(failed: int, trials: int, failed_before: int, trials_before: int) -> bool:
    """Apply Fisher's exact test, one-sided."""
    is_higher = failed * trials_before > failed_before * trials
    return is_higher and fisher(failed, trials, failed_before, trials_before) <= ALPHA
