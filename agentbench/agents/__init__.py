"""One small adapter for each kind of agent, and what surrounds an agent in a case."""

from agentbench.agents.agent_factory import agent_factory_of
from agentbench.agents.case_context import AgentFactory, CaseContext, Driver, Listener, Network
from agentbench.agents.event_loop import EventLoop, Lane, drive
from agentbench.agents.import_stubs import enter_import_stubs, import_stub_flaws
from agentbench.agents.service import ChannelService
from agentbench.agents.state import enter_fixture, give, snapshot
from agentbench.agents.stubs import stub_flaws

__all__ = [
    "AgentFactory",
    "CaseContext",
    "ChannelService",
    "Driver",
    "EventLoop",
    "Lane",
    "Listener",
    "Network",
    "agent_factory_of",
    "drive",
    "enter_fixture",
    "enter_import_stubs",
    "give",
    "import_stub_flaws",
    "snapshot",
    "stub_flaws",
]
