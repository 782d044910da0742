"""Refuses a connection, and makes that an error of the running case."""

from agentbench.channels import Refused
from agentbench.intercept.scope import current_channel


def refusal(what: str) -> Refused:
    """Return the error for a connection that may not be made. The running case keeps it, if there is one."""
    if channel := current_channel():
        return channel.refuse(what)
    return Refused(f"the offline guard refused {what}: no case is running, and it is not in `allow_hosts`")
