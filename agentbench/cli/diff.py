"""`agentbench diff`."""

import sys
from argparse import Namespace
from pathlib import Path

from agentbench.cli.output import print_json
from agentbench.diffing.changes import changes_since
from agentbench.errors import InvalidInputError, UsageError
from agentbench.files import find_root
from agentbench.reporting.changes import changes_json, changes_markdown, changes_text
from agentbench.reporting.text import Paint


def main(args: Namespace) -> int:
    changes = changes_since(args.ref, find_root(Path.cwd()))
    if args.json:
        print_json(changes_json(changes))
    elif args.markdown:
        print(changes_markdown(changes, args.ref))
    else:
        print(changes_text(changes, args.ref, Paint(sys.stdout)))
    if changes.unreadable:
        raise InvalidInputError([UsageError(error.message, hint=error.hint) for error in changes.unreadable])
    return 0
