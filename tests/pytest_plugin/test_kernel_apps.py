"""A kernel is seen from the inside, also where a Python test or a function runs it."""

APP = """
import asyncio
from agentbench import Agent, GroupChat, Kernel, kernel_function
from agentbench.kernel import Settings

@kernel_function
def refund() -> str:
    return "done"

def ask(blocks=False):
    kernel = Kernel("openai:m")
    kernel.add_plugin(refund, "shop")

    @kernel.filter("function")
    async def guard(context, next):
        if not blocks:
            await next(context)

    agents = [Agent(kernel, name, settings=Settings(max_rounds=2)) for name in ("Clerk", "Boss")]
    group = GroupChat(agents, termination=lambda _, said: said[-1]["content"] == "Yes", max_iterations=2)
    return asyncio.run(group.ask("Go."))

def passes_on(messages):
    return ask().text

def handles(messages):
    return "Sorry." if ask().stop != "done" else "Fine."
"""
TESTS = """
import pytest
from app import ask

REFUND = {"call": "refund"}

@pytest.mark.parametrize("blocks", [False, True])
def test_calls(agentbench, blocks):
    with agentbench.fake({"agent": "Boss", "say": "Yes"}, REFUND, "Done."):
        ask(blocks)
    agentbench.expect(calls=[{"call": "shop.refund", "agent": "Clerk", "ran": not blocks}], stop="done")

@pytest.mark.parametrize("stop", ["done", "max_iterations"])
def test_group_limit(agentbench, stop):
    with agentbench.fake("Well?", "No"):
        ask()
    agentbench.expect(stop=stop)

def test_rounds(agentbench):
    with agentbench.fake(REFUND, REFUND):
        ask()
    agentbench.expect(stop="done")

def test_own_assertion(agentbench):
    with agentbench.fake(REFUND, REFUND):
        assert ask().stop == "max_rounds"
"""
SUITE = """
cases:
  - name: "{{ function }}"
    each: [function: passes_on, function: handles]
    agent: {python: "app.py:{{ function }}"}
    user: Go.
    fake: [say: Well, say: Sorry]
    expect: {reply: {$contains: Sorry}}
"""


def test_the_fixture_sees_agents_filters_and_limits(project, run_pytest):
    project.write("tests/app.py", APP)
    project.write("tests/test_app.py", TESTS)
    report = run_pytest("tests")
    failed = {name for name, outcome in report.outcomes.items() if outcome != "passed"}
    assert (len(report.outcomes), failed) == (6, {"test_group_limit[done]", "test_rounds"}), report
    assert 'got "max_rounds"' in report.texts["test_rounds"]


def test_a_function_that_passes_on_an_unfinished_answer_fails(project):
    project.write("suites/app.py", APP)
    project.write("suites/s.yaml", SUITE)
    ran = project.run()
    assert ran.verdicts == {"passes_on": "failed", "handles": "passed"}, ran
    assert "stop: max_iterations" in ran.out
