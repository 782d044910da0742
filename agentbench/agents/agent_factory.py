"""Chooses the code that drives each kind of agent, and imports only that."""

from agentbench.agents.case_context import AgentFactory
from agentbench.agents.kernel_agent import kernel_factory
from agentbench.suite import Case


def agent_factory_of(case: Case) -> AgentFactory:
    """Import the user's code. Raises UsageError with all that is wrong."""
    if case.agent.kind in ("kernel", "group"):
        return kernel_factory(case)
    if case.agent.url:
        from agentbench.agents.outside.services.driver import service_factory

        return service_factory(case)
    if case.agent.command:
        from agentbench.agents.outside.command import command_factory

        return command_factory(case)
    from agentbench.agents.outside.python_agents import python_factory

    return python_factory(case)
