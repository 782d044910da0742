"""Writes what `agentbench diff` prints: changed calls first, and changed wording apart."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from html import escape
from os.path import commonprefix
from sys import maxsize
from typing import Any

from agentbench.diffing.behaviour import Action, Behaviour
from agentbench.diffing.changes import CaseName, Change, Changes
from agentbench.reporting.text import Paint, arguments, one_line
from agentbench.results import side_name
from agentbench.values import plural

_MOST_MARKDOWN = 60_000  # GitHub takes 65,536 characters in a pull request's text.
_MOST_LINES, _WIDTH = 30, 240
_STYLES = {"-": "red", "+": "green", " ": "dim"}

_Section = tuple[str, list[tuple[str, list[str]]]]  # This is a heading, and each case's title and lines.


def changes_json(changes: Changes) -> dict[str, Any]:
    return {
        "changed": [
            change.name._asdict()
            | {
                "calls_changed": change.calls_changed,
                "wording_changed": change.before.texts != change.after.texts,
                "trials": change.trials,
                "trials_changed": change.trials_changed,
                "before": _behaviour_json(change.before),
                "after": _behaviour_json(change.after),
            }
            for change in changes.changed
        ],
        "added": [name._asdict() for name in changes.added],
        "removed": [name._asdict() for name in changes.removed],
        "unchanged": changes.unchanged,
        "unreadable": [error.message for error in changes.unreadable],
    }


def changes_text(changes: Changes, ref: str, paint: Paint) -> str:
    blocks = []
    for heading, cases in _sections(changes):
        blocks.append(paint(heading.upper(), "yellow"))
        for title, lines in cases:
            rows = [f"  {paint(line, _STYLES[line[0]])}" for line in lines]
            blocks[-1] += "\n".join(["\n" * bool(rows), paint(title, "bold"), *rows])
    return "\n\n".join([*blocks, f"Since {one_line(ref)}: {_summary(changes)}"])


def changes_markdown(changes: Changes, ref: str) -> str:
    """Write the changes as Markdown. Users' text stands only in code, where it is no markup or mention."""
    blocks = [f"### What the agent does differently\n\nSince {_code(ref)}: {_summary(changes)}"]
    room = _MOST_MARKDOWN
    for heading, cases in _sections(changes):
        blocks.append(f"<details{' open' * heading.startswith('Calls')}><summary>{heading}</summary>")
        for number, (title, lines) in enumerate(cases):
            block = f"<p><b>{_code(title)}</b></p>" + (f"\n\n{_fenced(lines)}" if lines else "")
            if len(block) > room:
                blocks.append(f"… and {len(cases) - number:,} more, which `agentbench diff` lists.")
                break
            room -= len(block) + 2
            blocks.append(block)
        blocks.append("</details>")
    return "\n\n".join(blocks)


def _behaviour_json(behaviour: Behaviour) -> dict[str, Any]:
    calls = [{"turn": turn, "name": name, "args": json.loads(args)} for turn, name, args in behaviour.calls]
    return {"calls": calls, "texts": behaviour.texts}


def _summary(changes: Changes) -> str:
    if changes == Changes():
        return "no cassette was found, then or now. Run `agentbench diff` in the project that has them."
    calls = sum(change.calls_changed for change in changes.changed)
    counts = {
        "with other wording only": len(changes.changed) - calls,
        "new": len(changes.added),
        "removed": len(changes.removed),
        "unreadable": len(changes.unreadable),
    }
    parts = [f"{count:,} {words}" for words, count in counts.items() if count]
    totals = [f"{plural(calls, 'case')} with other calls", *parts, f"{changes.unchanged:,} unchanged."]
    caveat = (
        f"\n{plural(changes.untouched, 'case')} had no new recording, so a change to the agent would not "
        "show there. `agentbench run` finds stale cassettes."
    )
    return ", ".join(totals) + caveat * bool(changes.untouched)


def _sections(changes: Changes) -> Iterator[_Section]:
    sections: dict[str, list[tuple[str, list[str]]]] = {
        "Calls changed": [(_title_of(c), _call_lines(c)) for c in changes.changed if c.calls_changed],
        "Wording changed": [
            (_title_of(change), _lines(change.before.texts, change.after.texts, with_context=False))
            for change in changes.changed
            if change.before.texts != change.after.texts
        ],
        "New": [(_title(name), []) for name in changes.added],
        "Removed": [(_title(name), []) for name in changes.removed],
    }
    return ((f"{heading} ({len(cases):,})", cases) for heading, cases in sections.items() if cases)


def _title(name: CaseName) -> str:
    return one_line(f"{name.suite} › {name.case}  [{side_name(name.model, name.variant)}]")


def _title_of(change: Change) -> str:
    trials = f"  in {change.trials_changed} of {change.trials} trials" if change.trials > 1 else ""
    return _title(change.name) + trials


def _call_lines(change: Change) -> list[str]:
    has_turns = any(call.turn > 1 for call in change.before.calls + change.after.calls)

    def line(call: Action) -> str:
        return f"turn {call.turn}: " * has_turns + f"{call.name}({arguments(json.loads(call.args), maxsize)})"

    return _lines([*map(line, change.before.calls)], [*map(line, change.after.calls)], with_context=True)


def _lines(before: Sequence[str], after: Sequence[str], *, with_context: bool) -> list[str]:
    """Mark lines as a diff does. Unchanged ones are shown only beside a change."""
    lines = []
    for group in SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(2 * with_context):
        for tag, old_start, old_end, new_start, new_end in group:
            old, new = before[old_start:old_end], after[new_start:new_end]
            if tag == "equal":
                lines += [f"  {_part(line, ())}" for line in old]
            else:
                lines += [f"- {_part(line, new)}" for line in old] + [f"+ {_part(line, old)}" for line in new]
    more = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"  … and {plural(more, 'more line')}, which --json has"] * (more > 0)


def _part(line: str, others: Sequence[str]) -> str:
    """Shorten a long line to its start, and the place where it parts from the most similar other one."""
    if len(line) > _WIDTH:
        alike = max((len(commonprefix([line, other])) for other in others), default=0)  # noqa: RUF071
        if alike > _WIDTH // 2:
            line = f"{line[: _WIDTH // 6]}…{line[alike - _WIDTH // 4 :]}"
    return one_line(line[:_WIDTH] + "…" * (len(line) > _WIDTH))


def _code(text: str) -> str:
    markup = re.compile(r"[\\`*_\[\]~$]")
    return f"<code>{markup.sub(lambda found: f'&#{ord(found[0])};', escape(one_line(text)))}</code>"


def _fenced(lines: list[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * (1 + max(map(len, re.findall("``+", text)), default=2))
    return f"{fence}diff\n{text}\n{fence}"
