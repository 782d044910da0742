"""`agentbench import`."""

from argparse import Namespace

from agentbench.files import shown
from agentbench.importers.importing import import_files
from agentbench.reporting.text import one_line
from agentbench.values import plural


def main(args: Namespace) -> int:
    imported = import_files(args.kind, args.files, args.out, args.agent)
    for file in imported.files:
        print(f"wrote  {one_line(shown(file))}")
    print(f"Imported {plural(imported.cases, 'case')}.")
    if imported.notes:
        print("\nAssumed, or not carried over:")
    for note in imported.notes:
        print(f"  {one_line(note)}")
    return 0
