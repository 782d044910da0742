"""A project: its settings, its environment and the models that it can name."""

import os
from collections.abc import Sequence
from pathlib import Path

from agentbench.channels import Hosts, Target
from agentbench.config import load_settings, read_env


class Project:
    def __init__(self, root: Path, only_hosts: Sequence[str] | None = None) -> None:
        self.root = root
        self.settings = load_settings(root)
        self.env = read_env(root)
        self.dotenv = {name: value for name, value in self.env.items() if name not in os.environ}
        own_hosts = Hosts(self.settings.record_hosts, self.settings.allow_hosts)
        self.hosts = own_hosts if only_hosts is None else Hosts(allow=only_hosts)
        self._models: dict[str, Target] = {"fake": "fake", "own": "own"}

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle only the root. Another process reads the project for itself, so no variable travels."""
        return Project, (self.root,)

    def model(self, name: str) -> Target:
        """Find a model by its name, which needs no key. Raises UsageError for an unknown one."""
        if name not in self._models:
            from agentbench.providers import resolve

            self._models[name] = resolve(name, self.settings, self.env)
        return self._models[name]

    def fingerprint(self, name: str) -> str:
        return name if isinstance(model := self.model(name), str) else model.fingerprint
