"""Writes a comparison as text, for terminals and Markdown."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from agentbench.analysis.records import (
    CaseHistory,
    CaseName,
    Comparison,
    ModelSummary,
    Pair,
    Timeline,
    TimelineRun,
    TrialSummary,
)

MOST_ROWS = 15  # A list of cases is cut after this many. The JSON has them all.

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#]|:(?=//)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\d*)([-+.)])")


def comparison_text(comparison: Comparison, markdown: bool = False) -> str:
    """Write the answer first, then its caveats, then the figures."""
    return "\n\n".join(_blocks(comparison, _TextFormatter(markdown)))


class _TextFormatter:
    """Lays out blocks. All text passes through `plain`, so that a name is never markup."""

    def __init__(self, markdown: bool) -> None:
        self.markdown = markdown

    def plain(self, text: str) -> str:
        text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
        return _MARKUP.sub(r"\\\g<0>", text.strip()) if self.markdown else text

    def lines(self, lines: Sequence[str]) -> str:
        if not self.markdown:
            return "\n".join(map(self.plain, lines))
        return "\n\n".join(_LIST_MARK.sub(r"\1\\\2", self.plain(line)) for line in lines)

    def table(self, title: str, rows: Sequence[dict[str, str]], names: int = 1) -> str:
        """Write a table whose first `names` columns are aligned left, and the others right."""
        from tabulate import tabulate

        body = tabulate(
            [[self.plain(cell) for cell in row.values()] for row in rows],
            headers=[self.plain(header) for header in rows[0]],
            tablefmt="pipe" if self.markdown else "simple",
            colalign=["left" if column < names else "right" for column in range(len(rows[0]))],
            disable_numparse=True,
        )
        return f"{'### ' if self.markdown else ''}{self.plain(title)}\n\n{body}"

    def some(self, title: str, rows: Sequence[dict[str, str]], total: int, names: int = 1) -> str:
        rest = f"\n\n… and {total - len(rows):,} more in the JSON." if total > len(rows) else ""
        return self.table(title, rows, names) + rest


def _blocks(comparison: Comparison, page: _TextFormatter) -> Iterator[str]:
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
    rate = f" passes {_percent(model['pass_rate'])} (95% interval {_interval(model)}), and" * bool(
        model["cases"]
    )
    return f"{model['model']}{rate} has nothing to be compared with: give a second model, variant or run."


def _figures(models: Sequence[ModelSummary], page: _TextFormatter) -> Iterator[str]:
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
        kinds = [{"Model": model["model"], "Trials that failed by": _failures(model)} for model in failing]
        yield page.table("Commonest failures", kinds, names=2)


def _rates(summary: TrialSummary, k: int) -> dict[str, str]:
    row = {
        "Cases": f"{summary['cases']:,}",
        "Trials": f"{summary['trials']:,}",
        "Pass rate": _percent(summary["pass_rate"]),
        "95% interval": _interval(summary),
    }
    if k > 1:
        row[f"pass@{k}"] = _percent(summary["pass_at_k"].get(str(k)))
        row[f"pass^{k}"] = _percent(summary["pass_hat_k"].get(str(k)))
    return row


def _spent(summary: TrialSummary) -> dict[str, str]:
    latency = summary["latency"]
    return {
        "Tokens in": _or_unknown("{:,}", summary["input_tokens"]),
        "Tokens out": _or_unknown("{:,}", summary["output_tokens"]),
        "Cost": _dollars(summary["cost"]),
        "Per trial": _dollars(summary["cost_per_trial"]),
        "p50": _or_unknown("{:.2f} s", latency["p50"] if latency else None),
        "p95": _or_unknown("{:.2f} s", latency["p95"] if latency else None),
    }


def _failures(summary: TrialSummary) -> str:
    commonest = list(summary["failures"].items())[:5]
    return ", ".join(f"{kind.replace('_', ' ')} {trials:,}" for kind, trials in commonest)


def _flipped(pair: Pair, page: _TextFormatter) -> str:
    worse, better = pair["regressed"], pair["improved"]
    rows = [
        {"Case": _name(case), "From": f"{case['a']:.0%}", "To": f"{case['b']:.0%}"}
        for case in worse[:MOST_ROWS] + better[:MOST_ROWS]
    ]
    title = (
        f"Cases that flipped from {pair['a']} to {pair['b']}: {len(worse):,} worse, {len(better):,} better"
    )
    return page.some(title, rows, len(worse) + len(better))


def _flaky(model: ModelSummary, page: _TextFormatter) -> str:
    rows = [
        {"Case": _name(case), "Passed": str(case["passed"]), "Trials": str(case["trials"])}
        for case in model["flaky"][:MOST_ROWS]
    ]
    return page.some(f"Flaky cases of {model['model']}", rows, len(model["flaky"]))


def _timeline(timeline: Timeline, page: _TextFormatter) -> Iterator[str]:
    runs, failing, flaky = timeline["runs"], timeline["failing"], timeline["flaky"]
    rows = [
        {
            "Run": run["run"],
            "Started": (run["started"] or "")[:16].replace("T", " "),
            "Commit": _commit(run),
            "Cases": f"{run['cases']:,}",
            "Pass rate": _percent(run["pass_rate"]),
            "95% interval": " to ".join(map(_percent, run["interval"])),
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
        yield page.some("Cases that began to fail", rows, len(failing), names=3)
    if flaky:
        yield page.some("Flaky cases", list(map(_history, flaky[:MOST_ROWS])), len(flaky), names=2)
    if failing or flaky:
        yield page.lines(["In each run, the oldest first: ✓ passed, ✗ failed, ± did both, · was not judged."])


def _commit(run: TimelineRun) -> str:
    return git["commit"][:7] + "-dirty" * git["dirty"] if (git := run["git"]) else ""


def _history(case: CaseHistory) -> dict[str, str]:
    marks: dict[float | None, str] = {1: "✓", 0: "✗", None: "·"}
    return {"Case": _name(case), "Runs": "".join(marks.get(rate, "±") for rate in case["rates"])}


def _name(case: CaseName) -> str:
    return f"{case['suite']} › {case['case']}"


def _or_unknown(form: str, value: float | None) -> str:
    return "unknown" if value is None else form.format(value)


def _percent(share: float | None) -> str:
    """Write a share as a percentage. Rounding never turns it into 0% or 100%."""
    return _or_unknown("{:.1%}", min(max(share, 0.001), 0.999) if share and share < 1 else share)


def _interval(summary: TrialSummary) -> str:
    return " to ".join(map(_percent, summary["interval"]))


def _dollars(cost: float | None) -> str:
    """Write a cost with enough decimal places that a small one does not read as zero."""
    places = 2
    while cost and cost * 10**places < 10:
        places += 1
    return _or_unknown(f"${{:,.{places}f}}", cost)
