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
        print(
            "\nAssumed, or not carried over:",
            *(f"  {one_line(str(note))}" for note in imported.notes),
            sep="\n",
        )
    return 0
