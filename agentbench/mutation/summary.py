"""Sums up the findings of many cases, as `mutate --json` prints them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from agentbench.checks.intended import MUTATIONS
from agentbench.mutation.engine import CaseMutations, Counts


def summarise(cases: Iterable[tuple[dict[str, Any], CaseMutations]]) -> dict[str, Any]:
    """Sum up the cases. Each comes with the keys that name it, such as `suite`, `case` and `file`."""
    listed = list(cases)
    mutated = [found for _, found in listed if found.not_mutated is None]
    calls, replies = [found.calls for found in mutated], [found.replies for found in mutated]
    survivors = [name | each for name, found in listed for each in _survivors(found)]
    survivors.sort(key=lambda survivor: MUTATIONS.index(survivor["cause"]))
    return {
        "cases": len(mutated),
        **_total(calls + replies),
        "calls": _total(calls),
        "replies": _total(replies),
        "causes": dict(Counter(survivor["cause"] for survivor in survivors)),
        "survivors": survivors,
        "calls_passed_over": sum(found.calls_passed_over for found in mutated),
        "not_mutated": [{**name, "reason": found.not_mutated} for name, found in listed if found.not_mutated],
    }


def for_report(findings: dict[str, Any]) -> dict[str, Any]:
    """Keep each suggestion's text only in its first survivor, since hundreds may share a long one."""
    seen, survivors = set(), []
    for each in findings["survivors"]:
        if own := each["suggestion"]:
            key = each["suite"], each["case"], each["model"], tuple(own["path"]), own["yaml"]
            each = each | {"suggestion": {}} if key in seen else each
            seen.add(key)
        survivors.append(each)
    return findings | {"survivors": survivors}


def _total(counts: list[Counts]) -> dict[str, Any]:
    total = {key.name: sum(getattr(each, key.name) for each in counts) for key in fields(Counts)}
    scored = total["caught"] + total["survived"]
    return {"mutants": sum(total.values()), **total, "score": total["caught"] / scored if scored else None}


def _survivors(found: CaseMutations) -> Iterator[dict[str, Any]]:
    suggestions = {
        id(each): {"path": list(each.path), "yaml": each.yaml, "replaces": each.replaces}
        for each in found.suggestions
    }
    for survivor in found.survivors:
        yield {
            "mutation": survivor.sentence,
            "cause": survivor.cause,
            "turn": survivor.turn,
            "tool": survivor.tool,
            "suggestion": suggestions.get(id(survivor.suggestion)),
            "intended": survivor.intended,
            **({"rows": survivor.rows, "all_rows": survivor.all_rows} if survivor.rows else {}),
        }
