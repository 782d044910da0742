"""Recorded traffic: where it is kept, how it is written, and when a request may be replayed.

Each name is imported when it is first used, since a run on the fake model needs none of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentbench.channels.cassettes.codec import Cassette as Cassette
    from agentbench.channels.cassettes.codec import dumps as dumps
    from agentbench.channels.cassettes.codec import loads as loads
    from agentbench.channels.cassettes.player import Player as Player
    from agentbench.channels.cassettes.store import cassette_path as cassette_path
    from agentbench.channels.cassettes.store import cassettes_folder as cassettes_folder
    from agentbench.channels.cassettes.store import find_cassettes as find_cassettes
    from agentbench.channels.cassettes.store import load as load

_MODULES = {
    **dict.fromkeys(("Cassette", "dumps", "loads"), "codec"),
    "Player": "player",
    **dict.fromkeys(("cassette_path", "cassettes_folder", "find_cassettes", "load"), "store"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return value
