"""Cassettes on disk."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any
from zlib import crc32

from agentbench.channels.cassettes.codec import GENERATOR, Cassette, loads, too_large, unreadable
from agentbench.errors import CaseError
from agentbench.files import MAX_FILE_BYTES
from agentbench.results import BASE, side_name

_WINDOWS_DEVICES = {"con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(10))}


def cassette_path(
    root: Path, model: str, suite: str, case: str, trial: int, part: str = "", variant: str = BASE
) -> Path:
    """Return a cassette's path. Its slugs are for people; a digest of the exact names makes it unique."""
    digest = blake2b(ascii((model, suite, case, part)).encode(), digest_size=8).hexdigest()
    ending = f"{trial}.{_slug(part, 12)}" if part else trial
    side = side_name(_slug(model, 32), _variant_slug(variant))
    return cassettes_folder(root, side, _slug(suite, 32)) / f"{_slug(case, 48)}-{digest}.{ending}.json"


@lru_cache(maxsize=256)  # Every trial asks, and joining paths is slow.
def cassettes_folder(root: Path, *below: str) -> Path:
    return root.joinpath("cassettes", *below)


def load(path: Path) -> Cassette | None:
    """Read a cassette, or return None if there is no such file."""
    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise too_large(path)
            content = file.readall()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise unreadable(path, f"cannot be read: {error.strerror}", "") from None
    cassette = loads(content, path)
    cassette.digest = format(crc32(content.replace(b"\r", b"")), "08x")
    return cassette


def find_cassettes(root: Path) -> Iterator[tuple[Path, dict[str, Any] | None]]:
    """Yield each cassette of a case with its metadata, which is None if the file is unreadable."""
    for path in sorted((root / "cassettes").rglob("*.json")):
        if not _is_from_agentbench(path):
            continue
        try:
            cassette = load(path)
        except CaseError:
            yield path, None
            continue
        if cassette and {"model", "suite", "case", "trial"} <= cassette.metadata.keys():
            yield path, cassette.metadata


def is_cassette(content: bytes) -> bool:
    return bool(re.search(rf'"generator":\s*"{GENERATOR}"'.encode(), content))


def _is_from_agentbench(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return is_cassette(file.read(MAX_FILE_BYTES))
    except OSError:
        return False


def _variant_slug(name: str) -> str:
    slug = _slug(name, 32)
    return slug if slug == name else f"{slug}_{blake2b(ascii(name).encode(), digest_size=4).hexdigest()}"


@lru_cache(maxsize=256)
def _slug(name: str, length: int) -> str:
    plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain))[:length].rstrip("-")
    return slug if slug and slug not in _WINDOWS_DEVICES else f"{slug}_"
