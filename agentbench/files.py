"""Reads users' files, and writes ours whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path

from agentbench.errors import Position, UsageError, did_you_mean

MAX_FILE_BYTES = 100_000_000

files_read: set[Path] = set()  # A worker on another machine needs these to load the same suites.


def read_text(path: Path) -> str:
    """Read a UTF-8 file, without its byte order mark. Raises UsageError."""
    files_read.add(path)
    try:
        if (size := path.stat().st_size) <= MAX_FILE_BYTES:
            with path.open(encoding="utf-8-sig") as file:  # a pipe has no size, and may have no end
                if len(text := file.read(-1 if size else MAX_FILE_BYTES + 1)) <= MAX_FILE_BYTES:
                    return text
        raise UsageError(f"{shown(path)} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    except UnicodeDecodeError as error:
        position = Position(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise UsageError("this file is not UTF-8", position=position, hint="Save it as UTF-8.") from None
    except FileNotFoundError:
        raise missing(path) from None
    except OSError as error:
        raise UsageError(f"cannot read {shown(path)}: {error.strerror}") from None


def find_root(path: Path) -> Path:
    """Return the nearest folder at or above the path that has a settings file, or else the working folder."""
    path = path.resolve()
    for folder in (path, *path.parents):
        if (folder / "agentbench.toml").is_file() or (folder / "pyproject.toml").is_file():
            return folder
    return Path.cwd()


def missing(path: Path) -> UsageError:
    """Return the error for a file that does not exist, with the closest name in its folder."""
    hint = did_you_mean(path.name, sorted(near.name for near in path.parent.glob(f"*{path.suffix}")))
    return UsageError(f"{shown(path)} does not exist", hint=hint)


def write_whole(
    path: Path, content: str | bytes | Iterable[bytes], mode: int | None = None, *, durable: bool = True
) -> None:
    """Write a file so that a crash or a full disk leaves the old one as it was.

    A file that can be made again need not be `durable`, which waits until it is on the disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            content = content.encode() if isinstance(content, str) else content
            file.writelines([content] if isinstance(content, bytes) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode & 0o7777)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def relative_to(path: Path, folder: Path) -> str:
    """Write the way from a folder to a path, with `..` where needed and with forward slashes."""
    return Path(os.path.relpath(path, folder)).as_posix()


def shown(path: Path | str) -> str:
    """Return the path relative to the working folder, if it lies within that."""
    return os.fspath(path).removeprefix(os.getcwd() + os.sep)  # noqa: PTH109 - five times as fast
