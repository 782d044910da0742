"""`agentbench check`."""

import sys
from argparse import Namespace

from agentbench.auditing.audit import Audit
from agentbench.auditing.rates import Rates
from agentbench.cli.common import loaded
from agentbench.cli.publishing import publish
from agentbench.documents import Reader
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.importers.failing_logs import FailingLogs
from agentbench.logs.finding import find_logs
from agentbench.logs.reading import read_logs
from agentbench.logs.records import Log
from agentbench.reporting.log_console import LogConsole
from agentbench.results import Result
from agentbench.runner import Options
from agentbench.runner.journal.folder import Journal, default_journal
from agentbench.suite import Problems, load_suite


def main(args: Namespace) -> int:
    console = LogConsole(sys.stdout)
    if args.rules.is_dir():
        raise UsageError(f"`--rules` takes one suite, but {shown(args.rules)} is a folder")
    files = find_logs(args.paths, args.exclude, args.rules)
    with loaded([args.rules], _options(args)) as (harness, (entry,)):
        suite = load_suite(entry.suite.path, Reader(), Problems())
        assert suite.spec.always
        failing = FailingLogs(args.save_failing, suite, harness.redactor) if args.save_failing else None

        def on_result(result: Result, log: Log | None) -> None:
            console.add(result)
            if failing and log:
                failing.add(result, log)

        audit = Audit(harness, entry, Rates(suite, suite.spec.always), on_result)
        live, audit.run["notes"] = audit.run["live"], files.notes
        with Journal(args.out) if args.out else default_journal(harness.root, "check", live=live) as journal:
            code = audit.run_into(journal, read_logs(files.logs), args.sample)
            notes = failing.notes if failing else []
            if entry.helpers and not live:
                notes.append("The `judge` rules were not judged. To ask the model, add: --live --sample 100")
            publish(console, journal.folder, audit.run, args.junit, notes)
    return code


def _options(args: Namespace) -> Options:
    return Options(
        mode="live" if args.live else "replay",
        checks_logs=True,
        jobs=args.jobs,
        timeout=args.timeout,
        per_minute=args.rpm,
        max_tokens=args.max_tokens,
        max_cost=args.max_cost,
    )
