"""Compares the findings of a run's judge with labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from agentbench.analysis import agreement
from agentbench.analysis.agreement import Table, share_interval
from agentbench.analysis.labels import Label, plain
from agentbench.analysis.records import Calibration, CorrectedRate, LabelDisagreement
from agentbench.analysis.stats import ALPHA
from agentbench.errors import UsageError, did_you_mean
from agentbench.results import BASE, FindingResult, Result, side_name
from agentbench.values import plural


class _TrialId(NamedTuple):
    suite: str
    case: str
    model: str
    variant: str
    trial: int

    @property
    def side(self) -> str:
        return side_name(self.model, self.variant)

    def fits(self, label: Label) -> bool:
        return all(
            plain(getattr(self, column)) == value or (column, value) == ("model", self.side)
            for column, value in label.only.items()
        )


_Findings = dict[_TrialId, FindingResult]  # These are the findings on one criterion.


def calibrate(results: Iterable[Result], labels: Sequence[Label]) -> dict[str, Calibration]:
    """Calibrate each criterion that has labels. A label must fit exactly one trial."""
    trials, findings = _read(results)
    if not findings:
        raise UsageError("this run has no finding of a judge", hint="Run a suite that has a `judge` check.")
    labelled: defaultdict[str, dict[_TrialId, bool]] = defaultdict(dict)
    for label in labels:
        if label.name not in findings:
            hint = did_you_mean(label.name, list(findings))
            raise UsageError(f"{label.place}: the judge was not asked about `{label.name}`", hint=hint)
        if labelled[label.name].setdefault(_trial_of(label, trials), label.met) != label.met:
            raise UsageError(f"{label.place} contradicts an earlier one on `{label.case}`", hint="Keep one.")
    return {name: _calibration(name, findings[name], own) for name, own in labelled.items()}


def _read(results: Iterable[Result]) -> tuple[dict[str, set[_TrialId]], dict[str, _Findings]]:
    """Index the trials by their case, and the findings by their name."""
    latest = {
        _TrialId(r["suite"], r["case"], r["model"], r.get("variant", BASE), r["trial"]): r.get("findings", [])
        for r in results
    }
    trials: dict[str, set[_TrialId]] = {}
    findings: dict[str, _Findings] = {}
    for trial, own in latest.items():
        trials.setdefault(plain(trial.case), set()).add(trial)
        # Of a name that was judged in several turns, the worst finding counts.
        for finding in sorted(own, key=lambda finding: (finding["met"], finding["value"])):
            findings.setdefault(plain(finding["name"]), {}).setdefault(trial, finding)
    return trials, findings


def _trial_of(label: Label, trials: Mapping[str, set[_TrialId]]) -> _TrialId:
    if label.case not in trials:
        hint = did_you_mean(label.case, list(trials))
        raise UsageError(f"{label.place}: the run has no case `{label.case}`", hint=hint)
    fitting = [trial for trial in trials[label.case] if trial.fits(label)]
    if not fitting:
        wanted = " and ".join(f"{column} `{value}`" for column, value in label.only.items())
        raise UsageError(f"{label.place}: `{label.case}` has no result with {wanted}")
    if len(fitting) > 1:
        columns = [f"`{key}`" for key in _TrialId._fields if len({getattr(t, key) for t in fitting}) > 1]
        message = f"{label.place} fits {len(fitting):,} results of `{label.case}`"
        raise UsageError(message, hint=f"Say which one it is for, with {' and '.join(columns)}.")
    return fitting[0]


def _calibration(name: str, findings: _Findings, labels: Mapping[_TrialId, bool]) -> Calibration:
    judged = {trial: met for trial, met in labels.items() if trial in findings}
    if not judged:
        raise UsageError(f"the judge gave no verdict on `{name}` in any trial that has a label for it")
    cells = Counter((findings[trial]["met"], met) for trial, met in judged.items())
    table = Table(cells[True, True], cells[True, False], cells[False, True], cells[False, False])
    agreed, p_value = table.true_passes + table.true_failures, agreement.p_guessing(table)
    wrong = sorted((met, trial) for trial, met in judged.items() if findings[trial]["met"] != met)
    return {
        "labels": len(judged),
        "labelled_met": table.met,
        "unjudged": len(labels) - len(judged),
        "agreement": agreed / len(judged),
        "agreement_interval": share_interval(agreed, len(judged)),
        "kappa": agreement.kappa(table),
        "kappa_interval": agreement.kappa_interval(table),
        "false_passes": table.false_passes,
        "false_pass_rate": table.false_passes / table.not_met if table.not_met else None,
        "false_pass_interval": share_interval(table.false_passes, table.not_met),
        "false_failures": table.false_failures,
        "false_failure_rate": table.false_failures / table.met if table.met else None,
        "false_failure_interval": share_interval(table.false_failures, table.met),
        "p_value": p_value,
        "better_than_chance": p_value <= ALPHA,
        "statement": _statement(name, table, p_value),
        "pass_rates": _pass_rates(findings, table if p_value <= ALPHA else None),
        "disagreements": [_disagreement(trial, findings[trial]) for _, trial in wrong],
    }


def _statement(name: str, table: Table, p_value: float) -> str:
    if not (table.met and table.not_met):
        has, lacks = ("met", "fail") if table.met else ("not met", "meet")
        return (
            f"Every label of “{name}” says {has}, so the judge cannot be told from chance. "
            f"Label some conversations that {lacks} it."
        )
    errors = (
        f"it passed {table.false_passes:,} of {plural(table.not_met, 'conversation')} that should fail, "
        f"and failed {table.false_failures:,} of {table.met:,} that should pass"
    )
    if p_value <= ALPHA:
        return f"On “{name}” the judge is better than chance: {errors}."
    step = "Label more conversations, or take" if (agreement.kappa(table) or 0) > 0 else "Take"
    return (
        f"On “{name}” the judge is no better than chance, going by these labels: {errors}. "
        f"Do not rely on its verdicts. {step} a larger model or a clearer criterion."
    )


def _pass_rates(findings: _Findings, table: Table | None) -> list[CorrectedRate]:
    sides: defaultdict[str, dict[tuple[str, str], list[bool]]] = defaultdict(dict)
    for trial, finding in findings.items():
        sides[trial.side].setdefault((trial.suite, trial.case), []).append(finding["met"])
    rates: list[CorrectedRate] = []
    for side, cases in sides.items():
        rate = fmean(map(fmean, cases.values()))
        corrected, interval = agreement.corrected_rate(table, rate, len(cases)) if table else (None, None)
        rates.append(
            {"model": side, "cases": len(cases), "judged": rate, "corrected": corrected, "interval": interval}
        )
    return rates


def _disagreement(trial: _TrialId, finding: FindingResult) -> LabelDisagreement:
    return {
        "suite": trial.suite,
        "case": trial.case,
        "model": trial.side,
        "trial": trial.trial,
        "label": not finding["met"],
        "value": finding["value"],
        "reason": finding["reason"],
    }
