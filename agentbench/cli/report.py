"""`agentbench report`."""

import gc
import sys
from argparse import Namespace
from collections import deque
from pathlib import Path

from agentbench.cli.publishing import publish
from agentbench.config import find_root
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.reporting.console import Console
from agentbench.runner.journal.folder import Journal, default_journal
from agentbench.runner.journal.merging import Merger


def main(args: Namespace) -> int:
    gc.enable()
    merger, out = Merger(args.folders), args.out
    is_an_input = out and out.exists() and any(map(out.samefile, args.folders))
    if is_an_input and len(args.folders) > 1:
        raise UsageError(f"{shown(out)} is one of the folders to merge", hint="Name a new one with `-o`.")
    if in_place := len(args.folders) == 1 and (is_an_input or not out):
        out = args.folders[0]
    root = find_root(Path.cwd())
    with Journal(out) if out else default_journal(root, "merged", live=merger.is_live) as journal:
        if in_place:
            deque(merger.lines(), maxlen=0)
        else:
            journal.fill(merger.lines())
            journal.write_run(merger.run)
        publish(Console(sys.stdout), journal.folder, run := merger.run, args.junit)
    return run["exit_code"] or 0
