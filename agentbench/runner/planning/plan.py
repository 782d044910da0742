"""What a run says of itself before it starts, so that it can be resumed and merged."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from agentbench.results import Run, new_run
from agentbench.runner.jobs import Entry, Job
from agentbench.runner.planning.selection import Selection, jobs_for
from agentbench.runner.trials.results import model_fingerprint
from agentbench.suite import fingerprint


def planned_run(entries: list[Entry], jobs: list[Job], selection: Selection, *, live: bool) -> Run:
    run = new_run(list(dict.fromkeys(job.model for job in jobs)), len(jobs), live=live)
    chosen = [sorted(words) for words in (selection.models, selection.text, selection.tags)]
    run["selection"] = fingerprint([chosen, selection.repeat, selection.shard, selection.only is None])
    if selection.shard:
        run["shard"] = list(selection.shard)
        run["plan"] = _plan(jobs_for(entries, replace(selection, shard=None)))
    return run


def _plan(jobs: Iterable[Job]) -> dict[str, str]:
    """Shards have no case in common, so only this can tell that they were cut from the same whole."""
    digests: dict[str, Any] = {}
    for job in jobs:
        entry = job.entry
        if (part := f"`{entry.suite.name}` on {job.model}") not in digests:
            digests[part] = blake2b(fingerprint(entry.suite.source.data).encode(), digest_size=8)
        digests[part].update(ascii((job.key, entry.fingerprint, model_fingerprint(job))).encode())
    return {part: digest.hexdigest() for part, digest in digests.items()}
