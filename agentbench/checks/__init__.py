"""What a case expects, and the verdict on a transcript. Everything here is a pure function."""

from agentbench.checks.expect import Expect
from agentbench.checks.expectations import Expectations
from agentbench.checks.intended import Intended
from agentbench.checks.matcher_flaws import Matcher
from agentbench.checks.matchers import matches
from agentbench.checks.names import agent_names, checked_arguments, unknown_tools
from agentbench.checks.scope import Failure
from agentbench.checks.verdict import Check, Evaluation, evaluate

__all__ = [
    "Check",
    "Evaluation",
    "Expect",
    "Expectations",
    "Failure",
    "Intended",
    "Matcher",
    "agent_names",
    "checked_arguments",
    "evaluate",
    "matches",
    "unknown_tools",
]
