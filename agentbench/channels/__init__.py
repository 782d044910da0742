"""The one seam for a case's traffic: answered by the fake, played from a cassette, or forwarded."""

from agentbench.channels.channel import Channel
from agentbench.channels.exchanges import Exchange, Refused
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
    "Refused",
    "Regex",
    "Routes",
    "Script",
    "Step",
    "Target",
    "TranscriptBuilder",
]
