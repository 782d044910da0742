"""Services, plugins and filters, and the agents that run on them. Usable alone in an application."""

from agentbench.kernel import telemetry
from agentbench.kernel.agent import Agent
from agentbench.kernel.core import Kernel
from agentbench.kernel.filters import AutoInvocationContext, FunctionContext, PromptContext
from agentbench.kernel.function import Function
from agentbench.kernel.group import GroupChat
from agentbench.kernel.loop import RoundLimitError
from agentbench.kernel.plugins import functions_of, kernel_function
from agentbench.kernel.records import Answer, Outcome
from agentbench.kernel.scope import current_agent, current_call
from agentbench.kernel.services import Service, Settings

__all__ = [
    "Agent",
    "Answer",
    "AutoInvocationContext",
    "Function",
    "FunctionContext",
    "GroupChat",
    "Kernel",
    "Outcome",
    "PromptContext",
    "RoundLimitError",
    "Service",
    "Settings",
    "current_agent",
    "current_call",
    "functions_of",
    "kernel_function",
    "telemetry",
]
