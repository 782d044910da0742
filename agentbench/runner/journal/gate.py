"""Turns the verdicts of trials into a run's exit code."""

from collections import Counter, defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import get_args

from agentbench.results import (
    BaselineFailures,
    Result,
    Verdict,
    breaks_a_rule,
    error_kind,
    is_edited,
    is_failure,
    side_of,
    too_many_fail,
)
from agentbench.runner.journal.baseline import Baseline, FailedCheck, History, failed_checks, is_more_frequent
from agentbench.values import plural

_CaseKey = tuple[str, str, str]  # suite, case, side
_Counts = tuple[int, int, int, int]  # failures and trials now, and then in the baseline
_MOST_NOTES, _WIDTH = 5, 160


@dataclass(frozen=True, slots=True)
class _Failure:
    """A trial that failed."""

    checks: frozenset[FailedCheck]
    breaks_a_rule: bool
    is_known: bool  # each of its checks failed in the baseline too
    change: str  # how a known failure differs from the baseline's, if it does


@dataclass(slots=True)
class _Trials:
    """The trials of one case on one side."""

    needed: float  # the share that must pass
    before: History
    is_compared: bool  # a comparison of pass rates judges its failures
    passed: int = 0
    failures: list[_Failure] = field(default_factory=list)

    def counts(self, check: FailedCheck, trials: int) -> _Counts:
        """Return how often the check failed and in how many trials, now and in the baseline."""
        failed = sum(check in failure.checks for failure in self.failures)
        return failed, trials, self.before.failures[check], self.before.trials


class Gate:
    """Counts results, and applies `min_pass_rate` and the baseline to them.

    With `by_comparison`, a failure counts only if it breaks a rule, or its case cannot be compared.
    """

    def __init__(
        self, repeat: int = 1, baseline: Baseline | None = None, *, by_comparison: bool = False
    ) -> None:
        self.counts: Counter[Verdict] = Counter()
        self.stale = 0
        self.baseline = baseline
        self._repeat, self._by_comparison = repeat, by_comparison
        self._unjudged = 0
        self._cases: dict[_CaseKey, _Trials] = {}

    def add(self, result: Result) -> bool:
        """Tell whether this result, with those before it, keeps the run from passing."""
        verdict = result["verdict"]
        self.counts[verdict] += 1
        if verdict == "skipped" or (verdict == "passed" and self._repeat == 1 and not self.baseline):
            return False
        kind = error_kind(result)
        if verdict == "error" and not is_failure(result):  # no pass rate makes up for what was not judged
            self.stale += kind == "cassette"
            self._unjudged += kind != "cassette" or bool(failed_checks(result))
            return True
        trials = self._trials_of(result)
        if verdict == "passed":
            trials.passed += 1
            return False
        checks = failed_checks(result)
        messages = [(trials.before.failures_of(key, c), c.get("message", "")) for key, c in checks.items()]
        is_known = verdict == "failed" and bool(checks) and all(before for before, _ in messages)
        change = next((_change(then[0], now) for then, now in messages if is_known and now not in then), "")
        trials.failures.append(_Failure(frozenset(checks), breaks_a_rule(result), is_known, change))
        return self._fails(trials, self._risen_in(trials))

    @property
    def totals(self) -> dict[Verdict, int]:
        return {verdict: self.counts[verdict] for verdict in get_args(Verdict)}

    @property
    def notes(self) -> list[str]:
        notes, flaky, risen, allowed = [], [], self._risen(), 0
        for key, trials in self._cases.items():
            (suite, case, side), failed = key, len(trials.failures)
            allowed += failed - len(_not_allowed(trials, risen[key]))
            if risen[key]:
                now, of, before, of_before = max(trials.counts(c, self._repeat) for c in risen[key])
                counts = f"{now} of {of} trials on {side}, against {before} of {of_before}"
                notes.append(f"More frequent than in the baseline: {suite} › {case} failed {counts}.")
            elif trials.passed and failed:
                counts = f"{trials.passed} of {trials.passed + failed} trials"
                flaky.append(f"Flaky: {suite} › {case} passed {counts} on {side}.")
            if self._fails(trials, risen[key]) and not self._fails_too_often(trials, risen[key]):
                notes.append(f"{suite} › {case} broke a rule under `always`, which no pass rate allows.")
            elif self._by_comparison and self._fails_too_often(trials, risen[key]):
                notes.append(f"{suite} › {case} fails the run: it is new or edited, so it is not compared.")
        if allowed and not self._by_comparison:
            notes.append(f"{plural(allowed, 'failure')} also in the baseline, and so allowed.")
        return _first_few(flaky, "flaky, which the report lists") + notes

    @property
    def changed_failures(self) -> list[str]:
        """Describe the known failures that read differently now. Under a comparison, answers vary anyway."""
        notes = []
        for (suite, case, side), trials in self._cases.items():
            changes = [failure.change for failure in trials.failures if failure.change]
            if changes and not trials.is_compared:
                notes.append(f"Fails differently now: {suite} › {case} on {side} {changes[0]}")
        return _first_few(notes, "that fail differently")

    @property
    def tolerated(self) -> list[list[str]]:
        """List the cases whose failures `min_pass_rate`, the baseline or a comparison allows."""
        risen = self._risen()
        return [list(key) for key, t in self._cases.items() if t.failures and not self._fails(t, risen[key])]

    @property
    def against_baseline(self) -> BaselineFailures:
        found, risen = BaselineFailures(new=[], more_frequent=[], known=[]), self._risen()
        for key, trials in self._cases.items():
            if _not_allowed(trials, set()):
                found["new"].append(list(key))
            elif trials.failures:
                found["more_frequent" if risen[key] else "known"].append(list(key))
        return found

    @property
    def exit_code(self) -> int:
        risen = self._risen()
        if self._unjudged or any(self._fails(trials, risen[key]) for key, trials in self._cases.items()):
            return 1
        if self.stale:
            return 3
        return 0 if self.counts.total() > self.counts["skipped"] else 5

    def _trials_of(self, result: Result) -> _Trials:
        if (key := (result["suite"], result["case"], side_of(result))) not in self._cases:
            before = self.baseline.history_of(result) if self.baseline else History()
            is_shared = before.trials > 0 and not is_edited(before.fingerprints, result.get("fingerprints"))
            is_compared = self._by_comparison and (is_shared or not self.baseline)
            if self._by_comparison and not is_compared:  # What the case was before its edit excuses nothing.
                before = History()
            self._cases[key] = _Trials(result.get("min_pass_rate", 1), before, is_compared)
        return self._cases[key]

    def _fails(self, trials: _Trials, risen: Set[FailedCheck]) -> bool:
        breaks_one = any(failure.breaks_a_rule for failure in _not_allowed(trials, risen))
        return breaks_one or self._fails_too_often(trials, risen)

    def _fails_too_often(self, trials: _Trials, risen: Set[FailedCheck]) -> bool:
        failed = len(_not_allowed(trials, risen))
        return not trials.is_compared and too_many_fail(failed, self._repeat, trials.needed)

    def _risen_in(self, trials: _Trials) -> set[FailedCheck]:
        return {c for c in trials.before.failures if is_more_frequent(*trials.counts(c, self._repeat))}

    def _risen(self) -> dict[_CaseKey, set[FailedCheck]]:
        """Find the known failures that are clearly more frequent in their case, or over their whole suite."""
        risen = {key: self._risen_in(trials) for key, trials in self._cases.items()}
        pools: dict[tuple[str, str, FailedCheck], dict[_CaseKey, _Counts]] = defaultdict(dict)
        for key, trials in self._cases.items():
            for check in trials.before.failures:
                pools[key[0], key[2], check][key] = trials.counts(check, self._repeat)
        for (*_, check), cases in pools.items():
            if is_more_frequent(*map(sum, zip(*cases.values(), strict=True))):
                for key, (now, of, before, of_before) in cases.items():
                    risen[key] |= {check} if now * of_before > before * of else set()
        return risen


def _first_few(notes: list[str], rest: str) -> list[str]:
    more = len(notes) - _MOST_NOTES
    return notes[:_MOST_NOTES] + [f"… and {more:,} more {rest}."] * (more > 0)


def _change(before: str, now: str) -> str:
    """Quote the first line in which two messages differ."""
    lines = zip_longest(before.split("\n"), now.split("\n"), fillvalue="")
    differing = next((pair for pair in lines if pair[0] != pair[1]), (before, now))
    old, new = (" ".join(line.split())[:_WIDTH] for line in differing)
    return f"had `{old}` in the baseline, and has `{new}`."


def _not_allowed(trials: _Trials, risen: Set[FailedCheck]) -> list[_Failure]:
    """List the failures that are new, or that have become more frequent than in the baseline."""
    return [failure for failure in trials.failures if not failure.is_known or failure.checks & risen]
