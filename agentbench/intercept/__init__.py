"""The ways by which code that knows nothing of agentbench reaches its case's channel, and nothing else."""

from agentbench.intercept.children import child_environment
from agentbench.intercept.gateway import Gateway
from agentbench.intercept.install import intercepting
from agentbench.intercept.keys import DUMMY_KEY, dummy_keys
from agentbench.intercept.scope import own_traffic

__all__ = ["DUMMY_KEY", "Gateway", "child_environment", "dummy_keys", "intercepting", "own_traffic"]
