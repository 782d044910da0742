"""Writes a comparison as text, for terminals and Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from agentbench.analysis.records import (
    CaseHistory,
    Comparison,
    ModelSummary,
    Pair,
    Timeline,
    TimelineRun,
    TrialSummary,
)
from agentbench.reporting.scores import score_tables, tag_tables
from agentbench.reporting.tables import (
    MOST_ROWS,
    TextFormatter,
    case_title,
    or_unknown,
    percent,
    percent_span,
)


def comparison_text(comparison: Comparison, markdown: bool = False) -> str:
    """Write the answer first, then its caveats, then the figures."""
    return "\n\n".join(_blocks(comparison, TextFormatter(markdown)))


def _blocks(comparison: Comparison, page: TextFormatter) -> Iterator[str]:
    models, pairs = comparison["models"], comparison["pairs"]
    timelines = comparison["timelines"]
    earlier = {run["label"] for timeline in timelines for run in timeline["runs"][:-1]}
    judged = [model for model in models if model["cases"] and model["model"] not in earlier]
    lead = [_winner_sentence(judged, pairs)] if len(judged) > 2 and not timelines else []
    answer = [pair["statement"] for pair in pairs] or [_single_model_sentence(model) for model in models]
    yield from (page.lines(lines) for lines in (lead, answer, comparison["notes"]) if lines)
    for timeline in timelines:
        yield from _timeline(timeline, page)
    if judged:
        yield from _figures(judged, page)
        yield from tag_tables(judged, page)
        yield from score_tables(judged, pairs, page)
    yield from (
        _flipped(pair, page)
        for pair in pairs
        if (pair["regressed"] or pair["improved"]) and pair["a"] not in earlier
    )
    yield from (_flaky(model, page) for model in judged if model["flaky"] and not timelines)


def _winner_sentence(models: Sequence[ModelSummary], pairs: Sequence[Pair]) -> str:
    wins = Counter(
        p["b" if p["verdict"] == "better" else "a"] for p in pairs if p["verdict"] in ("better", "worse")
    )
    if not wins:
        return f"None of the {len(models)} is shown to be better than another."
    name, beaten = wins.most_common(1)[0]
    if beaten == len(models) - 1:
        return f"{name} is better than each of the others."
    return (
        f"None is shown to be better than all the others: {wins.total()} of {len(pairs)} pairs have a winner."
    )


def _single_model_sentence(model: ModelSummary) -> str:
    rate = (
        f" passes {percent(model['pass_rate'])} (95% interval {percent_span(model['interval'])}), and"
        * bool(model["cases"])
    )
    return f"{model['model']}{rate} has nothing to be compared with: give a second model, variant or run."


def _figures(models: Sequence[ModelSummary], page: TextFormatter) -> Iterator[str]:
    k = min(len(model["pass_hat_k"]) for model in models)
    yield page.table("Pass rates", [{"Model": model["model"], **_rates(model, k)} for model in models])
    yield page.table("Tokens, cost and latency", [{"Model": m["model"], **_spent(m)} for m in models])
    if replayed := [m["model"] for m in models if m["latency"] and m["latency"]["recorded"]]:
        yield page.lines([f"Replays report the recorded latency: {', '.join(replayed)}."])
    parts = [(suite, model["model"]) for model in models for suite in model["suites"] if suite["cases"]]
    parts.sort(key=lambda part: part[0]["suite"])
    if len({suite["suite"] for suite, _ in parts}) > 1:
        rows = [({"Suite": suite["suite"], "Model": model}, suite) for suite, model in parts]
        yield page.table("Pass rates by suite", [names | _rates(suite, k) for names, suite in rows], names=2)
        yield page.table("Tokens, cost and latency by suite", [n | _spent(s) for n, s in rows], names=2)
    if failing := [model for model in models if model["failures"]]:
        kinds = [{"Model": model["model"], "Cause (trials)": _failures(model)} for model in failing]
        yield page.table("Commonest failures", kinds, names=2)


def _rates(summary: TrialSummary, k: int) -> dict[str, str]:
    row = {
        "Cases": f"{summary['cases']:,}",
        "Trials": f"{summary['trials']:,}",
        "Pass rate": percent(summary["pass_rate"]),
        "95% interval": percent_span(summary["interval"]),
    }
    if k > 1:
        row[f"pass@{k}"] = percent(summary["pass_at_k"].get(str(k)))
        row[f"pass^{k}"] = percent(summary["pass_hat_k"].get(str(k)))
    return row


def _spent(summary: TrialSummary) -> dict[str, str]:
    latency = summary["latency"]
    return {
        "Tokens in": or_unknown("{:,}", summary["input_tokens"]),
        "Tokens out": or_unknown("{:,}", summary["output_tokens"]),
        "Cost": _dollars(summary["cost"]),
        "Per trial": _dollars(summary["cost_per_trial"]),
        "p50": or_unknown("{:.2f} s", latency["p50"] if latency else None),
        "p95": or_unknown("{:.2f} s", latency["p95"] if latency else None),
    }


def _failures(summary: TrialSummary) -> str:
    commonest = list(summary["failures"].items())[:5]
    return ", ".join(f"{kind.replace('_', ' ')} ({trials:,})" for kind, trials in commonest)


def _flipped(pair: Pair, page: TextFormatter) -> str:
    worse, better = pair["regressed"], pair["improved"]
    rows = [
        {"Case": case_title(case), "From": f"{case['a']:.0%}", "To": f"{case['b']:.0%}"}
        for case in worse[:MOST_ROWS] + better[:MOST_ROWS]
    ]
    title = (
        f"Cases that flipped from {pair['a']} to {pair['b']}: {len(worse):,} worse, {len(better):,} better"
    )
    return page.cut_table(title, rows, len(worse) + len(better))


def _flaky(model: ModelSummary, page: TextFormatter) -> str:
    rows = [
        {"Case": case_title(case), "Passed": str(case["passed"]), "Trials": str(case["trials"])}
        for case in model["flaky"][:MOST_ROWS]
    ]
    return page.cut_table(f"Flaky cases of {model['model']}", rows, len(model["flaky"]))


def _timeline(timeline: Timeline, page: TextFormatter) -> Iterator[str]:
    runs, failing, flaky = timeline["runs"], timeline["failing"], timeline["flaky"]
    rows = [
        {
            "Run": run["run"],
            "Started": (run["started"] or "")[:16].replace("T", " "),
            "Commit": _commit(run),
            "Cases": f"{run['cases']:,}",
            "Pass rate": percent(run["pass_rate"]),
            "95% interval": percent_span(run["interval"]),
            "Cost": _dollars(run["cost"]),
        }
        for run in runs
    ]
    yield page.table(f"Timeline of {timeline['side']}", rows, names=3)
    if failing:
        since = {run["run"]: f"{run['run']} {_commit(run)}".strip() for run in runs}
        rows = [
            _history(case) | {"Since": since[case["since"]] if case["ever_passed"] else "its first run"}
            for case in failing[:MOST_ROWS]
        ]
        yield page.cut_table("Cases that began to fail", rows, len(failing), names=3)
    if flaky:
        yield page.cut_table("Flaky cases", list(map(_history, flaky[:MOST_ROWS])), len(flaky), names=2)
    if failing or flaky:
        yield page.lines(["In each run, the oldest first: ✓ passed, ✗ failed, ± did both, · was not judged."])


def _commit(run: TimelineRun) -> str:
    return git["commit"][:7] + "-dirty" * git["dirty"] if (git := run["git"]) else ""


def _history(case: CaseHistory) -> dict[str, str]:
    marks: dict[float | None, str] = {1: "✓", 0: "✗", None: "·"}
    return {"Case": case_title(case), "Runs": "".join(marks.get(rate, "±") for rate in case["rates"])}


def _dollars(cost: float | None) -> str:
    """Write a cost with enough decimal places that a small one does not read as zero."""
    places = 2
    while cost and cost * 10**places < 10:
        places += 1
    return or_unknown(f"${{:,.{places}f}}", cost)
