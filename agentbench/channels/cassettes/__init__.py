"""Recorded traffic: where it is kept, how it is written, and when a request may be replayed."""

from agentbench.channels.cassettes.codec import dumps, loads
from agentbench.channels.cassettes.player import Player
from agentbench.channels.cassettes.records import Cassette
from agentbench.channels.cassettes.store import cassette_path, find_cassettes, load
from agentbench.channels.exchanges import Interaction, Kind

__all__ = [
    "Cassette",
    "Interaction",
    "Kind",
    "Player",
    "cassette_path",
    "dumps",
    "find_cassettes",
    "load",
    "loads",
]
