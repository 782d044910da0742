"""From what a suite says of an agent to the adapter for it."""

from agentbench.agents.case_context import Blueprint
from agentbench.agents.kernel_agent import kernel_blueprint
from agentbench.suite import Case


def blueprint_of(case: Case) -> Blueprint:
    """Imports the user's code. Raises UsageError with all that is wrong."""
    if case.agent.kind in ("kernel", "group"):
        return kernel_blueprint(case)
    from agentbench.agents.outside.agent_factory import outside_blueprint

    return outside_blueprint(case)
