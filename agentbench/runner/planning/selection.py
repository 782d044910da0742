"""Which cases run, on which models, how many times."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentbench.errors import UsageError, did_you_mean
from agentbench.results import BASE, JOURNAL, read_results, side_name, side_of
from agentbench.runner.jobs import Entry, Job


@dataclass(frozen=True, slots=True)
class Selection:
    models: Sequence[str] = ()  # in place of each suite's own
    text: Sequence[str] = ()  # any of them, in the suite's and the case's name
    tags: Sequence[str] = ()  # any of them
    repeat: int = 1
    shard: tuple[int, int] | None = None  # the I-th of N, from 1
    only: Collection[tuple[str, str, str]] | None = None  # suite, case and side
    excluded_tags: Sequence[str] = ()
    sample: int | None = None  # at most so many cases
    case: str | None = None  # exactly this title
    trial: int | None = None

    def takes(self, entry: Entry) -> bool:
        return (
            (not self.text or any(text.casefold() in entry.title.casefold() for text in self.text))
            and (not self.tags or any(tag in entry.tags for tag in self.tags))
            and not any(tag in entry.tags for tag in self.excluded_tags)
        )


def require_variants(wanted: Iterable[str], loaded: Collection[str], files: Sequence[Path]) -> None:
    """Raise UsageError for a variant that none of these suites has."""
    for name in set(wanted) - {BASE, *loaded}:
        from agentbench.runner.recording.suite_search import read_suites

        known = sorted({BASE}.union(*(suite.variants for suite in read_suites(files))))
        if name not in known:
            hint = did_you_mean(name, known) if len(known) > 1 else "Define it under `variants:` in a suite."
            raise UsageError(f"no suite has a variant `{name}`", hint=hint)


def last_failed(folder: Path | None, root: Path) -> set[tuple[str, str, str]] | None:
    """Return what failed in that folder's run, or else in the project's latest; None if nothing did."""
    journals = (
        [folder / JOURNAL] if folder and (folder / JOURNAL).exists() else root.glob(f"reports/*/{JOURNAL}")
    )
    latest = max(journals, key=lambda journal: journal.stat().st_mtime_ns, default=None)
    results = read_results(latest.parent) if latest else ()
    return {
        (r["suite"], r["case"], side_of(r)) for r in results if r["verdict"] in ("failed", "error")
    } or None


def jobs_for(entries: Sequence[Entry], selection: Selection) -> Iterator[Job]:
    chosen = list(filter(selection.takes, _titled(entries, selection.case) if selection.case else entries))
    trials = [selection.trial] if selection.trial else range(1, selection.repeat + 1)
    for entry in _sample(chosen, selection.sample) if selection.sample else chosen:
        if selection.shard and _number_of(entry) % selection.shard[1] + 1 != selection.shard[0]:
            continue
        for model in _models(entry, selection.models or entry.suite.models):
            if (
                selection.only is None
                or (entry.suite.name, entry.name, side_name(model, entry.variant)) in selection.only
            ):
                yield from (Job(entry, model, trial) for trial in trials)


def alternating(jobs: list[Job]) -> list[Job]:
    """Let models and variants take turns at each trial, `base` first, so that a stop leaves them even."""
    places = {case: place for place, case in enumerate(dict.fromkeys(job.key[:2] for job in jobs))}
    # A variant whose cases run one at a time would fall behind one whose cases run at once.
    serial = {job.key[:2] for job in jobs if job.entry.serial}
    for job in jobs:
        job.entry.serial = job.key[:2] in serial
    return sorted(jobs, key=lambda job: (places[job.key[:2]], job.trial, job.entry.variant != BASE))


def _titled(entries: Sequence[Entry], title: str) -> list[Entry]:
    """Find the case of exactly this title. Since keyboards have no `›`, `>` will do."""
    found = [entry for entry in entries if title in (entry.title, f"{entry.suite.name} > {entry.name}")]
    if not found:
        namesakes = [entry.title for entry in entries if entry.name == title]
        hint = did_you_mean(title, namesakes or (entry.title for entry in entries))
        raise UsageError(f"there is no case `{title}`", hint=hint)
    return found


def _sample(entries: list[Entry], size: int) -> list[Entry]:
    """Take one case from each suite in turn. Names decide which, so the sample is the same each time."""
    taken: Counter[str] = Counter()
    places: dict[tuple[str, str], int] = {}
    for entry in sorted(entries, key=_number_of):
        if (case := (entry.suite.name, entry.name)) not in places:  # its variants go together
            places[case] = taken[entry.suite.name]
            taken[entry.suite.name] += 1
    sample = set(sorted(places, key=places.__getitem__)[:size])
    return [entry for entry in entries if (entry.suite.name, entry.name) in sample]


def _number_of(entry: Entry) -> int:
    """Return a number that depends on the names alone, so a case keeps its shard as others are added."""
    from agentbench.suite import fingerprint

    return int(fingerprint([entry.suite.name, entry.name]), 16)


def _models(entry: Entry, names: Sequence[str]) -> Iterable[str]:
    agent = entry.agent
    for name in names:
        entry.project.model(name)
    if None not in agent.models:  # each agent keeps its own, so no other model may get the credit
        return ["+".join(dict.fromkeys(filter(None, agent.models)))]
    if "own" in names and agent.is_on_kernel:
        raise UsageError(
            f"the agent of `{entry.suite.name}` is on the built-in kernel, which has no model `own`",
            position=entry.suite.models_position,
            hint="`own` is for an agent whose own code calls a model.",
        )
    return dict.fromkeys(names)
