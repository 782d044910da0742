"""Writes what `agentbench mutate` prints: survivors by cause, the YAML that catches them, and scores."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from agentbench.reporting.text import Paint, indented, one_line
from agentbench.values import plural

Json = dict[str, Any]

_MOST_OF_A_KIND = 20
_UNJUDGED = (
    "  An unjudged mutant may or may not be caught: that depends on a state, a result or a judge,\n"
    "  and those are not run again. Checks on the calls' arguments or on the reply would decide it."
)


def survivors_text(findings: Json, paint: Paint) -> str:
    survivors = findings["survivors"]
    blocks = [
        *(
            _cause_section(cause, list(group), paint)
            for cause, group in groupby(survivors, lambda s: s["cause"])
        ),
        *_suggestions(survivors, paint),
        _not_mutated(findings["not_mutated"], paint),
        _scores(findings, paint),
    ]
    return "\n\n".join(filter(None, blocks))


def _cause_section(cause: str, survivors: list[Json], paint: Paint) -> str:
    lines = [f"{paint('SURVIVED', 'red')} {paint(cause, 'bold')} ({len(survivors):,})"]
    for place, group in groupby(survivors[:_MOST_OF_A_KIND], _place):
        lines += [f"  {paint(place, 'dim')}", *(f"    {_finding(each)}" for each in group)]
    return "\n".join([*lines, *_more_line(len(survivors))])


def _finding(survivor: Json) -> str:
    turn, rows = survivor["turn"], survivor.get("rows", 1)
    notes = [f"turn {turn}"] * (turn > 1) + [f"likewise in {plural(rows - 1, 'more row')}"] * (rows > 1)
    return one_line(survivor["mutation"]) + (f" ({'; '.join(notes)})" if notes else "")


def _suggestions(survivors: list[Json], paint: Paint) -> Iterator[str]:
    """Yield the suggestions of each case. Each is shown once, though it may catch several survivors."""
    cases: dict[tuple[object, ...], list[Json]] = {}
    for each in survivors:
        cases.setdefault(
            (each["file"], each["line"], each["model"], "rows" in each or each["case"]), []
        ).append(each)
    for group in list(cases.values())[:_MOST_OF_A_KIND]:
        heading = f"{paint('TO CATCH', 'green')} {paint(_place(group[0]), 'bold')}"
        distinct = {id(each["suggestion"] or each): each for each in group}.values()
        yield "\n".join([heading, *dict.fromkeys(map(_suggestion, distinct))])
    yield from _more_line(len(cases))
    if survivors:
        example = one_line(survivors[0]["intended"])
        yield f"If such a change is fine, say so in its case: intended: [{example}]"


def _suggestion(survivor: Json) -> str:
    if not (suggestion := survivor["suggestion"]):
        if not survivor.get("all_rows", True):
            return "  A check must fit every row of `each`, so none is suggested until all are mutated."
        check = "No check that fits every row" if "rows" in survivor else "No check"
        return f"  {check} was found for: {_finding(survivor)}"
    path = suggestion["path"]
    owner = f"turn {path[1] + 1}" if path[:1] == ["turns"] else "the case"
    place = f"the `expect` of {owner}" if path[-1:] == ["expect"] else owner
    place += ", for all its rows" * ("rows" in survivor)
    words = f"Replace this key in {place}:" if suggestion["replaces"] else f"Add to {place}:"
    return f"  {words}\n{indented(suggestion['yaml'].rstrip(), '    ')}"


def _not_mutated(cases: list[Json], paint: Paint) -> str:
    lines = [f"  {_place(case)}: {one_line(case['reason'])}" for case in cases[:_MOST_OF_A_KIND]]
    heading = f"{paint('NOT MUTATED', 'yellow')} ({len(cases):,})"
    return "\n".join([heading, *lines, *_more_line(len(cases))]) if cases else ""


def _scores(findings: Json, paint: Paint) -> str:
    lines = [f"{plural(findings['mutants'], 'mutant')} of {plural(findings['cases'], 'case')}"]
    for kind in ("calls", "replies"):
        counts = findings[kind]
        parts = ", ".join(f"{counts[key]:,} {key}" for key in ("caught", "survived", "intended", "unjudged"))
        lines.append(f"  {kind:<8} {_score(counts, paint)} ({parts})")
    if findings["unjudged"]:
        lines.append(_UNJUDGED)
    if number := findings["calls_passed_over"]:
        lines.append(
            f"  In long cases, {plural(number, 'call')} went unchanged, being like others that were."
        )
    return "\n".join(lines)


def _score(counts: Json, paint: Paint) -> str:
    judged, unjudged = counts["caught"] + counts["survived"], counts["unjudged"]
    if unjudged > judged:
        return paint(f"only {judged:,} of {judged + unjudged:,} could be judged", "yellow")
    if not judged:
        return "no score"
    score = f"{int(counts['score'] * 1000) / 10:g}% caught" + f" of the {judged:,} judged" * bool(unjudged)
    return paint(score, "red" if counts["survived"] else "yellow" if unjudged else "green")


def _place(case: Json) -> str:
    model = "" if case["model"] == "fake" else f"  [{case['model']}]"
    return one_line(f"{case['file']}:{case['line']}  {case['case']}{model}")


def _more_line(total: int) -> list[str]:
    hidden = total - _MOST_OF_A_KIND
    return [f"  … and {hidden:,} more, which the report and --json list"] if hidden > 0 else []
