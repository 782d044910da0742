"""The settings. Each field has the name of its key in the file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Price:
    """Dollars per million tokens."""

    input: float
    output: float


@dataclass(frozen=True, slots=True)
class ModelAlias:
    """A name for a model, with where to reach it and how."""

    model: str  # provider:NAME
    base_url: str | None = None
    api_key_env: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    price: Price | None = None
    requests_per_minute: float | None = None


@dataclass(frozen=True, slots=True)
class ProjectSettings:
    """What `agentbench.toml`, or `[tool.agentbench]` in `pyproject.toml`, says."""

    root: Path
    record_hosts: list[str] = field(default_factory=list)
    allow_hosts: list[str] = field(default_factory=list)
    suites: list[str] = field(default_factory=lambda: ["suites"])  # folders, from the root
    models: dict[str, ModelAlias] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
