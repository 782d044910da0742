"""Refuses a connection, and makes that an error of the running case."""

import re

from agentbench.channels import Refused
from agentbench.intercept.scope import state

# A connection cannot be read, so one for telemetry is known by where it goes.
_TELEMETRY_PORTS = (4317, 4318, 8125, 8126)  # OTLP over gRPC and HTTP, StatsD, and Datadog's agent
_TELEMETRY_HOSTS = r"(.*\.)?(ingest(\.\w+)?\.sentry\.io|cloud\.langfuse\.com|i\.posthog\.com)"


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
    if port in _TELEMETRY_PORTS or re.fullmatch(_TELEMETRY_HOSTS, host):
        return Refused(f"the offline guard dropped {what}")
    return refusal(what)
