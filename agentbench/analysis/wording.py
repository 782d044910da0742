"""Puts the verdicts and caveats of a comparison into sentences."""

from collections.abc import Iterator, Sequence

from agentbench.analysis.records import CaseName, ModelSummary, Pair
from agentbench.analysis.stats import ALPHA
from agentbench.results import GateVerdict, Run
from agentbench.values import plural

USUAL_MARGIN = 0.05  # We suggest this margin to a user who gave none.
_GRADERS = "A change of the judge or of a `python` check is an edit too."


def statement(pair: Pair, margin: float | None, unjudged: int, more_with_margin: int | None) -> str:
    a, b, difference = pair["a"], pair["b"], pair["difference"]
    if difference is None:
        return f"{a} and {b} cannot be compared: {_why_not_comparable(pair)}."
    low, high = (f"{100 * end:+.1f}" for end in pair["interval"])
    p = "p < 0.001" if pair["p_value"] < 0.001 else f"p = {pair['p_value']:.3f}"
    figures = (
        f"{100 * difference:+.1f} points on {plural(pair['cases'], 'case')} (95% interval {low} to {high}"
    )
    figures += ", sequential test" * pair["sequential"]
    if pair["verdict"] == "no_worse":
        lower = difference < 0 and pair["p_value"] <= ALPHA
        aside = " It is measurably lower, but within the margin." if lower else ""
        return f"{b} is no worse than {a} by more than {_points(margin or 0)}: {figures}).{aside}"
    if pair["verdict"] != "inconclusive":
        return f"{b} is {pair['verdict']} than {a}: {figures}, {p})."
    step = _next_step(pair, margin, unjudged, more_with_margin)
    return f"{b} against {a} is inconclusive: {figures}, {p}). {step}"


def gate_verdict(fail_on: str, *, passed: bool) -> GateVerdict:
    shown = "not shown to be worse" if fail_on == "worse" else "shown to be better or no worse"
    return {"passed": passed, "summary": f"The gate passes: {shown}" if passed else "The gate fails"}


def may_be_worse(a: str, b: str, unjudged: int) -> str:
    return f"the {plural(unjudged, 'trial')} left out could hide that {b} is worse than {a}"


def unfinished(run: Run | None) -> str | None:
    """Say how a run fell short of its end, if it did."""
    if run and run.get("stopped"):
        return f"is incomplete: {run['stopped']}"
    return "is still going, or was killed" if run and run.get("exit_code", 0) is None else None


def _why_not_comparable(pair: Pair) -> str:
    if pair["sequential"] and not pair["left_out"]:
        return "their run ended before it had counted a case, and `--resume` goes on with it"
    if pair["left_out"]:
        return "no case was judged for both, since errors, fake results and retries are left out"
    if pair["edited"]:
        return "every case that they share, or its judge or `python` check, was edited in between"
    return "they have no case in common"


def _next_step(pair: Pair, margin: float | None, unjudged: int, more_with_margin: int | None) -> str:
    if pair["could_turn"]:
        return f"The {plural(unjudged, 'trial')} left out could turn it."
    if pair["sequential"]:
        tie = " Without --margin, a tie never gets one." * (margin is None)
        return f"The test had no verdict by its last case.{tie}"
    if more := pair["more_cases"]:
        return f"About {plural(more, 'more case')} would settle it."
    if margin is not None:
        return "The difference is too close to the margin for more cases to settle it."
    more_cases = f" and about {plural(more_with_margin, 'more case')}" if more_with_margin else ""
    return (
        f"More cases cannot prove a tie, but --margin {USUAL_MARGIN}{more_cases}"
        f" would show that it is no worse by more than {_points(USUAL_MARGIN)}."
    )


def notes(models: Sequence[ModelSummary], pairs: Sequence[Pair]) -> list[str]:
    return [
        *(n for model in models for n in _model_notes(model)),
        *(n for pair in pairs for n in _pair_notes(pair)),
    ]


def _model_notes(summary: ModelSummary) -> Iterator[str]:
    model, apart = summary["model"], summary["apart"]
    if apart["errors"]:
        yield f"{model}: left out {plural(apart['errors'], 'error')} that the agent did not cause."
    if apart["fake"]:
        yield f"{model}: left out {plural(apart['fake'], 'fake result')}: a script is no model."
    if retried := apart.get("retried"):
        yield (
            f"{model}: left out {plural(retried, 'trial')} that --last-failed chose, since a failure that is "
            "tried again may pass by chance. Figures for the rest are too good. "
            "Run all the cases, or record them with `record --all`."
        )
    if not summary["cases"]:
        yield f"{model} has no pass rate, since no case was judged."


def _pair_notes(pair: Pair) -> Iterator[str]:
    a, b = pair["a"], pair["b"]
    if edited := pair["edited"]:
        yield f"Not compared, since edited between {a} and {b}: {_first_names(edited)}. {_GRADERS}"
    for alone, ran, other in ((pair["only_a"], a, b), (pair["only_b"], b, a)):
        if alone:
            yield f"Not compared: {plural(alone, 'case')} that {ran} ran and {other} did not."


def _first_names(cases: Sequence[CaseName], most: int = 5) -> str:
    names = ", ".join(f"{case['suite']} › {case['case']}" for case in cases[:most])
    return names + (f" and {len(cases) - most:,} more" if len(cases) > most else "")


def _points(share: float) -> str:
    return plural(round(100 * share, 6), "point")
