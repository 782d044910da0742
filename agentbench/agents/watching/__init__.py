"""Sees an outside agent's tools where they run: those under `watch`, and those that have a call's name."""

from agentbench.agents.watching.listed import listed_by, listed_tools, with_functions
from agentbench.agents.watching.watcher import Watcher, see_text_call

__all__ = ["Watcher", "listed_by", "listed_tools", "see_text_call", "with_functions"]
