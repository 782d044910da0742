"""From what a suite says of an agent to the adapter for it."""

from agentbench.agents.kernel_agent import kernel_blueprint
from agentbench.agents.stage import Blueprint
from agentbench.errors import UsageError
from agentbench.suite import Case


def blueprint_of(case: Case) -> Blueprint:
    """Imports the user's code. Raises UsageError with all that is wrong."""
    if case.agent.kind in ("kernel", "group"):
        return kernel_blueprint(case)
    raise UsageError(f"`{case.agent.kind}` agents are not supported", position=case.locate(("agent",)))
