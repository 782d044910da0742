"""`agentbench prune`."""

from argparse import Namespace
from pathlib import Path

from agentbench.config import find_root
from agentbench.files import shown
from agentbench.reporting.text import one_line
from agentbench.runner.recording.pruning import remove, unused_cassettes
from agentbench.values import plural


def main(args: Namespace) -> int:
    root = find_root(args.paths[0].absolute() if args.paths else Path.cwd())
    gone = unused_cassettes(root, args.paths)
    for path in gone:
        print(one_line(shown(path)))
    if not gone:
        print("Every cassette belongs to a case.")
    elif args.yes:
        remove(gone)
        print(f"Removed {plural(len(gone), 'cassette')}.")
    else:
        print(f"{plural(len(gone), 'cassette')} of cases that are gone. Remove with: agentbench prune --yes")
    return 0
