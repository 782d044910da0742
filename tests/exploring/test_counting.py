"""Which calls count as having run, and which exceptions count as crashes."""

import pytest

from agentbench.checks.tool_errors import went_through
from agentbench.errors import CaseError
from agentbench.exploring.rules import agent_crash, tool_crash
from agentbench.transcript import Call

TRACE = "app.py:3 in pay\n  accounts[name]"


@pytest.mark.parametrize(
    ("outcome", "counts"),
    [
        ({"ran": True, "result": "Paid."}, True),
        ({"ran": True, "result": "Refused the offer."}, True),
        ({"result": "Blocked the card."}, True),
        ({"result": "Refused: that is too much."}, False),
        ({"ran": False, "result": "Ask a manager."}, False),
        ({"ran": True, "result": {"error": "too much"}}, False),
        ({"ran": True, "error": "ValueError: too much"}, False),
    ],
)
def test_a_call_counts_unless_it_failed_or_was_blocked(outcome, counts):
    assert went_through(Call("pay", {}, **outcome)) is counts


@pytest.mark.parametrize(
    ("error", "trace", "is_crash"),
    [
        ("KeyError: 7", TRACE, True),
        ("ValueError: no", TRACE, False),
        ("TypeError: by a framework", "", False),
    ],
)
def test_only_an_error_of_programming_in_the_project_is_a_tool_crash(error, trace, is_crash):
    assert bool(tool_crash(Call("pay", {}, error=error, trace=trace))) is is_crash


@pytest.mark.parametrize(
    ("error", "is_crash"),
    [
        ("JSONDecodeError: Expecting value", True),
        ("KeyError: 'max_steps'", True),
        ("TypeError: set_limit() missing 1 required positional argument: 'calls'", True),
        ("MaxTurnsExceeded: Max turns (10) exceeded", False),
        ("GraphRecursionError: Recursion limit of 25 reached", False),
        ("UnexpectedModelBehavior: Tool 'pay' exceeded max retries count of 1", False),
    ],
)
def test_an_agent_that_gives_up_at_its_limit_has_not_crashed(error, is_crash):
    assert bool(agent_crash(CaseError("crash", f"the agent crashed: {error}"), [])) is is_crash
