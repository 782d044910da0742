"""Compares the models of one run, or runs from before and after a change."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from agentbench.analysis import wording
from agentbench.analysis.records import Comparison, ModelSummary
from agentbench.analysis.summary import summarise
from agentbench.analysis.tally import Suites, tally
from agentbench.analysis.verdicts import judge_pairs
from agentbench.errors import UsageError
from agentbench.results import Result, side_of


def compare(
    runs: Mapping[str, Iterable[Result]], margin: float | None = None, order: Sequence[str] = ()
) -> Comparison:
    """Compare every model of every run with each one before it.

    `runs` has each run's results under its label. Within a run, the models named in `order` come first.
    """
    if margin is not None and not 0 < margin < 1:
        raise UsageError(
            f"the margin must be above 0 and below 1, not {margin:g}",
            hint="It is a share of the cases: 0.05 allows a pass rate that is 5 points lower.",
        )
    tallies = {run: tally(run, results) for run, results in runs.items()}
    runs_with = Counter(model for models in tallies.values() for model in models)
    sides = {
        _with_run(model, run) if runs_with[model] > 1 else model: dict(sorted(models[model].items()))
        for run, models in tallies.items()
        for model in dict.fromkeys([*order, *models])
        if model in models
    }
    summaries = [_summary(label, suites) for label, suites in sides.items()]
    pairs = judge_pairs(sides, margin)
    notes = [f"There are no results in {run}." for run, models in tallies.items() if not models]
    return {
        "models": summaries,
        "pairs": pairs,
        "margin": margin,
        "notes": notes + wording.notes(summaries, pairs),
    }


def label_of(comparison: Comparison, run: str, result: Result) -> str:
    """Return the label that the comparison gives to this result's model."""
    label = _with_run(side_of(result), run)
    return label if any(entry["model"] == label for entry in comparison["models"]) else side_of(result)


def _with_run(model: str, run: str) -> str:
    return f"{model} ({run})"


def _summary(label: str, suites: Suites) -> ModelSummary:
    whole = summarise(suites)
    parts = {name: whole if len(suites) == 1 else summarise({name: suites[name]}) for name in suites}
    return {"model": label, **whole, "suites": [{"suite": name, **part} for name, part in parts.items()]}
