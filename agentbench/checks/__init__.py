"""Defines what a case expects, and gives a transcript its verdict. Every function here is pure."""

from agentbench.checks.evaluation import Check, Evaluation, evaluate
from agentbench.checks.expect import Expect
from agentbench.checks.expectations import Expectations
from agentbench.checks.intended import Intended
from agentbench.checks.matchers import matches
from agentbench.checks.matchers.validation import matcher_of
from agentbench.checks.name_validation import agent_names, checked_arguments, unknown_tools
from agentbench.checks.scope import Failure

__all__ = [
    "Check",
    "Evaluation",
    "Expect",
    "Expectations",
    "Failure",
    "Intended",
    "agent_names",
    "checked_arguments",
    "evaluate",
    "matcher_of",
    "matches",
    "unknown_tools",
]
