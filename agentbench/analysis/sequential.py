"""Tests two sides case by case, in a way that stays valid wherever the run stops.

It is the betting test of Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting"
(2024). Capital is staked on each case's difference in pass rate. If the null hypothesis holds, the chance
that it ever grows to 1/p is at most p (Ville's inequality).
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from math import exp, log

from agentbench.analysis import stats
from agentbench.analysis.samples import Samples
from agentbench.analysis.stats import Sample
from agentbench.analysis.tally import CaseKey, CaseTally, TrialFacts, facts_of
from agentbench.results import Result, SequentialTest, side_of

_STAKES = [(tenth + 0.5) / 10 for tenth in range(10)]  # Each is played with an equal share of the capital.
_LARGEST_EXPONENT = 600


def p_above(sample: Sample, null: float, floor: float = -1.0) -> float:
    """Return the anytime-valid p-value for "the mean is above `null`". No value can be below `floor`."""
    returns = [((value - null) / (null - floor), count) for value, count in sample.items()]
    growths = (sum([count * log(1 + stake * gain) for gain, count in returns]) for stake in _STAKES)
    return len(_STAKES) / max(sum([exp(min(each, _LARGEST_EXPONENT)) for each in growths]), len(_STAKES))


def in_order(cases: Iterable[CaseKey], but: Iterable[Sequence[str]] = ()) -> list[CaseKey]:
    """Shuffle the cases. Their names are the seed, so that every run and every reader gets the same order."""
    return sorted(
        set(cases) - set(map(tuple, but)),
        key=lambda case: blake2b(ascii(case).encode(), digest_size=8).digest(),
    )


class RunningTest:
    """Follows a run, and keeps its `test` up to date.

    A case counts once all its trials, and all the cases before it, have ended. Otherwise the cases that end
    sooner, as failures often do, would count for more than the others.
    """

    def __init__(self, a: str, b: str, cases: Iterable[CaseKey], trials: int, margin: float | None) -> None:
        self.order, self._trials = in_order(cases), trials
        self.test: SequentialTest = {
            "a": a,
            "b": b,
            "margin": margin,
            "cases": 0,
            "passed_over": [],
            "verdict": "inconclusive",
        }
        self.samples = Samples()
        self._facts: dict[tuple[CaseKey, str], list[TrialFacts]] = defaultdict(list)
        self._ended: Counter[CaseKey] = Counter()

    @property
    def is_decided(self) -> bool:
        return self.test["verdict"] != "inconclusive"

    def resume(self, earlier: SequentialTest, results: Iterable[Result]) -> None:
        """Leave out the cases that were under way when the run was interrupted. Call it before `add`.

        Their quick trials were kept and their slow ones run anew, which would favour the quicker outcome.
        """
        passed_over = {(suite, case) for suite, case in earlier["passed_over"]}
        ended, live = Counter[CaseKey](), set[CaseKey]()
        for result in results:
            ended[case := (result["suite"], result["case"])] += 1
            if result["source"] == "live":
                live.add(case)
        order = in_order(self.order, passed_over)
        first = next(
            (place for place, case in enumerate(order) if ended[case] < 2 * self._trials), len(order)
        )
        last = max((place for place, case in enumerate(order) if case in live), default=-1)
        passed_over.update(order[first : last + 1])
        self.order = in_order(order, passed_over)
        self.test["passed_over"] = sorted(map(list, passed_over))

    def add(self, result: Result) -> None:
        case, test = (result["suite"], result["case"]), self.test
        self._facts[case, side_of(result)].append(facts_of(result))
        self._ended[case] += 1
        while not self.is_decided and test["cases"] < len(self.order):
            if self._ended[case := self.order[test["cases"]]] < 2 * self._trials:
                return
            a, b = (CaseTally(self._facts.pop((case, side))).score for side in (test["a"], test["b"]))
            self.samples.add(a, b)
            test["cases"] += 1
            test["verdict"] = self.samples.verdicts(self.p_different, self.p_within)[1]

    def p_different(self, sample: Sample) -> float:
        return stats.p_different(sample, p_above)

    def p_within(self, sample: Sample) -> float:
        return stats.p_within(sample, self.test["margin"], p_above)
