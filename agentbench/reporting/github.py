"""Writes annotations at the suites' lines, and a job summary, on GitHub Actions."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from agentbench.errors import AgentbenchError, InvalidInputError, Position
from agentbench.reporting.failure_summary import ALLOWED_BY, place, reason, tolerance
from agentbench.reporting.failures import StaleCassettes, explain, explain_stale, is_only_stale, origin, title
from agentbench.reporting.headline import Headline
from agentbench.reporting.next_steps import rerun_flags
from agentbench.reporting.text import one_line, safe, short
from agentbench.results import Result, Run, error_kind
from agentbench.values import plural

if TYPE_CHECKING:
    from agentbench.analysis.records import Comparison

MAX_ANNOTATIONS = 10  # GitHub silently drops a step's further annotations of each level.
MAX_SUMMARY_BYTES = 1024 * 1024  # GitHub drops a step's whole summary if it is larger.
MAX_FAILURES = 100  # The summary explains at most this many failures.
MAX_CHARACTERS = 4_000  # One explanation is cut after this many characters.

_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})
_MARKS = {"passed": "✅", "failed": "❌", "error": "⚠️"}
_ROOM_FOR_THE_REST = 200


@dataclass(frozen=True, slots=True)
class _ReportedFailure:
    title: str
    reason: str
    text: str
    position: Position | None


@dataclass(slots=True)
class _RunTotals:
    sources: Counter[str] = field(default_factory=Counter)
    failures: list[_ReportedFailure] = field(default_factory=list)  # Only the first failures are kept.
    more: int = 0  # So many further failures were not kept.
    tolerated: int = 0


def report_to_github(
    results: Iterable[Result], run: Run, headline: Headline, comparison: "Comparison | None"
) -> None:
    totals = _totals(results, run)
    commands = _annotations(totals.failures, totals.more)
    if file := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(file).open("ab") as summary:
                blocks = _blocks(totals, run, headline, comparison)
                summary.write(_within(MAX_SUMMARY_BYTES - summary.tell(), blocks))
        except OSError as error:  # This must not change the run's verdict.
            commands += _command("warning", f"The job summary cannot be written: {error.strerror}")
    sys.stdout.write(commands)


def annotate_usage(error: AgentbenchError, redact: Callable[[str], str]) -> str:
    """Return the annotations for the problems that kept a command from starting."""
    problems = error.problems if isinstance(error, InvalidInputError) else [error]
    texts = (redact("\n".join(filter(None, [p.message, p.detail, p.hint]))) for p in problems)
    failures = [
        _ReportedFailure("agentbench", "", t, p.position) for p, t in zip(problems, texts, strict=True)
    ]
    return _annotations(failures, 0)


def _totals(results: Iterable[Result], run: Run) -> _RunTotals:
    totals, tolerates = _RunTotals(), tolerance(run)
    stale, flags = StaleCassettes(), rerun_flags(run["command"])
    for result in results:
        totals.sources[result["source"]] += result["verdict"] != "skipped"
        if error_kind(result) == "cassette":
            stale.add(result)
        if result["verdict"] in ("passed", "skipped") or is_only_stale(result):
            continue
        if tolerates(result):
            totals.tolerated += 1
        elif len(totals.failures) < MAX_FAILURES:
            totals.failures.append(_failure(result, explain(result, flags=flags)))
        else:
            totals.more += 1
    groups, room = list(stale.groups.values()), MAX_FAILURES - len(totals.failures)
    totals.failures += [_failure(group[0], explain_stale(group, flags=flags)) for group in groups[:room]]
    totals.more += sum(map(len, groups[room:]))
    return totals


def _failure(result: Result, text: str) -> _ReportedFailure:
    return _ReportedFailure(short(f"{title(result)} {origin(result)}"), reason(result), text, place(result))


def _annotations(failures: list[_ReportedFailure], more: int) -> str:
    lines = [
        _command("error", failure.text, **_where(failure.position), title=failure.title)
        for failure in failures[:MAX_ANNOTATIONS]
    ]
    if more := more + len(failures) - len(lines):
        lines.append(_command("notice", f"The log has {more:,} more than GitHub shows as annotations."))
    return "".join(lines)


def _where(position: Position | None) -> dict[str, str]:
    """Give the position with a path from the top of the checkout, as GitHub needs it."""
    if position is None:
        return {}
    workspace, file = Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve(), Path(position.file).resolve()
    if not file.is_relative_to(workspace):
        return {}
    path = file.relative_to(workspace).as_posix()
    return {"file": path, "line": str(position.line), "col": str(position.column)}


def _command(level: str, text: str, **properties: str) -> str:
    listed = ",".join(f"{name}={safe(value).translate(_PROPERTY)}" for name, value in properties.items())
    return f"::{level}{' ' * bool(listed)}{listed}::{_truncated(text).translate(_DATA)}\n"


def _within(room: int, blocks: Iterable[str]) -> bytes:
    """Write as many whole blocks as fit, since a cut block would leave its markup open."""
    summary = bytearray()
    for block in blocks:
        data = f"\n{block}\n".encode()
        if len(summary) + len(data) > room - _ROOM_FOR_THE_REST:
            rest = b"\nThe rest would go over GitHub's size limit. The log has it all.\n"
            return bytes(summary + rest) if len(summary) + len(rest) <= room else b""
        summary += data
    return bytes(summary)


def _blocks(
    totals: _RunTotals, run: Run, headline: Headline, comparison: "Comparison | None"
) -> Iterator[str]:
    """Yield the blocks of the summary. Users' text stands in HTML blocks, where Markdown is not read."""
    verdicts = Counter[str](run["counts"])
    is_allowed = run["exit_code"] == 0 and not headline["caveats"]
    yield f"## {_MARKS['passed' if is_allowed else headline['tone']]} agentbench: {headline['text']}"
    counts = " | ".join(f"{verdicts[verdict]:,}" for verdict in ("passed", "failed", "error", "skipped"))
    yield (
        "| Passed | Failed | Errors | Skipped | Answers | Seconds |\n|--:|--:|--:|--:|:--|--:|\n"
        f"| {counts} | {', '.join(+totals.sources)} | {run['seconds']:.2f} |"
    )
    notes = [*headline["caveats"], *run.get("notes", ())]
    if totals.tolerated:
        notes.append(f"{plural(totals.tolerated, 'failure')} allowed by {ALLOWED_BY}.")
    yield from (f"<p>{escape(one_line(note))}</p>" for note in notes)
    for failure in totals.failures:
        yield (
            f"<details><summary><b>{escape(one_line(failure.title))}</b>: {escape(failure.reason)}</summary>"
            f"\n\n<pre>{escape(_truncated(failure.text))}</pre>\n\n</details>"
        )
    if totals.more:
        yield f"… and {totals.more:,} more, which the log and the report show."
    if comparison:
        from agentbench.reporting.comparison import comparison_text

        yield comparison_text(comparison, markdown=True)


def _truncated(text: str) -> str:
    return short(safe(text.rstrip()), MAX_CHARACTERS)
