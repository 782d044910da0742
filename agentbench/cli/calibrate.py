"""`agentbench calibrate`."""

from argparse import Namespace
from collections.abc import Mapping

from agentbench.analysis.calibration import calibrate
from agentbench.analysis.labels import read_labels
from agentbench.cli.output import print_json
from agentbench.files import shown
from agentbench.reporting.calibration import calibration_text
from agentbench.results import REPORT, RUN, new_run, read_results, read_run


def main(args: Namespace) -> int:
    calibrations = calibrate(read_results(args.folder), read_labels(args.labels))
    if args.json:
        print_json(calibrations)
    else:
        print(calibration_text(calibrations, args.markdown))
    if args.out:
        _write_report(args, calibrations)
    return 0


def _write_report(args: Namespace, calibrations: Mapping[str, object]) -> None:
    from agentbench.reporting.html import write_report
    from agentbench.runner.journal.folder import require_no_live_results

    require_no_live_results(args.out)
    run = read_run(args.folder) if (args.folder / RUN).exists() else new_run([], 0)
    write_report(args.out / REPORT, read_results(args.folder), run, calibration=calibrations)
    if not (args.json or args.markdown):
        print(f"Report: {shown(args.out / REPORT)}")
