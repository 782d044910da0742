"""Reads logged conversations, and finds a file's format from its content.

To add a format, write a module with a reader, and list the reader in `READERS`.
"""

from collections.abc import Callable
from pathlib import Path

from agentbench.importers.json_source import JsonSource, read_values
from agentbench.importers.log_readers import messages
from agentbench.importers.log_readers.records import Log

__all__ = ["Log", "read_logs"]

# A reader gets the JSON values of a file, and returns no log if they have another format.
# The first reader that returns one wins. The last accepts everything, or says what is wrong.
READERS: tuple[Callable[[list[JsonSource]], list[Log]], ...] = (
    messages.read_message_lines,
    messages.read_conversations,
)


def read_logs(file: Path) -> list[Log]:
    """Read every conversation in a file. Raises UsageError if it holds something else."""
    values = read_values(file)
    return next(logs for read in READERS if (logs := read(values)))
