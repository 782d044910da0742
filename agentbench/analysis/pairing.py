"""Lines up the results of two models case by case."""

from collections import Counter
from operator import itemgetter

from agentbench.analysis.records import CaseName, FlippedCase
from agentbench.analysis.tally import Score, Suites


class Pairing:
    """Compares `b` with `a`. Each sample counts the cases by their difference in pass rate."""

    def __init__(self, a: Suites, b: Suites) -> None:
        self.edited: list[CaseName] = []
        self.left_out: list[CaseName] = []
        self.improved: list[FlippedCase] = []
        self.regressed: list[FlippedCase] = []
        self.differences: Counter[float] = Counter()
        self.at_worst: Counter[float] = Counter()  # This assumes that every unjudged trial went against b.
        self.at_best: Counter[float] = Counter()
        self.unjudged = 0  # This counts trials, not cases.

        for scores, names in self._line_up(a, b).items():
            self._add(*scores, sorted(names))
        self.cases = self.differences.total()
        shared = self.at_worst.total() + len(self.edited)
        self.only_a, self.only_b = (sum(len(t.scores) for t in side.values()) - shared for side in (a, b))
        for listed in (self.edited, self.left_out):
            listed.sort(key=itemgetter("suite", "case"))

    def _line_up(self, a: Suites, b: Suites) -> dict[tuple[Score, Score], list[tuple[str, str]]]:
        """Group the shared cases by their two scores, with the largest change first."""
        groups: dict[tuple[Score, Score], list[tuple[str, str]]] = {}
        for suite in a.keys() & b.keys():
            theirs, before, after = b[suite].scores, a[suite].fingerprints, b[suite].fingerprints
            same = before == after
            for case, score in a[suite].scores.items():
                if (other := theirs.get(case)) is None:
                    continue
                if not same and before[case] and after[case] and before[case] != after[case]:
                    self.edited.append({"suite": suite, "case": case})
                else:
                    groups.setdefault((score, other), []).append((suite, case))
        return dict(sorted(groups.items(), key=lambda group: (-abs(_change(*group[0])), group[0])))

    def _add(self, a: Score, b: Score, names: list[tuple[str, str]]) -> None:
        self.at_worst[_change(_with_unjudged_as(a, passing=True), _with_unjudged_as(b, passing=False))] += (
            len(names)
        )
        self.at_best[_change(_with_unjudged_as(a, passing=False), _with_unjudged_as(b, passing=True))] += len(
            names
        )
        self.unjudged += (a[2] + b[2]) * len(names)
        if not (a[1] and b[1]):
            self.left_out += [{"suite": suite, "case": case} for suite, case in names]
            return
        change, rate_a, rate_b = _change(a, b), a[0] / a[1], b[0] / b[1]
        self.differences[change] += len(names)
        if change:
            flipped = self.improved if change > 0 else self.regressed
            flipped += [{"suite": suite, "case": case, "a": rate_a, "b": rate_b} for suite, case in names]


def _change(a: Score, b: Score) -> float:
    # One division, so that equal changes are equal floats.
    return (b[0] * a[1] - a[0] * b[1]) / (a[1] * b[1] or 1)


def _with_unjudged_as(score: Score, *, passing: bool) -> Score:
    passed, judged, unjudged = score
    return passed + unjudged * passing, judged + unjudged, 0
