"""Tells which YAML files are suites. Any other costs a look at the settings, and no heavy import."""

from functools import cache
from pathlib import Path

import pytest

from agentbench.config import find_root, find_suites, load_settings
from agentbench.errors import UsageError

_FINDER = pytest.StashKey["_Finder"]()


def is_suite(file: Path, config: pytest.Config) -> bool:
    """Go by the settings of its own project, or of the one that pytest runs in, which may link to it."""
    if _FINDER not in config.stash:
        config.stash[_FINDER] = _Finder(config.invocation_params.dir)
    try:
        return config.stash[_FINDER].is_suite(file)
    except UsageError as error:
        from agentbench.reporting.failures import explain_usage

        raise pytest.Collector.CollectError(explain_usage(error)) from None


class _Finder:
    """Looks at each folder once, since a project may have thousands of other YAML files."""

    def __init__(self, start: Path) -> None:
        self._start, self._suites_in = start, cache(_suites_in)
        self._root_of, self._suite_folders = cache(find_root), cache(_suite_folders)

    def is_suite(self, file: Path) -> bool:
        roots = dict.fromkeys([self._root_of(file.parent), self._root_of(self._start)])
        return any(
            file.resolve() in self._suites_in(folder)
            for root in roots
            for folder in self._suite_folders(root)
            if file.is_relative_to(folder) or file.resolve().is_relative_to(folder.resolve())
        )


def _suite_folders(root: Path) -> list[Path]:
    return [root / folder for folder in load_settings(root).suites if (root / folder).exists()]


def _suites_in(folder: Path) -> set[Path]:
    return {file.resolve() for file in find_suites([folder])}
