"""`agentbench list`."""

from argparse import Namespace

from agentbench.cli.common import loaded, selection_of
from agentbench.reporting.text import one_line
from agentbench.results import BASE
from agentbench.runner import Options, jobs_for


def main(args: Namespace) -> int:
    with loaded(args.paths, Options(variants=tuple(args.variant))) as (harness, entries):
        selection = selection_of(args)
        chosen = dict.fromkeys(job.entry for job in jobs_for(entries, selection))
    for entry in chosen:
        tags = f"  [{', '.join(entry.tags)}]" if entry.tags else ""
        variant = f"  (variant {entry.variant})" if entry.variant != BASE else ""
        skip = f"  (skipped: {entry.skip})" if entry.skip else ""
        print(one_line(harness.redactor.text(f"{entry.suite.name} › {entry.name}{variant}{tags}{skip}")))
    return 0
