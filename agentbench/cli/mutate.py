"""`agentbench mutate`."""

import gc
import sys
from argparse import Namespace
from collections import Counter
from typing import Any

from agentbench.cli.common import loaded, selection_of
from agentbench.cli.output import print_json
from agentbench.files import shown
from agentbench.mutation.running import mutate_jobs
from agentbench.mutation.summary import for_report
from agentbench.reporting.edits import edits_text
from agentbench.reporting.html import write_report
from agentbench.reporting.survivors import survivors_text
from agentbench.reporting.text import Paint
from agentbench.results import REPORT, GateVerdict, new_run
from agentbench.runner import Options, jobs_for
from agentbench.runner.journal.folder import require_no_live_results
from agentbench.suite.editing import edit_cases


def main(args: Namespace) -> int:
    if args.out:
        require_no_live_results(args.out)
    gc.set_threshold(100_000)  # The findings are many objects, and none is garbage.
    with loaded(args.paths, Options(variants=tuple(args.variant), jobs=args.jobs)) as (harness, entries):
        jobs = list(jobs_for(entries, selection_of(args)))
        results, findings, edits, disputed = mutate_jobs(harness, jobs, entries)
    if not jobs:
        print("No case was chosen, so nothing was mutated.", file=sys.stderr)
    run = new_run(list(dict.fromkeys(job.model for job in jobs)), len(jobs))
    run["counts"], run["exit_code"] = Counter(result["verdict"] for result in results), 0
    if not jobs:
        run["exit_code"] = 5
    elif args.fail_under is not None:
        run["gate"] = _gate(findings, args.fail_under, run["counts"]["skipped"])
        run["exit_code"] = int(not run["gate"]["passed"])
    report = (args.out or harness.root / "reports/mutation") / REPORT
    write_report(report, results, harness.redactor.data(run), mutation=for_report(findings))
    if args.json:
        print_json(findings)
    else:
        hint = ["To write the suggestions into the suites, add: --apply"] * bool(edits and not args.apply)
        print(survivors_text(findings, Paint(sys.stdout)), *hint, f"Report: {shown(report)}", sep="\n")
    if args.apply:
        stream = sys.stderr if args.json else sys.stdout
        edited = edit_cases(edits)
        edited.refused += [
            (edit, "only some of its models, variants or suites need this") for edit in disputed
        ]
        print(f"\n{harness.redactor.text(edits_text(edited, Paint(stream)))}", file=stream)
    if run["exit_code"] == 1:
        print(f"{run['gate']['summary']}, so --fail-under fails.", file=sys.stderr)
    return run["exit_code"] or 0


def _gate(findings: dict[str, Any], least: float, skipped: int) -> GateVerdict:
    """Judge by the score for calls, so that nobody pins a reply's wording to get through.

    A score that leaves out most mutants or most cases fails, unless those could not change the verdict.
    """
    counts = findings["calls"] if findings["calls"]["mutants"] else findings
    if (score := counts["score"]) is None:
        return {"passed": False, "summary": "Nothing was scored"}
    judged, unjudged = counts["caught"] + counts["survived"], counts["unjudged"]
    if unjudged > judged and counts["caught"] / (judged + unjudged) < least <= score:
        summary = f"Only {judged:,} of {judged + unjudged:,} mutants could be judged"
        return {"passed": False, "summary": summary}
    mutated, left_out = findings["cases"], len(findings["not_mutated"]) - skipped
    if left_out > mutated and 0 < least <= score:
        summary = f"Only {mutated:,} of {mutated + left_out:,} cases could be mutated"
        return {"passed": False, "summary": summary}
    relation = "reaches" if score >= least else "is below"
    rounded_down = int(score * 1000) / 1000
    summary = f"The mutation score, {rounded_down:.1%}, {relation} {least:.1%}"
    return {"passed": score >= least, "summary": summary}
