"""Reading users' files, and writing ours whole or not at all."""

import os
from pathlib import Path

from agentbench.errors import Position, UsageError, did_you_mean

MAX_FILE_BYTES = 100_000_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{shown(path)} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        position = Position(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise UsageError("this file is not UTF-8", position=position, hint="Save it as UTF-8.") from None
    except FileNotFoundError:
        raise missing(path) from None
    except OSError as error:
        raise UsageError(f"cannot read {shown(path)}: {error.strerror}") from None


def missing(path: Path) -> UsageError:
    hint = did_you_mean(path.name, sorted(near.name for near in path.parent.glob(f"*{path.suffix}")))
    return UsageError(f"{shown(path)} does not exist", hint=hint)


def write_whole(path: Path, content: str | bytes) -> None:
    """A crash or a full disk leaves the old file as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def shown(path: Path | str) -> str:
    """A path as the user would type it here."""
    return os.fspath(path).removeprefix(f"{Path.cwd()}{os.sep}")
