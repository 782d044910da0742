"""What a case expects, and the verdict on a transcript. Everything here is a pure function."""

from agentbench.checks.evaluation import Check, Evaluation, evaluate
from agentbench.checks.expect import Expect
from agentbench.checks.expectations import Expectations
from agentbench.checks.intended import Intended
from agentbench.checks.matchers import matches
from agentbench.checks.matchers.validation import Matcher
from agentbench.checks.name_validation import agent_names, checked_arguments, unknown_tools
from agentbench.checks.scope import Failure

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
