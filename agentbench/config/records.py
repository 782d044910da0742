"""Defines the settings. Each field has the name of its key in the file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class Price(NamedTuple):
    """Gives a model's price in dollars per million tokens."""

    input: float
    output: float
    cache_read: float | None = None  # None is the price of other input
    cache_write: float | None = None


@dataclass(frozen=True, slots=True)
class ModelAlias:
    """Gives a model a name, and says where and how to reach it."""

    model: str  # It has the form `provider:NAME`.
    base_url: str | None = None
    api_key_env: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    price: Price | None = None
    requests_per_minute: float | None = None


@dataclass(frozen=True, slots=True)
class ProjectSettings:
    """Holds what `agentbench.toml`, or `[tool.agentbench]` in `pyproject.toml`, says."""

    root: Path
    record_hosts: list[str] = field(default_factory=list)
    allow_hosts: list[str] = field(default_factory=list)
    suites: list[str] = field(default_factory=lambda: ["suites"])  # These folders are relative to the root.
    models: dict[str, ModelAlias] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
