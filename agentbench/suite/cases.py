"""Defines a loaded suite, and a case that falls back on its suite's options."""

import json
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

from agentbench import refs
from agentbench.documents import Document
from agentbench.errors import KeyPath, Position, UsageError
from agentbench.results import BASE
from agentbench.suite.agent_spec import AgentSpec
from agentbench.suite.case_spec import CaseSpec
from agentbench.suite.media import media_digests
from agentbench.suite.spec import SuiteSpec
from agentbench.suite.stub_spec import HttpSpec, Stub

_NOT_FINGERPRINTED = {
    *("agent", "variants", "model", "cases", "each", "name"),
    *("description", "tags", "intended", "read_only", "explore", "concurrent"),
}
_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@dataclass(frozen=True, slots=True, eq=False)
class Suite:
    """A loaded suite file, without its cases."""

    name: str
    path: Path
    spec: SuiteSpec
    agent: AgentSpec | None  # None if it is invalid
    source: Document
    fingerprint: str  # It covers what the suite adds to each case.
    shown_path: str
    needs_checks: bool = True  # Only `accept` takes a case that has none.
    variant: str = BASE  # `agent` and `spec.agent` have this variant merged in.


@dataclass(slots=True, eq=False)
class Case:
    """A validated case. With `each`, its row has been filled in."""

    suite: Suite
    name: str
    spec: CaseSpec
    agent: AgentSpec
    source: Document
    row: dict[str, Any] | None = None
    # These references have been resolved, each from its folder.
    named: frozenset[tuple[str, Path]] = frozenset()

    def option(self, key: str, default: Any = None) -> Any:
        """Return the case's own value, or else its suite's."""
        value = getattr(self.spec, key)
        if value is None:
            value = getattr(self.suite.spec, key)
        return default if value is None else value

    @property
    def line(self) -> int:
        return self.source.start.line

    @property
    def max_requests(self) -> int:
        return int(self.option("max_requests", 100))

    @property
    def timeout(self) -> float:
        return float(self.option("timeout", 300))

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys([*(self.suite.spec.tags or ()), *(self.spec.tags or ())]))

    @property
    def given(self) -> dict[str, Any]:
        return (self.suite.spec.given or {}) | (self.spec.given or {})

    @property
    def stubs(self) -> dict[str, list[Stub]]:
        return (self.suite.spec.stubs or {}) | (self.spec.stubs or {})

    @property
    def http(self) -> list[HttpSpec]:
        return [*(self.spec.http or ()), *(self.suite.spec.http or ())]

    @property
    def has_own_checks(self) -> bool:
        return self.spec.has_checks

    @property
    def fingerprint(self) -> str:
        keys = fingerprinted_keys(self.source.data)
        return fingerprint([self.suite.fingerprint, self.row, keys, *media_digests(self)])

    def locate(self, path: KeyPath) -> Position:
        return locate(self.source, self.suite, path)

    def written_at(self, path: KeyPath, default: object) -> object:
        """Return a check as the file has it. The path may have steps that a short form leaves out."""
        source = self.suite.source if path[0] == "always" else self.source
        return source.at(path).data if {"always", "expect"} & set(path) else default

    def folder(self, path: KeyPath) -> Path:
        """Return the folder of the file that holds this path, where relative file names start."""
        return Path(self.locate(path).file).parent

    def resolve(self, reference: str, path: KeyPath) -> Any:
        """Import the Python object that the reference at this path names."""
        try:
            found = refs.resolve(reference, folder := self.folder(path))
        except UsageError as error:
            error.position = error.position or self.locate(path)
            raise
        self.named |= {(reference, folder)}
        return found


def locate(case: Document, suite: Suite, path: KeyPath) -> Position:
    """Find the position of a path in the case, or in the suite if the case inherits that value."""
    if path and path[0] == "rules":
        return suite.source.locate(("fake", *path[1:]))
    if not path or path[0] in ("name", "fake"):
        return case.locate(path)
    return locate_in([case, *layers_of(suite.source, suite.variant)], path)


def layers_of(suite: Document, variant: str) -> list[Document]:
    """List the variant, as if it were a suite with only an `agent`, and then the suite."""
    if variant == BASE:
        return [suite]
    return [suite.at(("variants", variant)).under("agent"), suite]


def locate_in(layers: list[Document], path: KeyPath) -> Position:
    """Find a path in the first of the layers that has most of it."""
    return max(layers, key=lambda layer: layer.reach(path)).locate(path)


def fingerprint(data: object) -> str:
    return blake2b(_canonical(data).encode(), digest_size=8).hexdigest()


def fingerprinted_keys(data: dict[str, Any]) -> dict[str, Any]:
    """Drop the keys that have a fingerprint of their own, or that cannot affect a trial."""
    return {key: value for key, value in data.items() if key not in _NOT_FINGERPRINTED}
