"""A tool that is defined inside a function is judged like one at the top of a module."""

import json

import pytest
from support.project import Project

APP = '''
    import asyncio, inspect, json
    from openai import OpenAI

    TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}]

    def loop(messages, run):
        while True:
            completion = OpenAI().chat.completions.create(model="m", messages=messages, tools=TOOLS)
            said = completion.choices[0].message
            if not said.tool_calls:
                return said.content
            messages.append(said)
            for call in said.tool_calls:
                try:
                    text = str(run(json.loads(call.function.arguments)))
                except TypeError as error:
                    text = str(error)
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


def case(name, agent, arguments, calls):
    steps = [*({"call": "refund", "args": each} for each in arguments), {"say": "Done."}]
    turn = {"user": "Go.", "fake": steps, "expect": {"calls": calls}}
    return {"name": name, "agent": {"python": f"app.py:{agent}"}, **turn}


@pytest.fixture(scope="module", params=[list, reversed])
def ran(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("local"))
    project.write("suites/app.py", APP)
    cases = [case(f"{agent} {name}", agent, *SCRIPTS[name][:2]) for agent in AGENTS for name in SCRIPTS]
    cases.append(case("twice", "twice", [{"amount": 4}], {"count": [{"call": "refund", "times": 1}]}))
    project.write("suites/all.yaml", json.dumps({"cases": list(request.param(cases))}))
    return project.run()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_local_tool_is_seen_where_it_runs(ran, agent):
    verdicts = {name: ran[f"{agent} {name}"]["verdict"] for name in SCRIPTS}
    assert verdicts == {name: verdict for name, (_, _, verdict) in SCRIPTS.items()}


def test_a_second_run_for_one_call_is_noticed(ran):
    assert ran["twice"]["verdict"] == "error"
    assert "ran without a call" in ran["twice"]["error"]
