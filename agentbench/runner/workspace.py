"""The projects that a run's suites belong to, and the secrets and variables that they bring."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from agentbench.config import find_root
from agentbench.intercept import dummy_keys
from agentbench.redaction import Redactor
from agentbench.runner.project import Project

_NETWORK_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")


class Workspace:
    """Holds the projects of some suite files, which is nearly always one.

    Raises UsageError if any has invalid settings.
    """

    def __init__(self, files: Sequence[Path], only_hosts: Sequence[str] | None = None) -> None:
        self._root_of = cache(find_root)
        roots = dict.fromkeys(self._root_of(file.parent) for file in files) or [find_root(Path.cwd())]
        self.projects = {root: Project(root, only_hosts) for root in roots}
        self.redactor = _redactor(list(self.projects.values()))
        self.root = next(iter(self.projects))

    def project_of(self, file: Path) -> Project:
        return self.projects[self._root_of(file.parent)]

    @contextmanager
    def environment(self, *, offline: bool) -> Iterator[None]:
        """Add the project's `.env`, and dummy keys where there are none."""
        with with_variables(self._dotenv), dummy_keys(offline=offline):
            yield

    @property
    def network_variables(self) -> dict[str, str]:
        """Return the proxies and certificates that `.env` names."""
        return {name: value for name, value in self._dotenv.items() if name.upper() in _NETWORK_VARIABLES}

    @property
    def _dotenv(self) -> dict[str, str]:
        """Return the variables that `.env` adds. Several projects share no `.env`."""
        return self.projects[self.root].dotenv if len(self.projects) == 1 else {}


def _redactor(projects: list[Project]) -> Redactor:
    aliases = [alias for project in projects for alias in project.settings.models.values()]
    env: dict[str, str] = {}
    for number, project in enumerate(projects):
        env |= {
            f"{name}_{number}" if env.get(name, value) != value else name: value
            for name, value in project.env.items()
        }
    redactor = Redactor(env, also=[alias.api_key_env for alias in aliases if alias.api_key_env])
    for alias in aliases:
        redactor.url(alias.base_url or "")  # which learns a password or a key in it
    return redactor


@contextmanager
def with_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Set those of the variables that are not set, for the block."""
    added = [name for name in variables if name not in os.environ]
    os.environ.update({name: variables[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
