"""Refuses a connection, and makes that an error of the running case."""

from agentbench.channels import Refused
from agentbench.intercept.scope import state
from agentbench.intercept.telemetry import is_telemetry_address


def refusal(what: str) -> Refused:
    """Return the error for a connection that may not be made. The running case keeps it, if there is one."""
    if state.parent:
        from agentbench.intercept.parent import report_refusal

        report_refusal(state.parent, what)
        return Refused(f"the offline guard refused {what}")
    if state.channel:
        return state.channel.refuse(what)
    return Refused(f"the offline guard refused {what}: no case is running, and it is not in `allow_hosts`")


def connection_refusal(host: str, port: int, whose: str = "a") -> Refused:
    """Return the error for a refused connection. One to a telemetry service fails no case."""
    what = f"{whose} connection to {f'[{host}]' if ':' in host else host}:{port}"
    return Refused(f"the offline guard dropped {what}") if is_telemetry_address(host, port) else refusal(what)
