"""Finds a project's suite files."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from agentbench.config.files import load_settings
from agentbench.errors import UsageError
from agentbench.files import find_root, missing, read_text

# An OpenAPI document has its version key at the start of a line, or first in a flow mapping.
_OPENAPI = r"""(?m)(?:\A\s*\{\s*|^)["']?(?:openapi|swagger)["']? *: *["']?\d"""


def suite_files(paths: Sequence[Path]) -> list[Path]:
    """Find the suites under these paths, or with none, those of the working folder's project."""
    if not paths:
        root = find_root(Path.cwd())
        paths = [root / folder for folder in load_settings(root).suites]
    return find_suites(paths)


def find_suites(paths: Iterable[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise missing(path)
        for file in sorted(_files_under(path)) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), Path(os.path.normpath(file.absolute())))
    return list(found.values())


def is_suite(path: Path) -> bool:
    """Tell whether a file that was found under a folder of suites is itself a suite."""
    if path.suffix.lower() not in (".yaml", ".yml") or path.name.startswith(("_", ".")):
        return False
    try:
        text = read_text(path)
    except UsageError:  # Loading will report the error along with all others.
        return True
    return not (("openapi" in text or "swagger" in text) and re.search(_OPENAPI, text))


def _files_under(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = [
            f for f in folders if f[0] not in "_." and os.path.realpath(Path(parent, f)) not in seen
        ]
        yield from filter(is_suite, (Path(parent, name) for name in files))
