"""`agentbench explore`."""

import sys
from argparse import Namespace
from collections import Counter
from time import monotonic
from typing import Any

from agentbench.cli.common import loaded
from agentbench.cli.output import print_json
from agentbench.config import suite_files
from agentbench.exploring import saving
from agentbench.exploring.exploration import Budget, Exploration, explore, suites_to_explore
from agentbench.exploring.results import error_results, finding_result, other_results
from agentbench.exploring.summary import finding_summary, suite_summary
from agentbench.exploring.text import summary_text, warning_text
from agentbench.files import shown
from agentbench.reporting.failures import explain
from agentbench.reporting.html import write_report
from agentbench.reporting.junit import write_junit
from agentbench.reporting.text import Paint, shell_word
from agentbench.results import REPORT, Result, new_run
from agentbench.runner import Options, Selection
from agentbench.runner.journal.folder import require_no_live_results
from agentbench.runner.workspace import Workspace
from agentbench.suite import Suite
from agentbench.suite.spec import ExploreSpec
from agentbench.values import plural


def main(args: Namespace) -> int:
    if args.out:
        require_no_live_results(args.out)
    files, run, start = suite_files(args.paths), new_run(["fake"], 0), monotonic()
    suites, workspace = suites_to_explore(files, args.paths), Workspace(files)
    targets = saving.files_for(args.save, [suite for suite, _ in suites]) if args.save else []
    stream, redactor = sys.stderr if args.json else sys.stdout, workspace.redactor
    paint = Paint(stream)
    print(warning_text(suites, len(files) - len(suites)), file=stream, flush=True)
    report: dict[str, Any] = {"seed": args.seed, "examples": 0, "findings": [], "suites": []}
    results: list[Result] = []
    for index, (suite, spec) in enumerate(suites):
        if found := _explore(suite, spec, args):
            results += _sum_up(found, report, args, workspace)
            if targets and found.findings:
                saving.save(found, targets[index], redactor)
                print(f"Saved as cases: agentbench run {shell_word(shown(targets[index]))}\n", file=stream)
    if not report["suites"]:
        print("No case was chosen, so nothing was explored.", file=sys.stderr)
        return 5
    run["counts"], run["planned"] = Counter(result["verdict"] for result in results), len(results)
    run["exit_code"] = code = int(any(result["verdict"] in ("failed", "error") for result in results))
    run["seconds"], run = round(monotonic() - start, 3), redactor.data(run)
    page = (args.out or workspace.root / "reports/explore") / REPORT
    headline = write_report(page, results, run, exploration=report, coverage=None)
    if args.junit:
        write_junit(args.junit, results, run, headline)
    count = plural(len(report["findings"]), "finding") if report["findings"] else "No finding"
    line = f"{count} in {report['examples']:,} tries, with seed {args.seed}."
    line += " But the search could not do its job: see above." * (code and not report["findings"])
    print(paint(line, "red" if code else "bold"), f"Report: {shown(page)}", sep="\n", file=stream)
    if args.json:
        print_json(report)
    return code


def _explore(suite: Suite, spec: ExploreSpec, args: Namespace) -> Exploration | None:
    """Explore one suite, in processes of its own, since those stay confined to its hosts."""
    variants = (args.variant,) if args.variant else ()
    options = Options(
        variants=variants,
        needs_checks=False,
        only_hosts=tuple(spec.allow_hosts),
        jobs=args.jobs,
        timeout=args.timeout,
    )
    selection = Selection(text=args.k, tags=args.tag, excluded_tags=args.exclude_tag)
    with loaded([suite.path], options) as (harness, entries):
        chosen = [
            entry
            for entry in filter(selection.takes, entries)
            if args.case in (None, entry.title, entry.title.replace("›", ">")) and not entry.skip
        ]
        budget = Budget(args.seed, args.examples, args.seconds)
        return explore(harness, suite, spec, chosen, budget) if chosen else None


def _sum_up(
    found: Exploration, report: dict[str, Any], args: Namespace, workspace: Workspace
) -> list[Result]:
    """Print what came of one suite, add it to the report, and return it as results."""
    stream, redactor = sys.stderr if args.json else sys.stdout, workspace.redactor
    summary = redactor.data(suite_summary(found))
    findings = redactor.data([finding_summary(found, finding) for finding in found.findings])
    report["examples"] += summary["examples"]
    report["findings"] += findings
    report["suites"].append(summary)
    failures = redactor.data(list(map(finding_result, found.findings, findings)))
    for result in failures:
        step = "Keep it as a case with --save FILE." if not args.save else "It is saved as a case."
        print(explain(result, Paint(stream), next_step=step), file=stream)
    for result in (errors := error_results(found)):
        print(explain(result, Paint(stream), next_step="Mend this, and explore again."), file=stream)
    print(summary_text(summary, Paint(stream)), file=stream, flush=True)
    return [*failures, *errors, *redactor.data(list(other_results(found, summary)))]
