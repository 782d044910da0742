"""Sets up the standard streams of a command, and prints its JSON."""

import io
import json
import sys
from typing import Any, TextIO


class _Pipe(io.FileIO):
    """Drops what is written once its reader has gone, as after `| head`. The command still finishes."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def set_up_streams() -> None:
    sys.stdout, sys.stderr = _tolerant(sys.stdout), _tolerant(sys.stderr)


def print_json(data: object) -> None:
    """Print what `--json` asks for. Only a terminal gets it indented, since that is slow."""
    print(json.dumps(data, indent=2 if sys.stdout.isatty() else None))


def _tolerant(stream: TextIO) -> TextIO:
    """Make a stream take any character, and outlive its reader."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors="backslashreplace")
    if stream.isatty() or stream not in (sys.__stdout__, sys.__stderr__):
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    by_line = bool(stream.line_buffering or stream.write_through)
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=by_line)
