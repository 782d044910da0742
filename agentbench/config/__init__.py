"""Loads a project's root, settings and environment as plain data."""

from agentbench.config.files import load_settings, read_env
from agentbench.config.records import ModelAlias, Price, ProjectSettings
from agentbench.files import find_root

__all__ = ["ModelAlias", "Price", "ProjectSettings", "find_root", "load_settings", "read_env"]
