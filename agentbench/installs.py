"""Finds the user's own code among installed packages, where `pip install .` has copied it."""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path


def was_built_here(file: str) -> bool:
    """Return whether a module in `site-packages` was installed from the user's own source."""
    start, packages, name = file.rpartition("-packages")
    return file.endswith(".py") and name[1:].replace("\\", "/") in _built_here(start + packages)


@cache
def _built_here(site_packages: str) -> set[str]:
    """Return the files of the packages that were installed from a folder, or from a wheel in `dist/`."""
    files: set[str] = set()
    for origin in Path(site_packages).glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, KeyError):
            source, info = json.loads(origin.read_bytes()), origin.parent
            is_local = "dir_info" in source or re.match(r"file:.*/dist/[^/]*$", source["url"])
            # conda's packages name the folder in which they were built.
            if is_local and b"conda" not in (info / "INSTALLER").read_bytes():
                files.update(line.split(",")[0] for line in (info / "RECORD").read_text("utf-8").splitlines())
    return files
