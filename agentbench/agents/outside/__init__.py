"""Agents that were written without agentbench in mind. These names are for those who write an adapter."""

from agentbench.agents.outside.adapter import Adapter, Answer, Message, Talk
from agentbench.agents.outside.registry import ADAPTERS
from agentbench.agents.outside.witness import Run, asking, running

__all__ = ["ADAPTERS", "Adapter", "Answer", "Message", "Run", "Talk", "asking", "running"]
