"""Lines up the results of two sides case by case."""

from agentbench.analysis.records import CaseName, FlippedCase
from agentbench.analysis.samples import Samples, change
from agentbench.analysis.scores import series_of
from agentbench.analysis.sequential import CaseKey, in_order
from agentbench.analysis.tally import Score, Suites
from agentbench.results import SequentialTest, is_edited


class Pairing:
    """Compares `b` with `a`. With a sequential `test`, it takes only the cases that this has counted."""

    def __init__(self, a: Suites, b: Suites, test: SequentialTest | None = None) -> None:
        self.is_sequential = test is not None
        self.left_out: list[CaseName] = []
        self.improved: list[FlippedCase] = []
        self.regressed: list[FlippedCase] = []
        self.samples = Samples()
        self.series = series_of(a), series_of(b)

        shared = [(s, case) for s in a.keys() & b.keys() for case in a[s].scores if case in b[s].scores]
        self.only_a, self.only_b = (
            0 if self.is_sequential else sum(len(t.scores) for t in side.values()) - len(shared)
            for side in (a, b)
        )
        edited, groups = [], dict[tuple[Score, Score], list[CaseKey]]()
        for suite, case in in_order(shared, test["passed_over"])[: test["cases"]] if test else shared:
            if is_edited(a[suite].fingerprints[case], b[suite].fingerprints[case]):
                edited.append((suite, case))
            else:
                groups.setdefault((a[suite].scores[case], b[suite].scores[case]), []).append((suite, case))
        for scores in sorted(groups, key=lambda scores: (-abs(change(*scores)), scores)):
            self._add(*scores, sorted(groups[scores]))
        self.compared = [case for cases in groups.values() for case in cases]
        self.cases = self.samples.differences.total()
        self.edited: list[CaseName] = [{"suite": suite, "case": case} for suite, case in sorted(edited)]
        self.left_out.sort(key=lambda name: (name["suite"], name["case"]))

    def _add(self, a: Score, b: Score, names: list[CaseKey]) -> None:
        self.samples.add(a, b, len(names))
        if not (a[1] and b[1]):
            self.left_out += [{"suite": suite, "case": case} for suite, case in names]
        elif difference := change(a, b):
            flipped, rate_a, rate_b = (
                self.improved if difference > 0 else self.regressed,
                a[0] / a[1],
                b[0] / b[1],
            )
            flipped += [{"suite": suite, "case": case, "a": rate_a, "b": rate_b} for suite, case in names]
