"""Compares the sides of one run, or runs from before and after a change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import combinations, count, groupby
from statistics import fmean
from typing import NamedTuple

from agentbench.analysis import scores, sequential, stats, wording
from agentbench.analysis.flakiness import judge_disagreements
from agentbench.analysis.pairing import Pairing
from agentbench.analysis.records import Comparison, ModelSummary, Pair, TimelineRun
from agentbench.analysis.summary import summarise
from agentbench.analysis.tally import Side, tally
from agentbench.analysis.timeline import FEWEST_RUNS, timeline
from agentbench.analysis.verdicts import judge_pairs
from agentbench.errors import UsageError
from agentbench.results import Result, Run, side_of, sides_of
from agentbench.values import plural


class _SideInRun(NamedTuple):
    side: str
    run: str
    label: str


def compare(
    runs: Mapping[str, Iterable[Result]], margin: float | None = None, about: Mapping[str, Run] | None = None
) -> Comparison:
    """Compare every side of every run with each one before it. A side with many runs gets a timeline.

    `runs` has each run's results under its name, and `about` has its `run.json`, if there is one.
    """
    about = about or {}
    tests = {name: run["sequential"] for name, run in about.items() if "sequential" in run}
    margin = next((test["margin"] for test in tests.values()), None) if margin is None else margin
    require_valid_margin(margin)
    tallies = {run: tally(run, results) for run, results in runs.items()}
    notes = [f"There are no results in {run}." for run, sides in tallies.items() if not sides]
    notes += [f"The run in {name} {how}." for name, run in about.items() if (how := wording.unfinished(run))]
    found = _sides(tallies, about)
    cases = {each: tallies[each.run][each.side] for each in found}
    summaries = {each: _summary(each.label, cases[each]) for each in found}
    series = _long_series(found, about)
    pairings = {
        (a.label, b.label): Pairing(cases[a], cases[b], tests.get(a.run) if a.run == b.run else None)
        for a, b in _pairs(found, series)
    }
    pairs = judge_pairs(pairings, margin)
    doubts = {each.label: list(_doubts(each, summaries[each], about)) for each in found}
    for pair in pairs:
        pair["doubts"] += doubts[pair["a"]] + doubts[pair["b"]]
    timelines = [
        timeline(side, [_point(each, summaries[each], about) for each in own], [cases[each] for each in own])
        for side, own in series.items()
    ]
    return {
        "models": list(summaries.values()),
        "pairs": pairs,
        "timelines": timelines,
        "margin": margin,
        "notes": notes + wording.notes(list(summaries.values()), pairs),
    }


def require_valid_margin(margin: float | None) -> None:
    if margin is not None and not 0 < margin < 1:
        raise UsageError(
            f"the margin must be above 0 and below 1, not {margin:g}",
            hint="It is a share of the cases: 0.05 allows a pass rate that is 5 points lower.",
        )


def reasons_to_fail(pairs: Sequence[Pair], fail_on: str) -> list[str]:
    """Say why `--fail-on` does not let these pairs through. No reason means that it does."""
    failing = [pair for pair in pairs if pair["verdict"] in ("worse", fail_on)]
    forms = {"worse": "{b} is worse than {a}", "inconclusive": "{b} against {a} is inconclusive"}
    reasons = [forms[pair["verdict"]].format_map(pair) for pair in failing]
    reasons += dict.fromkeys(doubt for pair in pairs for doubt in pair["doubts"])
    if not any(pair["cases"] for pair in pairs):
        reasons = ["no case could be compared"]
    return [f"--fail-on {fail_on} fails, since {reason}." for reason in reasons]


def gate_warnings(pairs: Sequence[Pair], fail_on: str) -> Iterator[str]:
    """Name the pairs that are too small to be `worse`, even if every case went from passing to failing."""
    for pair in pairs if fail_on == "worse" else ():
        test = sequential.p_above if pair["sequential"] else stats.p_above
        fewest = next(size for size in count(1) if stats.p_different({-1.0: size}, test) <= stats.ALPHA)
        if 0 < pair["cases"] < fewest:
            yield (
                f"Warning: with {plural(pair['cases'], 'case')}, no drop from {pair['a']} to {pair['b']} "
                f"can fail --fail-on worse. That takes at least {fewest} cases."
            )


def _doubts(each: _SideInRun, summary: ModelSummary, about: Mapping[str, Run]) -> Iterator[str]:
    """Say why a side's results are too few to pass a gate on."""
    if how := wording.unfinished(about.get(each.run)):
        yield f"the run in {each.run} {how}"
    if summary["apart"]["errors"] + summary["apart"].get("retried", 0) > summary["trials"]:
        yield f"most trials of {each.label} were left out"


def label_of(comparison: Comparison, run: str, result: Result) -> str:
    """Return the label that the comparison gives to this result's side."""
    label = _with_run(side_of(result), run)
    return label if any(entry["model"] == label for entry in comparison["models"]) else side_of(result)


def _with_run(side: str, run: str) -> str:
    return f"{side} ({run})"


def _sides(tallies: Mapping[str, Mapping[str, Side]], about: Mapping[str, Run]) -> list[_SideInRun]:
    """List the sides of each run, in the order in which its command named them, but `base` first."""
    return [
        _SideInRun(side, run, _with_run(side, run) if sum(side in s for s in tallies.values()) > 1 else side)
        for run, sides in tallies.items()
        for side in _base_first([*(sides_of(about[run]) if run in about else ()), *sides])
        if side in sides
    ]


def _base_first(sides: list[str]) -> list[str]:
    return sorted(dict.fromkeys(sides), key=lambda side: any(side.startswith(f"{base}+") for base in sides))


def _long_series(found: list[_SideInRun], about: Mapping[str, Run]) -> dict[str, list[_SideInRun]]:
    """Return the runs of each side that has enough for a timeline, the oldest first."""
    series: dict[str, list[_SideInRun]] = {}
    for each in found:
        series.setdefault(each.side, []).append(each)
    return {side: _by_start(own, about) for side, own in series.items() if len(own) >= FEWEST_RUNS}


def _by_start(own: list[_SideInRun], about: Mapping[str, Run]) -> list[_SideInRun]:
    try:
        return sorted(own, key=lambda each: datetime.fromisoformat(about[each.run]["started"]).timestamp())
    except (KeyError, TypeError, ValueError):  # A run does not say when it started.
        return own


def _pairs(
    found: list[_SideInRun], series: Mapping[str, list[_SideInRun]]
) -> list[tuple[_SideInRun, _SideInRun]]:
    """List the pairs to compare.

    A timeline's latest run is compared with other sides, and with its first and previous run.
    """
    current = [each for each in found if each.side not in series or each == series[each.side][-1]]
    return [
        *((own[index], own[-1]) for own in series.values() for index in (0, -2)),
        *combinations(current, 2),
    ]


def _summary(label: str, side: Side) -> ModelSummary:
    whole, series = summarise(side), scores.series_of(side)
    suites = {name: dict(own) for name, own in groupby(side.items(), lambda item: item[0][0])}
    parts = {name: whole if len(suites) == 1 else summarise(own) for name, own in suites.items()}
    return {
        "model": label,
        **whole,
        "suites": [{"suite": name, **part} for name, part in parts.items()],
        "tags": scores.by_tag(side, series),
        "scores": {name: fmean(own.cases.values()) for name, own in series.items()},
        "score_details": {name: scores.detail_of(own) for name, own in series.items()},
        "judge_disagreements": list(judge_disagreements(side)),
    }


def _point(each: _SideInRun, summary: ModelSummary, about: Mapping[str, Run]) -> TimelineRun:
    run = about.get(each.run)
    return {
        "run": each.run,
        "label": each.label,
        "started": run.get("started") if run else None,
        "git": run.get("git") if run else None,
        "cases": summary["cases"],
        "pass_rate": summary["pass_rate"],
        "interval": summary["interval"],
        "cost": summary["cost"],
    }
