"""Routes the traffic of code that knows nothing of agentbench to its case's channel, and refuses the rest."""

from agentbench.intercept.app_secrets import learn_file_secrets, learn_module_secrets, watch_secrets
from agentbench.intercept.children import child_environment, running_children
from agentbench.intercept.endpoint import own_descriptors
from agentbench.intercept.install import guard_process, routing
from agentbench.intercept.keys import DUMMY_KEY, dummy_keys
from agentbench.intercept.landlock import confine
from agentbench.intercept.scope import current_channel, own_traffic

__all__ = [
    "DUMMY_KEY",
    "child_environment",
    "confine",
    "current_channel",
    "dummy_keys",
    "guard_process",
    "learn_file_secrets",
    "learn_module_secrets",
    "own_descriptors",
    "own_traffic",
    "routing",
    "running_children",
    "watch_secrets",
]
