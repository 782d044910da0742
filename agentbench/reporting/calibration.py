"""Writes a judge's calibration as text, for terminals and Markdown."""

from collections.abc import Iterator, Mapping

from agentbench.analysis.records import Calibration, CorrectedRate
from agentbench.reporting.tables import (
    MOST_ROWS,
    TextFormatter,
    case_title,
    or_unknown,
    percent,
    percent_span,
)
from agentbench.reporting.text import short
from agentbench.values import plural


def calibration_text(calibrations: Mapping[str, Calibration], markdown: bool = False) -> str:
    page = TextFormatter(markdown)
    return "\n\n".join(block for name, each in calibrations.items() for block in _blocks(name, each, page))


def _blocks(name: str, calibration: Calibration, page: TextFormatter) -> Iterator[str]:
    lines = [calibration["statement"]]
    if unjudged := calibration["unjudged"]:
        lines.append(f"Left out: {plural(unjudged, 'label')} on which the judge gave no verdict.")
    yield page.lines(lines)
    yield page.table(f"{name}: {plural(calibration['labels'], 'label')}", _figures(calibration))
    yield page.table(f"{name}: pass rate of the whole run", list(map(_rate, calibration["pass_rates"])))
    if rows := _disagreements(calibration):
        yield page.cut_table(f"{name}: where the judge is wrong", rows[:MOST_ROWS], len(rows), names=3)


def _figures(found: Calibration) -> list[dict[str, str]]:
    labels, met = found["labels"], found["labelled_met"]
    passes, failures = found["false_passes"], found["false_failures"]
    shares = [
        ("Agreement", labels - passes - failures, labels, found["agreement_interval"]),
        ("False passes", passes, labels - met, found["false_pass_interval"]),
        ("False failures", failures, met, found["false_failure_interval"]),
    ]
    rows = [
        (figure, f"{count:,} of {total:,}", percent(count / total if total else None), percent_span(interval))
        for figure, count, total, interval in shares
    ]
    span = " to ".join(f"{end:.2f}" for end in found["kappa_interval"] or ()) or "unknown"
    rows.append(("Kappa", "", or_unknown("{:.2f}", found["kappa"]), span))
    return [dict(zip(("Figure", "Count", "Value", "95% interval"), row, strict=True)) for row in rows]


def _rate(rate: CorrectedRate) -> dict[str, str]:
    return {
        "Model": rate["model"],
        "Cases": f"{rate['cases']:,}",
        "By the judge": percent(rate["judged"]),
        "Corrected": percent(rate["corrected"]),
        "95% interval": percent_span(rate["interval"]),
    }


def _disagreements(calibration: Calibration) -> list[dict[str, str]]:
    has_sides = len(calibration["pass_rates"]) > 1
    return [
        {
            "Case": case_title(each)
            + f" [{each['model']}]" * has_sides
            + f" (trial {each['trial']})" * (each["trial"] > 1),
            "Error": "false failure" if each["label"] else "false pass",
            "The judge's reason": short(" ".join(each["reason"].split()), 80),
        }
        for each in calibration["disagreements"]
    ]
