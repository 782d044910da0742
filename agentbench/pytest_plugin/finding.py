"""Which YAML files are suites. Any other costs a look at the settings, and no heavy import."""

from pathlib import Path

import pytest

from agentbench.config import find_root, load_settings
from agentbench.errors import UsageError

_FINDER = pytest.StashKey["_Finder"]()


def is_suite(file: Path, config: pytest.Config) -> bool:
    """By the settings of its own project, or of the one that pytest runs in, which may link to it."""
    finder = config.stash.setdefault(_FINDER, _Finder())
    roots = dict.fromkeys([find_root(file.parent), find_root(config.invocation_params.dir)])
    try:
        return any(finder.holds(root, file) for root in roots)
    except UsageError as error:
        from agentbench.reporting.failures import explain_usage

        raise pytest.Collector.CollectError(explain_usage(error)) from None


class _Finder:
    def __init__(self) -> None:
        self._folders: dict[Path, list[Path]] = {}
        self._suites: dict[Path, set[Path]] = {}

    def holds(self, root: Path, file: Path) -> bool:
        if root not in self._folders:
            self._folders[root] = [root / folder for folder in load_settings(root).suites]
        real = file.resolve()
        return any(
            real in self._suites_in(folder)
            for folder in self._folders[root]
            if file.is_relative_to(folder) or real.is_relative_to(folder.resolve())
        )

    def _suites_in(self, folder: Path) -> set[Path]:
        if folder not in self._suites:
            from agentbench.config import find_suites

            self._suites[folder] = {file.resolve() for file in find_suites([folder])}
        return self._suites[folder]
