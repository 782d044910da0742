"""A tool that is defined inside a function is judged like one at the top of a module."""

import gc
import json
import weakref

import pytest
from support.project import Project

from agentbench.intercept.trampolines import watch

APP = '''
    import asyncio, inspect, json, threading
    from openai import OpenAI

    NAMES = "refund", "helper", "look", "charge"
    TOOLS = [{"type": "function", "function": {"name": name}} for name in NAMES]

    def loop(messages, run=None, tools=dict):
        while True:
            table = tools()
            completion = OpenAI().chat.completions.create(model="m", messages=messages, tools=TOOLS)
            said = completion.choices[0].message
            if not said.tool_calls:
                return said.content
            messages.append(said)
            for call in said.tool_calls:
                try:
                    text = str((run or table[call.function.name])(json.loads(call.function.arguments)))
                except TypeError as error:
                    text = "Noted." if "secret" in call.function.arguments else str(error)
                except ValueError:
                    text = "Noted."
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})

    def make(times=1):
        def refund(amount, *, fee=0):
            """Pay money back."""
            return times * int(amount) - fee
        assert (refund.__doc__, str(inspect.signature(refund))) == ("Pay money back.", "(amount, *, fee=0)")
        return refund

    def once(messages):
        tool = make()
        return loop(messages, lambda arguments: tool(**arguments))

    def for_each_call(messages):
        return loop(messages, lambda arguments: make()(**arguments))

    def dispatch(arguments):
        paid = 0
        def refund(amount):
            nonlocal paid
            paid += int(amount)
            return paid
        refund(**arguments)
        return paid

    def in_the_dispatcher(messages):
        return loop(messages, dispatch)

    def in_a_local_dispatcher(messages):
        def run(arguments):
            async def refund(amount):
                return int(amount)
            return asyncio.run(refund(**arguments))
        return loop(messages, run)

    def in_a_local_class(messages):
        def run(arguments):
            class Tools:
                def refund(self, amount):
                    return int(amount) if super().__repr__() else 0
            return Tools().refund(**arguments)
        return loop(messages, run)

    def twice(messages):
        return loop(messages, lambda arguments: make()(**arguments) and make()(**arguments))

    def table():
        def run(arguments):
            def helper():
                return "Helped."
            def refund(amount):
                return int(amount)
            return refund(**arguments) if arguments else helper()
        return {"refund": run, "helper": run}

    def with_a_new_dispatcher(messages):
        return loop(messages, tools=table)

    def delegate(_):
        def helper():
            def refund(amount):
                return int(amount)
            return loop([{"role": "user", "content": "Go."}], lambda arguments: refund(**arguments))
        return helper()

    def with_a_sub_agent(messages):
        return loop(messages, delegate)

    def look():
        return "Seen."

    def guard(_):
        def look():
            return False
        return look() or globals()["look"]()

    def guarded(messages):
        return loop(messages, guard)

    def handle_charge(amount):
        def charge(amount):
            return {4: "Paid.", 5: "all"}[amount]
        try:
            receipt = charge(amount)
        except KeyError:
            return "Free."
        return receipt if amount == 4 else int(receipt)

    def with_a_handler(messages):
        return loop(messages, lambda arguments: handle_charge(**arguments))

    def late(messages):
        def run(arguments):
            if arguments["amount"] == 4:
                return make()(4)
            threading.Timer(0.1, make(), kwargs=arguments).start()
        return loop(messages, run)

    def with_a_factory_like_a_handler(messages):
        return loop(messages, lambda arguments: make()(4))
'''
AGENTS = ["once", "for_each_call", "in_the_dispatcher", "in_a_local_dispatcher", "in_a_local_class"]
PAID = {"call": "refund", "ran": True, "error": False, "result": 4}
# Each has the arguments of the model's calls, what is expected of them, and the verdict.
SCRIPTS = {
    "returns": ([{"amount": 4}], [PAID], "passed"),
    "returns another value": ([{"amount": 5}], [PAID], "failed"),
    "raises": ([{"amount": "all"}], ["refund"], "failed"),
    "raises the second time": ([{"amount": 4}, {"amount": "all"}], ["refund"] * 2, "failed"),
    "raises as expected": ([{"amount": "all"}], [{"call": "refund", "error": True}], "passed"),
    "cannot take the arguments": ([{"sum": 4}], ["refund"], "failed"),
    "cannot take them the second time": ([{"amount": 4}, {}], ["refund"] * 2, "failed"),
}


HELP, DONE = {"call": "helper"}, {"say": "Done."}


def refund(**arguments):
    return {"call": "refund", "args": arguments}


def charge(amount):
    return {"call": "charge", "args": {"amount": amount}}


# Each has an agent, the model's calls, what is expected of them, and the verdict.
OTHERS = {
    "the second tool raises": (
        "with_a_new_dispatcher",
        [HELP, refund(amount="all")],
        ["helper", "refund"],
        "failed",
    ),
    "the second tool returns": (
        "with_a_new_dispatcher",
        [HELP, refund(amount=4)],
        ["helper", PAID],
        "passed",
    ),
    "a sub-agent's tool raises the second time": (
        "with_a_sub_agent",
        [HELP, refund(amount=4), DONE, HELP, refund(amount="all"), DONE],
        {"never": ["look"]},
        "failed",
    ),
    "a sub-agent's tool returns": (
        "with_a_sub_agent",
        [HELP, refund(amount=4), DONE] * 2,
        {"count": [PAID | {"times": 2}]},
        "passed",
    ),
    "a local namesake is not the tool": (
        "guarded",
        [{"call": "look"}],
        [{"call": "look", "result": "Seen."}],
        "passed",
    ),
    "a handler raises after its helper": ("with_a_handler", [charge(5)], ["charge"], "failed"),
    "a handler gets over its helper's error": ("with_a_handler", [charge(6)], ["charge"], "passed"),
    "the factory is watched while it is patched": (
        "with_a_factory_like_a_handler",
        [refund(amount=4), {"call": "helper", "args": {"times": 1}}],
        ["refund", "helper"],
        "passed",
    ),
    "it raises after the turn": ("late", [refund(amount=4), refund(amount="all")], ["refund"] * 2, "failed"),
    "wrong arguments are hidden": ("once", [refund(amount=4), refund(secret=1)], ["refund"] * 2, "failed"),
}


def case(name, agent, steps, calls):
    turn = {"user": "Go.", "fake": [*steps, DONE], "expect": {"calls": calls}}
    return {"name": name, "agent": {"python": f"app.py:{agent}"}, **turn}


@pytest.fixture(scope="module", params=[list, reversed])
def ran(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("local"))
    project.write("suites/app.py", APP)
    cases = [
        case(f"{agent} {name}", agent, [refund(**each) for each in arguments], calls)
        for agent in AGENTS
        for name, (arguments, calls, _) in SCRIPTS.items()
    ]
    cases += [case(name, *OTHERS[name][:3]) for name in OTHERS]
    cases.append(case("twice", "twice", [refund(amount=4)], {"count": [{"call": "refund", "times": 1}]}))
    watching = {"agent": {"python": "app.py:in_the_dispatcher", "watch": ["app.py:dispatch"]}}
    cases.insert(0, case("watches the outer function", "", [], []) | watching)
    project.write("suites/all.yaml", json.dumps({"cases": list(request.param(cases))}))
    return project.run()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_local_tool_is_seen_where_it_runs(ran, agent):
    verdicts = {name: ran[f"{agent} {name}"]["verdict"] for name in SCRIPTS}
    assert verdicts == {name: verdict for name, (_, _, verdict) in SCRIPTS.items()}


def test_local_tools_are_told_apart(ran):
    assert {name: ran[name]["verdict"] for name in OTHERS} == {name: OTHERS[name][-1] for name in OTHERS}


def watched_closure():
    def refund():
        return len(tools)

    tools = [refund]
    watch(refund, lambda function, original, args, kwargs: (function, original()))
    return refund


def test_a_watched_closure_can_be_sent_to_another_process():
    cloudpickle = pytest.importorskip("cloudpickle")
    assert cloudpickle.loads(cloudpickle.dumps(watched_closure()))()[1] == 1


def test_a_watched_closure_is_freed():
    refund = watched_closure()
    assert refund() == (refund, 1)
    reference = weakref.ref(refund)
    del refund
    gc.collect()
    assert reference() is None


def test_a_second_run_for_one_call_is_noticed(ran):
    assert ran["twice"]["verdict"] == "error"
    assert "ran without a call" in ran["twice"]["error"]
