"""From the verdicts of trials to a run's exit code."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from agentbench.results import Result, Verdict, error_kind, is_failure, side_of, too_many_fail

CaseKey = tuple[str, str, str]  # suite, case, model


class Baseline:
    """The checks that failed in an earlier run. One that was edited since is another check."""

    def __init__(self, results: Iterable[Result]) -> None:
        self._models: set[str] = set()
        self._failed: set[tuple[object, ...]] = set()
        for result in results:
            self._models.add(result["model"])
            self._failed.update(_failures(result, result["model"]))

    def excuses(self, result: Result) -> bool:
        """Against the same model; or against the baseline's only one, to try a change of model."""
        model = next(iter(self._models)) if len(self._models) == 1 else result["model"]
        return result["verdict"] == "failed" and self._failed.issuperset(_failures(result, model))


def _failures(result: Result, model: str) -> Iterator[tuple[object, ...]]:
    for check in result["checks"]:
        if not check["passed"]:
            yield (
                result["suite"],
                result["case"],
                model,
                check.get("id"),
                check.get("turn"),
                check.get("rule"),
            )


@dataclass(slots=True)
class _Trials:
    needed: float  # the share that must pass
    passed: int = 0
    failed: int = 0
    excused: bool = False


class Gate:
    def __init__(self, repeat: int = 1, baseline: Baseline | None = None) -> None:
        self.counts: Counter[Verdict] = Counter()
        self.stale = 0
        self.excused = 0
        self._repeat, self._baseline = repeat, baseline
        self._unjudged = 0
        self._cases: dict[CaseKey, _Trials] = {}

    def add(self, result: Result) -> bool:
        """Whether this result, with those before it, keeps the run from passing."""
        verdict = result["verdict"]
        self.counts[verdict] += 1
        if verdict == "skipped" or (verdict == "passed" and self._repeat == 1):
            return False
        kind = error_kind(result)
        if verdict == "error" and not is_failure(result):  # no pass rate makes up for what was not judged
            self.stale += kind == "cassette"
            self._unjudged += kind != "cassette" or not all(check["passed"] for check in result["checks"])
            return True
        key = (result["suite"], result["case"], side_of(result))
        trials = self._cases.setdefault(key, _Trials(result.get("min_pass_rate", 1)))
        if self._baseline and self._baseline.excuses(result):
            self.excused += 1
            trials.excused = True
            return False
        trials.passed += verdict == "passed"
        trials.failed += verdict != "passed"
        return verdict != "passed" and self._fails(trials)

    @property
    def totals(self) -> dict[Verdict, int]:
        return {verdict: self.counts[verdict] for verdict in get_args(Verdict)}

    @property
    def flaky(self) -> dict[CaseKey, tuple[int, int]]:
        """How many trials passed, and of how many, for each case that did both."""
        return {
            key: (t.passed, t.passed + t.failed) for key, t in self._cases.items() if t.passed and t.failed
        }

    @property
    def notes(self) -> list[str]:
        flaky = self.flaky.items()
        return [f"Flaky: {s} › {c} passed {n} of {of} trials on {m}." for (s, c, m), (n, of) in flaky]

    @property
    def tolerated(self) -> list[list[str]]:
        """The cases whose failures `min_pass_rate` or the baseline allows."""
        return [list(key) for key, t in self._cases.items() if (t.failed or t.excused) and not self._fails(t)]

    @property
    def exit_code(self) -> int:
        if self._unjudged or any(map(self._fails, self._cases.values())):
            return 1
        if self.stale:
            return 3
        return 0 if self.counts.total() > self.counts["skipped"] else 5

    def _fails(self, trials: _Trials) -> bool:
        return too_many_fail(trials.failed, self._repeat, trials.needed)
