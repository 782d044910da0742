"""Writes findings and rules as results, which the console, JUnit and the report can show."""

from collections.abc import Iterator
from typing import Any

from agentbench.errors import Position
from agentbench.exploring.exploration import Exploration
from agentbench.exploring.shrinking import Finding
from agentbench.results import CheckResult, Result, quote
from agentbench.runner import Job
from agentbench.runner.trials.results import empty_result

_MOST_CHANGES = 8
_UNWATCHED = (
    "Whether these calls reached their tools was not seen, so they count as having run. "
    "If the agent blocks them, list the tools under `watch`, or start its answer with `Refused`."
)
_RETURNED = (
    "The last call returned, so it counts as a success. If its answer is a refusal, let the tool raise, "
    "or start the answer with `Error`."
)


def finding_result(finding: Finding, summary: dict[str, Any]) -> Result:
    result, seen = finding.done.result.copy(), finding.done.seen
    result.pop("error_info", None)
    result["case"], result["verdict"], result["error"] = summary["title"], "failed", None
    result["checks"] = [check for check in result["checks"] if check["id"] == finding.fault.what] or [
        _crash_check(finding)
    ]
    notes = [_state_note(summary["state"])]
    if any(move.is_parallel for move in seen.moves):
        notes.append("It takes parallel calls, in one reply of the model.")
    if finding.fault.what.startswith("always.calls"):
        if any(call.is_unwatched for call in seen.calls):
            notes.append(_UNWATCHED)
        elif any(call.went_through and not call.changed_state for call in seen.calls[-1:]):
            notes.append(_RETURNED)
    result["notes"] = [*filter(None, notes), f"It starts from the case `{summary['case']}`."]
    return result


def error_results(found: Exploration) -> list[Result]:
    """List the cases that could not be explored, and the first try that hung or ended its process."""
    note = "This happens before any tool is called, so the case was not explored."
    errors: list[Result] = [{**result, "notes": [note]} for result in found.unusable]
    for result in found.tally.lost[:1]:
        note = (
            f"It starts from the case `{result['case']}`. Such a try is not shrunk, and three end the search."
        )
        errors.append({**result, "case": "a try did not end", "notes": [note]})
    return errors


def other_results(found: Exploration, summary: dict[str, Any]) -> Iterator[Result]:
    """Yield a result for each rule without a finding, and for a search that came to nothing."""
    for rule in summary["rules"]:
        if rule["status"] != "broken":
            yield _plain_result(found, rule["rule"], rule["status"], rule["text"])
    if found.tally.tries and not found.tally.went_through:
        yield _plain_result(found, "the tools", "unjudged", "no tool ever ran without an error")
    elif any(fault.kind != "rule" for fault in found.unconfirmed):
        text = "one happened in the search, but not again from a clean start"
        yield _plain_result(found, "crashes", "unjudged", text)
    elif (
        found.tally.tries
        and not found.tally.lost
        and all(finding.fault.kind == "rule" for finding in found.findings)
    ):
        yield _plain_result(found, "crashes", "not_broken", f"none was found in {found.tally.tries:,} tries")


def _plain_result(found: Exploration, name: str, status: str, text: str) -> Result:
    result = empty_result(Job(found.entries[0], "fake"), None)
    result["case"] = name
    if status == "not_explored":
        result["skip"] = text
    elif status == "unjudged":
        result["verdict"], result["error"] = "error", text
        result["error_info"] = {"kind": "unobserved", "detail": "", "hint": "", "turn": None}
    else:
        result["verdict"] = "passed"
        result["checks"] = [{"passed": True, "message": f"{text.capitalize()}.", "id": name, "turn": None}]
    return result


def _crash_check(finding: Finding) -> CheckResult:
    fault = finding.fault
    message, trace = finding.done.seen.faults[fault]
    sentence = f"A tool raised {message}" if fault.kind == "tool_crash" else message[:1].upper() + message[1:]
    lines = "".join(f"\n  {line}" for line in trace.splitlines())
    check: CheckResult = {"passed": False, "message": sentence + lines, "id": fault.kind, "turn": None}
    check["kind"] = fault.kind
    if fault.where:
        file, _, line = fault.where.rpartition(":")
        check["quote"] = quote(Position(file, int(line)))
    return check


def _state_note(changes: list[dict[str, str]]) -> str:
    rows = [f"  {change['path']}: {change['before']} → {change['after']}" for change in changes]
    rows[_MOST_CHANGES:] = ["  …"] * (len(rows) > _MOST_CHANGES)
    return "\n".join(["The state before and after:", *rows]) if rows else ""
