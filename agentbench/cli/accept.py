"""`agentbench accept`."""

import sys
from argparse import Namespace
from dataclasses import replace

from agentbench.accepting.edits import accept, notes_on
from agentbench.accepting.trials import observe
from agentbench.cli.common import loaded, selection_of
from agentbench.reporting.edits import edits_text, left_alone
from agentbench.reporting.text import Paint, one_line
from agentbench.runner import Options, jobs_for
from agentbench.suite.editing import edit_cases


def main(args: Namespace) -> int:
    options = Options(
        mode="record" if args.record else "replay",
        variants=tuple(args.variant),
        needs_checks=False,
        jobs=args.jobs,
    )
    with loaded(args.paths, options) as (harness, entries):
        chosen = list(jobs_for(entries, replace(selection_of(args), repeat=args.repeat)))
        jobs = [job for job in chosen if not job.entry.skip and (args.failed or not job.entry.has_own_checks)]
        found = observe(harness, jobs, _say)
    if not chosen:
        _say("No case was chosen.")
        return 5
    acceptance, paint = accept(found, entries, harness.redactor), Paint(sys.stdout)
    edited = edit_cases(acceptance.edits)
    for note in dict.fromkeys(notes_on(found)):
        _say(note)
    for entry, reason in acceptance.left_alone:
        print(left_alone(entry.position, entry.name, harness.redactor.text(reason), paint), end="\n\n")
    print(harness.redactor.text(edits_text(edited, paint)))
    if not jobs and not args.failed:
        _say("Every case has checks. To write over `calls` checks that fail, add --failed.")
    return int(bool(acceptance.left_alone or edited.refused))


def _say(text: str) -> None:
    print(one_line(text), flush=True)
