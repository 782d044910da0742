"""Agents that were written without agentbench in mind. These names are for those who write an adapter."""

from agentbench.agents.observation import ToolRun, asking, running
from agentbench.agents.outside.adapter import Adapter, Answer, Respond
from agentbench.agents.outside.messages import Message
from agentbench.agents.outside.registry import ADAPTERS

__all__ = ["ADAPTERS", "Adapter", "Answer", "Message", "Respond", "ToolRun", "asking", "running"]
