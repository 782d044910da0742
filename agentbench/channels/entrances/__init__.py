"""The ways by which code that knows nothing of agentbench reaches its case's channel, and nothing else."""

from agentbench.channels.entrances.children import child_environment
from agentbench.channels.entrances.gateway import Gateway
from agentbench.channels.entrances.intercept import intercepting
from agentbench.channels.entrances.keys import DUMMY_KEY, dummy_keys
from agentbench.channels.entrances.scope import own_traffic

__all__ = ["DUMMY_KEY", "Gateway", "child_environment", "dummy_keys", "intercepting", "own_traffic"]
