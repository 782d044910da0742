"""The findings of many cases, as `mutate --json` prints them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any

from agentbench.checks.intended import MUTATIONS
from agentbench.mutation.engine import CaseMutations, Counts, Survivor


def summarise(cases: Iterable[tuple[Mapping[str, Any], CaseMutations]]) -> dict[str, Any]:
    """Each case comes with the keys that name it: `suite`, `case` and any others, such as `file`."""
    listed = list(cases)
    mutated = [found for _, found in listed if found.not_mutated is None]
    calls, replies = [found.calls for found in mutated], [found.replies for found in mutated]
    survivors = [{**name, **_survivor(each)} for name, found in listed for each in found.survivors]
    survivors.sort(key=lambda survivor: MUTATIONS.index(survivor["cause"]))
    return {
        "cases": len(mutated),
        **_total(calls + replies),
        "calls": _total(calls),
        "replies": _total(replies),
        "causes": dict(Counter(survivor["cause"] for survivor in survivors)),
        "survivors": survivors,
        "not_mutated": [{**name, "reason": found.not_mutated} for name, found in listed if found.not_mutated],
    }


def _total(counts: list[Counts]) -> dict[str, Any]:
    total = {key.name: sum(getattr(each, key.name) for each in counts) for key in fields(Counts)}
    scored = total["caught"] + total["survived"]
    return {"mutants": sum(total.values()), **total, "score": total["caught"] / scored if scored else None}


def _survivor(survivor: Survivor) -> dict[str, Any]:
    suggestion = survivor.suggestion
    return {
        "mutation": survivor.sentence,
        "cause": survivor.cause,
        "turn": survivor.turn,
        "tool": survivor.tool,
        "suggestion": suggestion and asdict(suggestion) | {"path": list(suggestion.path)},
        "intended": survivor.intended,
    }
