"""What a run says of itself before it starts, so that it can be resumed and merged."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from agentbench.results import VARIANTS_FORMAT, Run, new_run
from agentbench.runner.jobs import Entry, Job
from agentbench.runner.planning.selection import Selection, jobs_for
from agentbench.runner.trials.results import model_fingerprint
from agentbench.suite import fingerprint


def planned_run(entries: list[Entry], jobs: list[Job], selection: Selection, *, live: bool) -> Run:
    run = new_run(list(dict.fromkeys(job.model for job in jobs)), len(jobs), live=live)
    if (sides := list(dict.fromkeys(job.key.side for job in jobs))) != run["models"]:
        run["format"], run["sides"] = VARIANTS_FORMAT, sides
    variants = sorted({entry.variant for entry in entries}) if "sides" in run else None
    chosen = [sorted(words) for words in (selection.models, selection.text, selection.tags)]
    narrowed = [sorted(selection.excluded_tags), selection.sample, selection.case, selection.trial, variants]
    options = [chosen, selection.repeat, selection.shard, selection.only is None]
    run["selection"] = fingerprint([*options, *filter(None, narrowed)])
    if selection.shard:
        run["shard"] = list(selection.shard)
        run["plan"] = _plan(jobs_for(entries, replace(selection, shard=None)))
    return run


def _plan(jobs: Iterable[Job]) -> dict[str, str]:
    """Fingerprint each whole suite, so that shards can be known to be parts of the same run."""
    digests: dict[str, Any] = {}
    for job in jobs:
        entry = job.entry
        if (part := f"`{entry.suite.name}` on {job.key.side}") not in digests:
            digests[part] = blake2b(digest_size=8)
        marks = entry.case_fingerprint, entry.agent_fingerprint, model_fingerprint(job)
        digests[part].update(ascii((*job.key[:4], *marks)).encode())
    return {part: digest.hexdigest() for part, digest in digests.items()}
