"""Seeded simulations of `--until-decided`. Run this file for the table in docs/statistics.md."""

import heapq
import random

import pytest
from support.journals import result, results

from agentbench.analysis.comparison import compare
from agentbench.analysis.sequential import RunningTest
from agentbench.results import new_run


def jobs_in(order, rates, trials, chance):
    for _, case in order:
        for side, rate in zip("ab", rates, strict=True):
            own = chance.betavariate(rate, 1 - rate) if trials > 1 else rate  # Its trials are correlated.
            yield from ((side, case, trial, own) for trial in range(1, trials + 1))


def simulate(seed, rates, cases=400, trials=1, in_flight=8, margin=None, resume=False):
    """Return the test and its results. Side a fails fast and b fails slowly, which misleads a naive test."""
    chance, names = random.Random(seed), [("s", f"c{number}") for number in range(cases)]
    evidence, ended, running, now = RunningTest("a", "b", names, trials, margin), [], [], 0.0

    def start(side, case, trial, rate):
        passes = chance.random() < rate
        seconds = chance.random() * (10 if passes == (side == "a") else 1)
        heapq.heappush(running, (now + seconds, side, case, trial, rate, passes))

    waiting = jobs_in(evidence.order, rates, trials, chance)
    stop_at = chance.randrange(1, 100) if resume else None
    while True:
        while len(running) < in_flight and not evidence.is_decided and (job := next(waiting, None)):
            start(*job)
        if not running:
            return evidence.test, ended
        now, side, case, trial, _, passes = heapq.heappop(running)
        ended.append(result(side, case, "passed" if passes else "failed", trial, source="live"))
        evidence.add(ended[-1])
        if len(ended) == stop_at:  # What was in flight is lost, and runs again.
            earlier, lost = evidence.test, running[:]
            (evidence := RunningTest("a", "b", names, trials, margin)).resume(earlier, ended)
            running.clear()
            for each in ended:
                evidence.add(each)
            for _, *job, _ in lost:
                start(*job)


def share(runs, holds, **options):
    return sum(holds(*simulate(seed, **options)) for seed in range(runs)) / runs


def differs(test, _):
    return test["verdict"] in ("better", "worse")


def is_decided_in_a_quarter(test, ended):
    return test["verdict"] == "worse" and len(ended) <= 200


@pytest.mark.parametrize("options", [{}, {"trials": 2, "resume": True, "in_flight": 32}])
def test_equal_sides_are_seldom_called_different(options):
    assert share(100, differs, rates=(0.5, 0.5), cases=60, **options) <= 0.05


def test_a_clear_difference_takes_a_quarter_of_the_requests():
    assert share(200, is_decided_in_a_quarter, rates=(0.85, 0.5)) >= 0.95


@pytest.mark.parametrize(
    ("rates", "margin"), [((0.5, 0.85), None), ((0.85, 0.5), 0.1), ((0.9, 0.9), 0.2), ((0.5, 0.5), None)]
)
def test_compare_gives_the_verdict_of_the_run(rates, margin):
    for seed in range(5):
        test, ended = simulate(seed, rates, cases=80, trials=2, margin=margin, resume=True)
        run = new_run(["a", "b"], 0) | {"sequential": test}
        [pair] = compare({"run": ended}, about={"run": run})["pairs"]
        assert (pair["verdict"], pair["cases"], pair["sequential"]) == (test["verdict"], test["cases"], True)


@pytest.mark.parametrize(("b", "verdict"), [("p " * 30, "better"), ("e " * 30, "inconclusive")])
def test_an_outage_decides_nothing(b, verdict):
    evidence = RunningTest("a", "b", [("s", f"c{number}") for number in range(30)], 1, None)
    for each in results("a", "f " * 30) + results("b", b):
        evidence.add(each)
    assert evidence.test["verdict"] == verdict


if __name__ == "__main__":
    for options in [{}, {"in_flight": 64}, {"trials": 3}, {"trials": 3, "resume": True, "in_flight": 32}]:
        print(options, "equal:", share(1000, differs, rates=(0.5, 0.5), **options), flush=True)
    wrong = share(1000, lambda test, _: test["verdict"] == "no_worse", rates=(0.8, 0.7), margin=0.1)
    print("worse by the margin, called no_worse:", wrong)
    print("0.85 against 0.50, in a quarter:", share(2000, is_decided_in_a_quarter, rates=(0.85, 0.5)))
