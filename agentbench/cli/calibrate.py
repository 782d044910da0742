"""`agentbench calibrate`."""

import json
import sys
from argparse import Namespace

from agentbench.analysis.calibration import calibrate
from agentbench.analysis.labels import read_labels
from agentbench.reporting.calibration import calibration_text
from agentbench.results import read_results


def main(args: Namespace) -> int:
    calibrations = calibrate(read_results(args.folder), read_labels(args.labels))
    if args.json:
        print(json.dumps(calibrations, indent=2 if sys.stdout.isatty() else None))
    else:
        print(calibration_text(calibrations, args.markdown))
    return 0
