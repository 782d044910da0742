"""A project's root, settings and environment, as plain data."""

from agentbench.config.files import find_root, load_settings, read_env
from agentbench.config.records import ModelAlias, Price, Settings

__all__ = ["ModelAlias", "Price", "Settings", "find_root", "load_settings", "read_env"]
