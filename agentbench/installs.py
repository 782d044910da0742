"""Finds the user's own code among installed packages, where `pip install .` has copied it."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from agentbench.errors import CaseError

_WRITTEN_BY_BUILDS = r"(.*/)?_?version\.py|.*\.(pyc|so|pyd)|.*\.dist-info/.*|\.\./.*"


class _Install(NamedTuple):
    """A package that was installed from the user's own source."""

    info: Path  # its `.dist-info` folder
    source: Path  # the folder that it was built from


def was_built_here(file: str) -> bool:
    """Return whether a module in `site-packages` was installed from the user's own source."""
    return _install_of(file) is not None


def stale_copy_error(modules: Iterable[ModuleType]) -> CaseError | None:
    """Return an error if one of these modules is of an installed package whose source folder now differs."""
    for module in modules:
        file = module.__file__ or ""
        if "-packages" in file and (install := _install_of(file)) and (changed := _changed_source(install)):
            message = f"{changed} differs from its installed copy, and it is the copy that runs"
            hint = f"Install the package again, or once and for all: pip install -e {install.source}"
            return CaseError("setup", message, hint=hint, detail=f"The copy is in {install.info.parent}.")
    return None


def _install_of(file: str) -> _Install | None:
    start, packages, name = file.rpartition("-packages")
    return _installs(start + packages).get(name[1:].replace("\\", "/")) if file.endswith(".py") else None


@cache
def _installs(site_packages: str) -> dict[str, _Install]:
    """Map each file to its package, for those installed from a folder or from a wheel in `dist/`."""
    installs: dict[str, _Install] = {}
    for origin in Path(site_packages).glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, KeyError):
            source, info = json.loads(origin.read_bytes()), origin.parent
            is_folder, url = "dir_info" in source, source["url"]
            is_local = is_folder or re.match(r"file:.*/dist/[^/]*$", url)
            # conda's packages name the folder in which they were built.
            if is_local and b"conda" not in (info / "INSTALLER").read_bytes():
                path = Path(re.sub(r"^/(?=\w:)", "", unquote(urlsplit(url).path)))  # Windows has `/C:/`.
                folder = (path if is_folder else path.parent.parent) / source.get("subdirectory", "")
                installs |= dict.fromkeys(_files_of(info), _Install(info, folder))
    return installs


def _files_of(info: Path) -> list[str]:
    return [line.split(",")[0] for line in (info / "RECORD").read_text("utf-8").splitlines()]


@cache
def _changed_source(install: _Install) -> Path | None:
    """Return a file in the source folder that differs from its installed copy. Prompts and data count too."""
    homes = [install.source / "src", install.source, *sorted(install.source.glob("[!.]*/"))]
    for name in _files_of(install.info):
        if re.fullmatch(_WRITTEN_BY_BUILDS, name):
            continue
        with suppress(OSError):
            source = next(filter(Path.is_file, (home / name for home in homes)), None)
            if source and _lines(source) != _lines(install.info.parent / name):
                return source
    return None


def _lines(file: Path) -> list[bytes]:
    """Read a file without its line ends, which git may change."""
    return file.read_bytes().splitlines()
