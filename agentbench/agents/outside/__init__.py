"""Agents that were written without agentbench in mind. These names are for those who write an adapter."""

from agentbench.agents.observation import Run, asking, running
from agentbench.agents.outside.adapter import Adapter, Answer, Message, Talk
from agentbench.agents.outside.registry import ADAPTERS

__all__ = ["ADAPTERS", "Adapter", "Answer", "Message", "Run", "Talk", "asking", "running"]
