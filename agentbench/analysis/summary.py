"""Computes the figures of one side, in one suite or in all."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from agentbench.analysis import stats
from agentbench.analysis.flakiness import flaky_cases
from agentbench.analysis.records import ExcludedTrials, Latency, TrialSummary
from agentbench.analysis.tally import Side, TrialFacts


def summarise(side: Side) -> TrialSummary:
    cases = side.values()
    trials = [trial for case in cases for trial in case.judged]
    passes = Counter([case.score[:2] for case in cases if case.judged])
    all_pass = stats.all_of_k(passes)
    all_fail = stats.all_of_k({(judged - passed, judged): n for (passed, judged), n in passes.items()})
    # pass@1 is taken from pass^1, so that rounding cannot make them differ.
    any_passes = all_pass[:1] + [1 - chance for chance in all_fail[1:]]
    cost = _total([trial.cost for trial in trials])
    failures = Counter([kind for trial in trials for kind in trial.failures])
    left_out = Counter(kind for case in cases for kind in case.left_out)
    apart = ExcludedTrials(errors=left_out["errors"], fake=left_out["fake"], skipped=left_out["skipped"])
    if left_out["retried"]:
        apart["retried"] = left_out["retried"]
    return {
        "cases": passes.total(),
        "trials": len(trials),
        "passed": sum(passed * count for (passed, _), count in passes.items()),
        "pass_rate": all_pass[0] if passes else None,
        "interval": list(_interval(tuple(sorted(passes.items())))),
        "pass_at_k": {str(k): chance for k, chance in enumerate(any_passes, 1)},
        "pass_hat_k": {str(k): chance for k, chance in enumerate(all_pass, 1)},
        "input_tokens": _total([trial.input_tokens for trial in trials]),
        "output_tokens": _total([trial.output_tokens for trial in trials]),
        "cost": cost,
        "cost_per_trial": None if cost is None else cost / len(trials),
        "latency": _latency(trials),
        "flaky": flaky_cases(side) if any(0 < passed < judged for passed, judged in passes) else [],
        "failures": dict(sorted(failures.items(), key=lambda item: (-item[1], item[0]))),
        "apart": apart,
    }


@lru_cache(maxsize=4096)  # Small suites often have the same counts.
def _interval(passes: tuple[tuple[tuple[int, int], int], ...]) -> list[float]:
    rates: Counter[float] = Counter()
    for (passed, judged), count in passes:
        rates[passed / judged] += count
    return stats.interval(rates, floor=0.0)


def _total(values: Sequence[Any]) -> Any:
    """Sum the values, or return None if any is unknown."""
    return sum(values) if values and None not in values else None


def _latency(trials: Sequence[TrialFacts]) -> Latency | None:
    if not (ordered := sorted([trial.seconds for trial in trials if trial.seconds is not None])):
        return None
    p50, p90, p95, p99 = (stats.percentile(ordered, share) for share in (0.5, 0.9, 0.95, 0.99))
    return {"p50": p50, "p90": p90, "p95": p95, "p99": p99, "recorded": any(t.is_replay for t in trials)}
