"""Follows one side through many runs: its pass rate, the cases that began to fail, and the flaky ones."""

from collections.abc import Sequence
from itertools import groupby

from agentbench.analysis.flakiness import only_the_judge_varies
from agentbench.analysis.records import CaseHistory, FailingCase, Timeline, TimelineRun
from agentbench.analysis.tally import Side

FEWEST_RUNS = 4  # With fewer, every pair of runs is compared instead.


def timeline(name: str, runs: list[TimelineRun], sides: Sequence[Side]) -> Timeline:
    """Follow the side of this name. `runs` and `sides` have an item for each run, the oldest first."""
    failing: list[tuple[int, FailingCase]] = []
    flaky: list[CaseHistory] = []
    for key in sorted({key for side in sides for key, case in side.items() if case.judged}):
        rates = [side[key].score.rate if key in side and side[key].judged else None for side in sides]
        history: CaseHistory = {"suite": key[0], "case": key[1], "rates": rates}
        judged = [(index, rate) for index, rate in enumerate(rates) if rate is not None]
        streaks = [list(streak) for _, streak in groupby(judged, lambda run: run[1] == 1)]
        trials = [trial for index, _ in judged for trial in sides[index][key].judged]
        if is_flaky := _is_flaky(rates, streaks) and not only_the_judge_varies(trials):
            flaky.append(history)
        stays_broken = [rate for _, rate in streaks[-1][-2:]] == [0, 0]
        if rates[-1] not in (None, 1) and (stays_broken or not is_flaky):
            since = streaks[-1][0][0]
            failing.append((since, {**history, "since": runs[since]["run"], "ever_passed": len(streaks) > 1}))
    newest_first = [case for _, case in sorted(failing, key=lambda pair: -pair[0])]
    return {"side": name, "runs": runs, "failing": newest_first, "flaky": flaky}


def _is_flaky(rates: list[float | None], streaks: list[list[tuple[int, float]]]) -> bool:
    """Tell whether a case's trials disagree within a run, or it went back and forth.

    A case that broke, stayed broken for several runs and was then mended is not flaky.
    """
    is_mixed = any(rate not in (None, 0, 1) for rate in rates)
    return is_mixed or len(streaks) > 3 or (len(streaks) == 3 and len(streaks[1]) == 1)
