"""Holds a suite while an importer builds it."""

from collections.abc import Container
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from agentbench.suite.literals import writable


@dataclass(slots=True)
class SuiteDraft:
    name: str
    # These are the suite's keys, other than its name and cases.
    options: dict[str, Any] = field(default_factory=dict)
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)  # The cases are keyed by name.
    python: str = ""  # These checks go into `python_file`, beside the suite.
    notes: list[str] = field(default_factory=list)

    @property
    def python_file(self) -> str:
        return f"_{self.name.replace('.', '_')}_checks.py"

    def add(self, case: dict[str, Any]) -> None:
        if writable(case):
            name = unused(case["name"], self.cases)
            self.cases[name] = case | {"name": name}
        else:
            self.note(case["name"], "left out, since a suite cannot hold its key `$file` as data")

    def note(self, case: str, text: str) -> None:
        self.notes.append(f"{case}: {text}")


def unused(name: str, taken: Container[str]) -> str:
    return name if name not in taken else next(n for i in count(2) if (n := f"{name}-{i}") not in taken)
