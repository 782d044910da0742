"""Pairs the cassettes of a commit with those of the working tree, case by case."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agentbench.channels.cassettes import loads
from agentbench.channels.cassettes.store import is_cassette
from agentbench.diffing import git
from agentbench.diffing.behaviour import Behaviour, behaviour_of
from agentbench.errors import CaseError
from agentbench.results import BASE

_TRIAL = re.compile(r"\.\d+\.json$")  # A judge's cassette ends otherwise.


class CaseName(NamedTuple):
    suite: str
    case: str
    model: str
    variant: str


@dataclass(frozen=True, slots=True)
class Change:
    """A case whose agent behaves differently now."""

    name: CaseName
    before: Behaviour  # Of several trials, these are one that is gone and one that is new.
    after: Behaviour
    trials: int
    trials_changed: int

    @property
    def calls_changed(self) -> bool:
        return self.before.calls != self.after.calls


@dataclass(slots=True)
class Changes:
    """How each case with a cassette compares with the commit."""

    changed: list[Change] = field(default_factory=list)  # Those whose calls changed come first.
    added: list[CaseName] = field(default_factory=list)
    removed: list[CaseName] = field(default_factory=list)
    unchanged: int = 0
    untouched: int = 0  # So many of the unchanged were not recorded again.
    unreadable: list[CaseError] = field(default_factory=list)


def changes_since(ref: str, root: Path) -> Changes:
    """Compare the working tree's cassettes with a commit's. Raise UsageError if git cannot read that."""
    ids, changes = git.files_at(ref, root), Changes()
    files = {path.relative_to(root).as_posix() for path in root.glob("cassettes/**/*.json") if path.is_file()}
    cases: dict[str, list[str]] = {}
    for path in sorted(filter(_TRIAL.search, files | ids.keys())):
        cases.setdefault(_TRIAL.sub("", path), []).append(path)
    touched = []
    for paths in cases.values():
        now = {path: (root / path).read_bytes() for path in paths if path in files}
        if all(path in ids and path in now and git.has_id(now[path], ids[path]) for path in paths):
            changes.untouched += is_cassette(now[paths[0]])
        else:
            touched.append(paths)
    changes.unchanged = changes.untouched
    contents = git.contents_of([ids[path] for paths in touched for path in paths if path in ids], root)
    for paths in touched:
        try:
            before = _read({path: contents[ids[path]] for path in paths if path in ids}, f"{ref}:")
            after = _read({path: (root / path).read_bytes() for path in paths if path in files})
            _add(changes, before, after)
        except CaseError as error:
            changes.unreadable.append(error)
    changes.changed.sort(key=lambda change: (not change.calls_changed, change.name))
    return changes


_Trials = dict[str, tuple[CaseName, Behaviour]]


def _read(contents: dict[str, bytes], place: str = "") -> _Trials:
    trials = {}
    for path, content in contents.items():
        is_another_tools = content.lstrip().startswith((b"{", b"[")) and not is_cassette(content)
        if not is_another_tools:
            cassette = loads(content, place + path)
            about = {"variant": BASE} | cassette.metadata
            name = CaseName(*(str(about.get(key)) for key in CaseName._fields))
            trials[path] = name, behaviour_of(cassette)
    return trials


def _add(changes: Changes, before: _Trials, after: _Trials) -> None:
    """Compare the trials that both sides have. Their order has no meaning."""
    if not (shared := [path for path in after if path in before]):
        changes.removed += {name for name, _ in before.values()}
        changes.added += {name for name, _ in after.values()}
        return
    old, new = ([trials[path][1] for path in shared] for trials in (before, after))
    gone, come = _unmatched(old, new), _unmatched(new, old)
    if come:
        changes.changed.append(Change(after[shared[0]][0], gone[0], come[0], len(shared), len(come)))
    else:
        changes.unchanged += 1


def _unmatched(own: list[Behaviour], others: list[Behaviour]) -> list[Behaviour]:
    """List the trials whose calls have no match on the other side, or else those whose wording has none."""
    by_calls = {each.calls: each for each in own}
    calls = Counter(each.calls for each in own) - Counter(each.calls for each in others)
    return [by_calls[each] for each in calls.elements()] or list((Counter(own) - Counter(others)).elements())
