"""What `agentbench mutate` prints: survivors by cause, then the YAML that catches them, then the scores."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from agentbench.reporting.text import Paint, indented, one_line, plural

Json = dict[str, Any]

_MOST_OF_A_KIND = 20


def survivors_text(findings: Json, paint: Paint) -> str:
    survivors = findings["survivors"]
    blocks = [
        *(_cause(cause, list(group), paint) for cause, group in groupby(survivors, lambda s: s["cause"])),
        *_suggestions(survivors, paint),
        _not_mutated(findings["not_mutated"], paint),
        _scores(findings, paint),
    ]
    return "\n\n".join(filter(None, blocks))


def _cause(cause: str, survivors: list[Json], paint: Paint) -> str:
    lines = [f"{paint('SURVIVED', 'red')} {paint(cause, 'bold')} ({len(survivors):,})"]
    for place, group in groupby(survivors[:_MOST_OF_A_KIND], _place):
        lines += [f"  {paint(place, 'dim')}", *(f"    {one_line(each['mutation'])}" for each in group)]
    return "\n".join([*lines, *_more(len(survivors))])


def _suggestions(survivors: list[Json], paint: Paint) -> Iterator[str]:
    """One paste often catches several causes, so each is given once."""
    cases: dict[str, dict[str, None]] = {}
    for survivor in survivors:
        cases.setdefault(_place(survivor), {})[_suggestion(survivor)] = None
    for place, suggestions in list(cases.items())[:_MOST_OF_A_KIND]:
        yield "\n".join([f"{paint('TO CATCH', 'green')} {paint(place, 'bold')}", *suggestions])
    yield from _more(len(cases))
    if survivors:
        example = one_line(survivors[0]["intended"])
        yield f"If a freedom is intended, say so in its case: intended: [{example}]"


def _suggestion(survivor: Json) -> str:
    if not (suggestion := survivor["suggestion"]):
        return f"  No check was found for: {one_line(survivor['mutation'])}"
    path = suggestion["path"]
    owner = f"turn {path[1] + 1}" if path[:1] == ["turns"] else "the case"
    place = f"the `expect` of {owner}" if path[-1:] == ["expect"] else owner
    words = f"Replace this key in {place}:" if suggestion["replaces"] else f"Add to {place}:"
    return f"  {words}\n{indented(suggestion['yaml'].rstrip(), '    ')}"


def _not_mutated(cases: list[Json], paint: Paint) -> str:
    lines = [f"  {_place(case)}: {one_line(case['reason'])}" for case in cases[:_MOST_OF_A_KIND]]
    heading = f"{paint('NOT MUTATED', 'yellow')} ({len(cases):,})"
    return "\n".join([heading, *lines, *_more(len(cases))]) if cases else ""


def _scores(findings: Json, paint: Paint) -> str:
    lines = [f"{plural(findings['mutants'], 'mutant')} of {plural(findings['cases'], 'case')}"]
    for kind in ("calls", "replies"):
        counts = findings[kind]
        score = "no score" if counts["score"] is None else f"{int(counts['score'] * 1000) / 10:g}% caught"
        parts = ", ".join(f"{counts[key]:,} {key}" for key in ("caught", "survived", "intended", "unjudged"))
        lines.append(f"  {kind:<8} {paint(score, 'red' if counts['survived'] else 'green')} ({parts})")
    return "\n".join(lines)


def _place(case: Json) -> str:
    model = "" if case["model"] == "fake" else f"  [{case['model']}]"
    return one_line(f"{case['file']}:{case['line']}  {case['case']}{model}")


def _more(total: int) -> list[str]:
    hidden = total - _MOST_OF_A_KIND
    return [f"  … and {hidden:,} more, which the report and --json list"] if hidden > 0 else []
