"""Drives each kind of agent through a case, with the case's fixture, stubs and state."""

from agentbench.agents.agent_factory import agent_factory_of
from agentbench.agents.case_context import AgentFactory, CaseContext, Driver, Listener, LiveSender
from agentbench.agents.channel_service import ChannelService
from agentbench.agents.event_loop import CaseLoop, drive
from agentbench.agents.import_stubs import enter_import_stubs, import_stub_flaws
from agentbench.agents.state import enter_fixture, set_given, snapshot
from agentbench.agents.stubs import stub_flaws

__all__ = [
    "AgentFactory",
    "CaseContext",
    "CaseLoop",
    "ChannelService",
    "Driver",
    "Listener",
    "LiveSender",
    "agent_factory_of",
    "drive",
    "enter_fixture",
    "enter_import_stubs",
    "import_stub_flaws",
    "set_given",
    "snapshot",
    "stub_flaws",
]
