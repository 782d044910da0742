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
    wheel: Path | None


def was_built_here(file: str) -> bool:
    """Return whether a module in `site-packages` was installed from the user's own source."""
    return _install_of(file) is not None


def stale_copy_error(modules: Iterable[ModuleType], root: Path) -> CaseError | None:
    """Return an error if one of these modules was installed from this project, which was edited since."""
    for module in modules:
        install = _install_of(file) if "-packages" in (file := module.__file__ or "") else None
        if install and (changed := _edited_source(install, root)):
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
                install = _Install(info, folder, None if is_folder else path)
                installs |= dict.fromkeys(_files_of(info), install)
    return installs


def _files_of(info: Path) -> list[str]:
    return [line.split(",")[0] for line in (info / "RECORD").read_text("utf-8").splitlines()]


@cache
def _edited_source(install: _Install, root: Path) -> Path | None:
    """Return a source file that is newer than its installed copy, and differs. Prompts and data count too.

    An older one differs because the build has rewritten it, as some do to fill in a version.
    """
    if not _is_of_project(install.source, root):
        return None
    homes = [install.source / "src", install.source, *sorted(install.source.glob("[!.]*/"))]
    for name in _files_of(install.info):
        if re.fullmatch(_WRITTEN_BY_BUILDS, name):
            continue
        with suppress(OSError):
            source = next(filter(Path.is_file, (home / name for home in homes)), None)
            copy = install.info.parent / name
            if (
                source
                and source.stat().st_mtime > _built_at(copy, install)
                and _lines(source) != _lines(copy)
            ):
                return source
    return None


def _is_of_project(source: Path, root: Path) -> bool:
    """Tell the project's own packages, and those of its repository, from a library in some other folder."""
    source, root = source.resolve(), root.resolve()
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    return source.is_relative_to(top) or root.is_relative_to(source)


def _built_at(copy: Path, install: _Install) -> float:
    """Return when a file was taken from the source. A wheel may have been installed long after that."""
    files = [copy, install.wheel] if install.wheel and install.wheel.exists() else [copy]
    return min(file.stat().st_mtime for file in files)


def _lines(file: Path) -> list[bytes]:
    """Read a file without its line ends, which git may change."""
    return file.read_bytes().splitlines()
