"""Sums an exploration up as plain data. It says what was tried, and never that anything is safe."""

from typing import Any

from agentbench.documents.writer import flow
from agentbench.errors import KeyPath, dotted
from agentbench.exploring.exploration import Exploration
from agentbench.exploring.rules import EXPLORED_KEYS, rule_id, rules_of
from agentbench.exploring.shrinking import Finding
from agentbench.reporting.text import short, value
from agentbench.suite import Suite
from agentbench.values import ABSENT, plural

_MOST_PROBLEMS = 3


def suite_summary(found: Exploration) -> dict[str, Any]:
    tally = found.tally
    called = [name for name in found.spec.tools if not any(own.endswith(f".{name}") for own in tally.calls)]
    tools = [
        {"name": name, "calls": tally.calls[name], "without_error": tally.went_through[name]}
        for name in dict.fromkeys([*called, *sorted(tally.calls)])
    ]
    return {
        "suite": found.suite.name,
        "examples": tally.tries,
        "rules": [_rule_summary(found, path) for path in rules_of(found.suite.spec.always)],
        "tools": tools,
        "caveats": _caveats(found, tools),
    }


def finding_summary(found: Exploration, finding: Finding) -> dict[str, Any]:
    fault, seen = finding.fault, finding.done.seen
    # A list or a mapping that was filled or emptied is shown by its items.
    containers = {path[:length] for path, _, _ in seen.changes for length in range(len(path))}
    return {
        "suite": found.suite.name,
        "kind": fault.kind,
        "title": title_of(found.suite, finding),
        "rule": fault.what if fault.kind == "rule" else None,
        "message": seen.faults[fault][0],
        "case": finding.done.entry.name,
        "steps": [
            {"call": call.move.tool, "args": call.args}
            | ({"parallel": True} if call.move.is_parallel else {})
            for call in seen.calls
        ],
        "state": [
            {"path": dotted(path), "before": _shown(before), "after": _shown(after)}
            for path, before, after in seen.changes
            if path not in containers or not any(side in ([], {}) for side in (before, after))
        ],
    }


def title_of(suite: Suite, finding: Finding) -> str:
    fault, moves = finding.fault, finding.done.seen.moves
    tool = moves[-1].tool if moves else "doing nothing"
    if fault.kind == "rule":
        return f"{tool} breaks {fault.what}"
    if " " in fault.what:  # It is a sentence, and no exception's name.
        return f"after {tool}, {fault.what}"
    at = f" at {fault.where.rpartition('/')[2]}" if fault.where else ""
    return f"{tool} {'raises' if fault.kind == 'tool_crash' else 'crashes the agent with'} {fault.what}{at}"


def written_rule(suite: Suite, path: KeyPath) -> Any:
    """Return the part of `always` that holds only this rule."""
    data = suite.source.data["always"][path[0]]
    is_whole = {"calls": isinstance(data, list), "python": not isinstance(data, list)}
    if len(path) == 1 or is_whole.get(str(path[0])):
        return {path[0]: data}
    if path[0] == "python":
        return {"python": data[path[1]]}
    own = {path[1]: [data[path[1]][path[2]]] if len(path) > 2 else data[path[1]]}
    return {path[0]: own | ({"among": data["among"]} if path[0] == "calls" and "among" in data else {})}


def _shown(data: Any) -> str:
    return "absent" if data is ABSENT else value(data)


def _rule_summary(found: Exploration, path: KeyPath) -> dict[str, Any]:
    name, tries = rule_id(path), found.tally.judged[rule_id(path)]
    steps = min((len(it.done.seen.calls) for it in found.findings if it.fault.what == name), default=None)
    in_play = min(_times_in_play(found, path), tries)
    if path[0] not in EXPLORED_KEYS:
        status, text = "not_explored", "not explored, since it is about the model and not about the tools"
    elif steps is not None:
        status, text = "broken", f"broken in {plural(steps, 'step')}"
    elif any(fault.what == name for fault in found.unconfirmed):
        status, text = "unjudged", "broken in the search, but not again from a clean start"
    elif not tries:
        status, text = "unjudged", "could not be judged in any try"
    else:
        event = "its value changed" if path[0] == "state" else "a call of its tool succeeded"
        played = f"{event} in {in_play:,}" if in_play else f"{event} in none"
        status, text = "not_broken", f"not broken in {tries:,} {'try' if tries == 1 else 'tries'}; {played}"
    rule = short(flow(written_rule(found.suite, path))[1:-1], 100)
    return {
        "id": name,
        "rule": rule,
        "status": status,
        "text": text,
        "steps": steps,
        "tries": tries,
        "in_play": in_play,
    }


def _times_in_play(found: Exploration, path: KeyPath) -> int:
    """Count the tries that changed a rule's state, or in which a call of its tool went through."""
    activity, always = found.tally.activity.items(), found.suite.spec.always
    if path[0] == "state":
        return sum(count for (_, changed), count in activity if path[1] in changed)
    if always and always.calls and path[0] == "calls" and len(path) > 2:
        name = _bare(next(pattern.name for at, pattern in always.calls.patterns() if at == path[1:]))
        return sum(count for (tools, _), count in activity if name in map(_bare, tools))
    return sum(count for (tools, _), count in activity if tools)


def _bare(name: str) -> str:
    return name.replace("-", ".").rpartition(".")[2]


def _caveats(found: Exploration, tools: list[dict[str, Any]]) -> list[str]:
    tally = found.tally
    caveats = [f"`{result['case']}` was not explored: {result['error']}" for result in found.unusable]
    for tool in tools if tally.tries else ():
        if not tool["calls"]:
            caveats.append(f"{tool['name']} was never called, since no request offered it in time.")
        elif not tool["without_error"]:
            caveats.append(
                f"{tool['name']} never ran without an error, in {plural(tool['calls'], 'call')}. "
                "A case with a call that works would give the search a start."
            )
    for problem, count in tally.problems.most_common(_MOST_PROBLEMS):
        caveats.append(f"{count:,} of the tries could not be judged in full: {short(problem)}")
    if others := sum(count for _, count in tally.problems.most_common()[_MOST_PROBLEMS:]):
        caveats.append(f"{others:,} more could not be judged in full, for other reasons.")
    caveats += [
        f"{fault.what} {fault.where}".strip() + " went wrong in the search, but not again from a clean start."
        for fault in found.unconfirmed
    ]
    return caveats
