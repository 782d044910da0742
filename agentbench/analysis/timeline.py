"""Follows one side through many runs: its pass rate, the cases that began to fail, and the flaky ones."""

from collections.abc import Sequence
from itertools import groupby

from agentbench.analysis.flakiness import only_the_judge_varies
from agentbench.analysis.records import CaseHistory, FailingCase, Timeline, TimelineRun
from agentbench.analysis.tally import Suites

FEWEST_RUNS = 4  # With fewer, every pair of runs is compared instead.


def timeline(side: str, runs: list[TimelineRun], tallies: Sequence[Suites]) -> Timeline:
    """Both sequences have an item for each run, the oldest first."""
    failing: list[tuple[int, FailingCase]] = []
    flaky: list[CaseHistory] = []
    for history in _histories(tallies):
        judged = [(index, rate) for index, rate in enumerate(history["rates"]) if rate is not None]
        streaks = [list(streak) for _, streak in groupby(judged, lambda run: run[1] == 1)]
        is_flaky = _is_flaky(history["rates"], streaks)
        if is_flaky and not only_the_judge_varies(tallies, history["suite"], history["case"]):
            flaky.append(history)
        fails_now = history["rates"][-1] not in (None, 1)
        if fails_now and (not is_flaky or [rate for _, rate in streaks[-1][-2:]] == [0, 0]):
            since = streaks[-1][0][0]
            failing.append((since, {**history, "since": runs[since]["run"], "ever_passed": len(streaks) > 1}))
    newest_first = [case for _, case in sorted(failing, key=lambda pair: -pair[0])]
    return {"side": side, "runs": runs, "failing": newest_first, "flaky": flaky}


def _histories(tallies: Sequence[Suites]) -> list[CaseHistory]:
    rates: dict[tuple[str, str], list[float | None]] = {}
    for index, suites in enumerate(tallies):
        for suite, tally in suites.items():
            for case, (passed, judged, _) in tally.scores.items():
                if judged:
                    rates.setdefault((suite, case), [None] * len(tallies))[index] = passed / judged
    return [{"suite": suite, "case": case, "rates": rates[suite, case]} for suite, case in sorted(rates)]


def _is_flaky(rates: list[float | None], streaks: list[list[tuple[int, float]]]) -> bool:
    """Tell whether its trials disagree within a run, or it went back and forth.

    A case that broke, stayed broken for several runs and was then mended is not flaky.
    """
    is_mixed = any(rate not in (None, 0, 1) for rate in rates)
    return is_mixed or len(streaks) > 3 or (len(streaks) == 3 and len(streaks[1]) == 1)
