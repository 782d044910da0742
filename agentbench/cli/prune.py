"""`agentbench prune`."""

from argparse import Namespace
from pathlib import Path

from agentbench.config import find_root
from agentbench.files import shown
from agentbench.reporting.text import one_line
from agentbench.runner.recording.pruning import remove, still_needed, unused_cassettes, unused_media
from agentbench.values import plural


def main(args: Namespace) -> int:
    root = find_root(args.paths[0].absolute() if args.paths else Path.cwd())
    gone = unused_cassettes(root, args.paths)
    if needed := still_needed(root, gone):
        gone = [path for path in gone if path not in needed]
        print(f"Kept {plural(len(needed), 'cassette')} that `agentbench record` will take over.")
    media = unused_media(root, gone)
    found = plural(len(gone), "cassette") + f" and {plural(len(media), 'media file')}" * bool(media)
    for path in gone + media:
        print(one_line(shown(path)))
    if not gone + media:
        print("Nothing can be removed." if needed else "Every cassette belongs to a case.")
    elif args.yes:
        remove(gone + media)
        print(f"Removed {found}.")
    else:
        print(f"{found} of cases or variants that are gone. Remove with: agentbench prune --yes")
    return 0
