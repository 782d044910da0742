"""Computes the figures of one model, in one suite or in all."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

from agentbench.analysis import stats
from agentbench.analysis.flakiness import flaky_cases
from agentbench.analysis.records import Latency, TrialSummary
from agentbench.analysis.tally import Suites


def summarise(suites: Suites) -> TrialSummary:
    tallies = suites.values()
    scores = Counter(chain.from_iterable(tally.scores.values() for tally in tallies))
    passes: Counter[tuple[int, int]] = Counter()
    for (passed, judged, _), count in scores.items():
        if judged:
            passes[passed, judged] += count
    all_pass = stats.all_of_k(passes)
    all_fail = stats.all_of_k(
        {(judged - passed, judged): count for (passed, judged), count in passes.items()}
    )

    spent = list(chain.from_iterable(tally.spent for tally in tallies))
    tokens_in, tokens_out, costs, seconds = (list(map(itemgetter(column), spent)) for column in range(4))
    cost = _total(costs)
    failures = Counter(chain.from_iterable(tally.failures for tally in tallies))
    apart = sum((tally.apart for tally in tallies), Counter[str]())
    return {
        "cases": passes.total(),
        "trials": len(spent),
        "passed": sum(passed * count for (passed, _), count in passes.items()),
        "pass_rate": all_pass[0] if passes else None,
        "interval": list(_interval(tuple(sorted(passes.items())))),
        "pass_at_k": {str(k): 1 - chance for k, chance in enumerate(all_fail, 1)} | _pass_at_1(all_pass),
        "pass_hat_k": {str(k): chance for k, chance in enumerate(all_pass, 1)},
        "input_tokens": _total(tokens_in),
        "output_tokens": _total(tokens_out),
        "cost": cost,
        "cost_per_trial": None if cost is None else cost / len(spent),
        "latency": _latency(seconds, recorded=any(tally.replayed for tally in tallies)),
        "flaky": flaky_cases(suites) if any(0 < passed < judged for passed, judged in passes) else [],
        "failures": dict(sorted(failures.items(), key=lambda item: (-item[1], item[0]))),
        "apart": {"errors": apart["errors"], "fake": apart["fake"], "skipped": apart["skipped"]},
    }


def _pass_at_1(all_pass: list[float]) -> dict[str, float]:
    """Take pass@1 from pass^1, so that rounding cannot make them differ."""
    return {"1": all_pass[0]} if all_pass else {}


@lru_cache(maxsize=4096)  # Small suites often have the same counts.
def _interval(passes: tuple[tuple[tuple[int, int], int], ...]) -> list[float]:
    rates: Counter[float] = Counter()
    for (passed, judged), count in passes:
        rates[passed / judged] += count
    return stats.interval(rates, floor=0.0)


def _total(values: Sequence[Any]) -> Any:
    """Sum the values, or return None if any is unknown."""
    return sum(values) if values and None not in values else None


def _latency(seconds: Sequence[Any], *, recorded: bool) -> Latency | None:
    ordered = sorted([value for value in seconds if value is not None])
    if not ordered:
        return None
    p50, p90, p95, p99 = (stats.percentile(ordered, share) for share in (0.5, 0.9, 0.95, 0.99))
    return {"p50": p50, "p90": p90, "p95": p95, "p99": p99, "recorded": recorded}
