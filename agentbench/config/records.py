"""Defines the settings. Each field has the name of its key in the file."""

from pathlib import Path
from typing import Any, NamedTuple

HOST = r"(\[[\da-fA-F:.]+\]|[\w.*-]+)(:\d{1,5})?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]+"


class Price(NamedTuple):
    """Gives a model's price in dollars per million tokens."""

    input: float
    output: float
    cache_read: float | None = None  # None is the price of other input
    cache_write: float | None = None


class ModelAlias(NamedTuple):
    """Gives a model a name, and says where and how to reach it."""

    model: str  # It has the form `provider:NAME`.
    base_url: str | None = None
    api_key_env: str | None = None
    settings: dict[str, Any] = {}
    price: Price | None = None
    requests_per_minute: float | None = None


class ProjectSettings(NamedTuple):
    """Holds what `agentbench.toml`, or `[tool.agentbench]` in `pyproject.toml`, says."""

    root: Path
    record_hosts: list[str] = []
    allow_hosts: list[str] = []
    suites: list[str] = ["suites"]  # These folders are relative to the root.
    models: dict[str, ModelAlias] = {}
    prices: dict[str, Price] = {}
