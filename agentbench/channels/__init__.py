"""Takes all of a case's traffic, and answers it from the fake model or a cassette, or has it forwarded."""

from agentbench.channels.channel import Channel
from agentbench.channels.exchanges import Exchange, Interaction, Refused
from agentbench.channels.routes import Hosts, HttpRule, Routes, Target
from agentbench.channels.script import Script
from agentbench.channels.steps import FakeRule, Regex, Step
from agentbench.channels.transcript_builder import TranscriptBuilder

__all__ = [
    "Channel",
    "Exchange",
    "FakeRule",
    "Hosts",
    "HttpRule",
    "Interaction",
    "Refused",
    "Regex",
    "Routes",
    "Script",
    "Step",
    "Target",
    "TranscriptBuilder",
]
