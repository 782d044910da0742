"""Loads suite files into cases that keep their source positions."""

from agentbench.suite.agent_spec import AgentSpec, GroupSpec, PluginSpec
from agentbench.suite.cases import Case, Suite, fingerprint
from agentbench.suite.loading import case_in, cases_of, load_suite, variants_of
from agentbench.suite.media import media_flaws, with_media
from agentbench.suite.problems import Problems, invalid
from agentbench.suite.stub_spec import HttpSpec, Stub

__all__ = [
    "AgentSpec",
    "Case",
    "GroupSpec",
    "HttpSpec",
    "PluginSpec",
    "Problems",
    "Stub",
    "Suite",
    "case_in",
    "cases_of",
    "fingerprint",
    "invalid",
    "load_suite",
    "media_flaws",
    "variants_of",
    "with_media",
]
