"""Loads a project's root, settings and environment as plain data."""

from agentbench.config.files import load_settings, read_env
from agentbench.config.records import ModelAlias, Price, ProjectSettings
from agentbench.config.suites import find_suites, suite_files
from agentbench.files import find_root

__all__ = [
    "ModelAlias",
    "Price",
    "ProjectSettings",
    "find_root",
    "find_suites",
    "load_settings",
    "read_env",
    "suite_files",
]
