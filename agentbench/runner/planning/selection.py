"""Which cases run, on which models, how many times."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentbench.config import find_root, load_settings
from agentbench.errors import UsageError
from agentbench.results import JOURNAL, read_results
from agentbench.runner.jobs import Entry, Job
from agentbench.suite import find_suites, fingerprint


@dataclass(frozen=True, slots=True)
class Selection:
    models: Sequence[str] = ()  # in place of each suite's own
    text: Sequence[str] = ()  # any of them, in the suite's and the case's name
    tags: Sequence[str] = ()  # any of them
    repeat: int = 1
    shard: tuple[int, int] | None = None  # the I-th of N, from 1
    only: Collection[tuple[str, str, str]] | None = None  # suite, case and model

    def takes(self, entry: Entry) -> bool:
        title = f"{entry.suite.name} › {entry.name}".casefold() if self.text else ""
        return (not self.text or any(text.casefold() in title for text in self.text)) and (
            not self.tags or any(tag in entry.tags for tag in self.tags)
        )


def suite_files(paths: Sequence[Path]) -> list[Path]:
    """With no path, those of the project that the working folder is in."""
    if not paths:
        root = find_root(Path.cwd())
        paths = [root / folder for folder in load_settings(root).suites]
    return find_suites(paths)


def last_failed(folder: Path | None, root: Path) -> set[tuple[str, str, str]] | None:
    """What failed in that folder's run, or else in the project's latest. None if nothing did."""
    journals = (
        [folder / JOURNAL] if folder and (folder / JOURNAL).exists() else root.glob(f"reports/*/{JOURNAL}")
    )
    latest = max(journals, key=lambda journal: journal.stat().st_mtime_ns, default=None)
    results = read_results(latest.parent) if latest else ()
    return {
        (r["suite"], r["case"], r["model"]) for r in results if r["verdict"] in ("failed", "error")
    } or None


def jobs_for(entries: Iterable[Entry], selection: Selection) -> Iterator[Job]:
    for entry in filter(selection.takes, entries):
        if selection.shard and _shard_of(entry, selection.shard[1]) != selection.shard[0]:
            continue
        for model in _models(entry, selection.models or entry.suite.spec.model):
            if selection.only is None or (entry.suite.name, entry.name, model) in selection.only:
                yield from (Job(entry, model, trial) for trial in range(1, selection.repeat + 1))


def _shard_of(entry: Entry, shards: int) -> int:
    """By name alone, so that a case stays in its shard as others are added."""
    return int(fingerprint([entry.suite.name, entry.name]), 16) % shards + 1


def _models(entry: Entry, names: Sequence[str]) -> Iterable[str]:
    factory = entry.subject.factory
    for name in names:
        entry.project.model(name)
    if None not in factory.models:  # each agent keeps its own, so no other model may get the credit
        return ["+".join(dict.fromkeys(filter(None, factory.models)))]
    if "own" in names and factory.roots is not None:
        raise UsageError(
            f"the agent of `{entry.suite.name}` is on the built-in kernel, which has no model `own`",
            position=entry.suite.source.locate(("model",)),
            hint="`own` is for an outside agent that calls a model by itself.",
        )
    return dict.fromkeys(names)
