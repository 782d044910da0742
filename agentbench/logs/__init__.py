"""Reads logged conversations, and finds a file's format from its content.

To add a format, write a module with a reader, and list the reader in `READERS`.
"""

from collections.abc import Callable
from pathlib import Path

from agentbench.json_source import JsonSource, read_values
from agentbench.logs import messages, sharegpt
from agentbench.logs.records import Log
from agentbench.wire import FORMATS

__all__ = ["Log", "read_logs"]

_ARRAY_KEYS = ("conversations", "data")
_HISTORY_KEYS = ("conversations", *(wire.HISTORY_KEY for wire in FORMATS))

# A reader gets the JSON values of a file, and returns no log if they have another format.
# The first reader that returns one wins. The last accepts everything, or says what is wrong.
READERS: tuple[Callable[[list[JsonSource]], list[Log]], ...] = (
    sharegpt.read_sharegpt,
    messages.read_message_lines,
    messages.read_conversations,
)


def read_logs(file: Path) -> list[Log]:
    """Read every conversation in a file. Raises UsageError if it holds something else."""
    values = [each for source in read_values(file) for each in _conversations_in(source)]
    return next(logs for read in READERS if (logs := read(values)))


def _conversations_in(source: JsonSource) -> list[JsonSource]:
    """Unpack an array of conversations, also from under a key. Any other value stays as it is."""
    arrays = (
        [source.at(key) for key in _ARRAY_KEYS if key in source.data]
        if isinstance(source.data, dict)
        else [source]
    )
    for array in arrays:
        if isinstance(array.data, list) and array.data and all(map(_is_conversation, array.data)):
            return array.items()
    return [source]


def _is_conversation(value: object) -> bool:
    if isinstance(value, dict) and "role" not in value:
        return any(isinstance(value.get(key), list) for key in _HISTORY_KEYS)
    return isinstance(value, list)
