"""Lines up the results of two sides case by case."""

from collections import defaultdict

from agentbench.analysis.records import CaseName, FlippedCase
from agentbench.analysis.samples import Samples, change
from agentbench.analysis.scores import series_of
from agentbench.analysis.sequential import in_order
from agentbench.analysis.tally import CaseKey, Score, Side
from agentbench.results import SequentialTest, is_edited


class Pairing:
    """Compares `b` with `a`. With a sequential `test`, it takes only the cases that this has counted."""

    def __init__(self, a: Side, b: Side, test: SequentialTest | None = None) -> None:
        self.is_sequential = test is not None
        self.series = series_of(a), series_of(b)
        self.samples = Samples()
        self.compared: list[CaseKey] = []
        self.edited: list[CaseName] = []
        self.left_out: list[CaseName] = []
        self.improved: list[FlippedCase] = []
        self.regressed: list[FlippedCase] = []

        ran_a, ran_b = ([key for key, case in side.items() if any(case.score)] for side in (a, b))
        shared = [key for key in ran_a if key in b and any(b[key].score)]
        self.only_a, self.only_b = (0 if test else len(ran) - len(shared) for ran in (ran_a, ran_b))
        by_scores: defaultdict[tuple[Score, Score], list[CaseKey]] = defaultdict(list)
        for key in sorted(in_order(shared, test["passed_over"])[: test["cases"]]) if test else shared:
            before, after = a[key], b[key]
            if is_edited(before.fingerprints, after.fingerprints):
                self.edited.append({"suite": key[0], "case": key[1]})
            else:
                by_scores[before.score, after.score].append(key)
        for scores in sorted(by_scores, key=lambda scores: (-abs(change(*scores)), scores)):
            self._add(*scores, by_scores[scores])
        self.left_out.sort(key=lambda name: (name["suite"], name["case"]))
        self.cases = self.samples.differences.total()

    def _add(self, a: Score, b: Score, keys: list[CaseKey]) -> None:
        """Add the cases that have these two scores."""
        self.compared += keys
        self.samples.add(a, b, len(keys))
        if not (a.judged and b.judged):
            self.left_out += [{"suite": suite, "case": case} for suite, case in keys]
        elif difference := change(a, b):
            flipped = self.improved if difference > 0 else self.regressed
            flipped += [{"suite": suite, "case": case, "a": a.rate, "b": b.rate} for suite, case in keys]
