import asyncio
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import date
from pathlib import Path
from urllib.error import HTTPError

import pytest
from pydantic import TypeAdapter
from support.kernel import IN_ORDER, Script, assert_valid, call, drive, inline, rig

from agentbench.errors import UsageError
from agentbench.kernel import Agent, Answer, Function, Kernel, Settings, functions_of, kernel_function
from agentbench.transcript import UNOBSERVED
from agentbench.wire import ModelError, Reply


class Shop:
    def __init__(self):
        self.sold = []

    @kernel_function
    def sell(self, count: int, extras: list[str] = None):  # noqa: RUF013
        """Sells."""
        self.sold.append(count)
        (extras or []).clear()
        return {"sold": self.sold, "on": date(2027, 1, 31), "by": "Zoë"}


def doing(action):
    return Function("act", "", {}, action)


def raising(error):
    def action():
        raise error

    return action


def test_a_turn_needs_no_event_loop():
    asked = call("sell", {"count": "2", "extras": ["bag"]})
    agent, model, outcomes = rig(
        Shop(), [asked, call("sell", {"count": 3}, "c2")], "Done.", instructions="Sell."
    )
    assert drive(agent.ask("Two.")) == Answer("Done.", "done", "Assistant")

    [sell] = agent.kernel.functions
    assert model.requests[0] == {
        "messages": [{"role": "system", "content": "Sell."}, {"role": "user", "content": "Two."}],
        "tools": [
            {
                "type": "function",
                "function": {"name": "sell", "description": "Sells.", "parameters": sell.parameters},
            }
        ],
        "tool_choice": "auto",
    }
    assert [message["role"] for message in agent.history] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
    ]
    assert agent.history[2]["content"] == '{"sold": [2], "on": "2027-01-31", "by": "Zoë"}'
    assert (outcomes[0].call, outcomes[0].function, outcomes[0].error) == (asked, sell, None)
    assert [o.received for o in outcomes] == [{"count": 2, "extras": ["bag"]}, {"count": 3, "extras": None}]
    assert [o.result["sold"] for o in outcomes] == [[2], [2, 3]]


def test_an_offline_turn_imports_nothing_heavy():
    program = """
import sys
from support.kernel import *
from agentbench import kernel_function
@kernel_function
def add(a: int): "Adds."
agent, *_ = rig(add, call("add", {"a": 1}), "Done.")
assert drive(agent.ask("Go.")).text == "Done."
heavy = "asyncio opentelemetry openai jsonschema docstring_parser jinja2"
print([name for name in heavy.split() if name in sys.modules])
"""
    tests = Path(__file__).parent.parent
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tests, text=True) == "[]\n"


@pytest.mark.parametrize(
    ("asked", "told"),
    [
        (call("sel"), "There is no function `sel`. Did you mean `sell`?"),
        (call("sell", '{"count": '), "not a valid JSON object"),
        (call("sell", "[1]"), "not a valid JSON object"),
        (call("sell", ""), "`count` is missing"),
        (call("sell", {"count": 1, "price": 2}), "`price` is not expected"),
    ],
)
def test_a_mistake_goes_back_to_be_mended(asked, told):
    shop = Shop()
    agent, model, outcomes = rig(shop, asked, call("sell", {"count": 1}), "Done.")
    assert drive(agent.ask("Go.")).text == "Done."
    assert told in model.contents(1)[-1]
    assert shop.sold == [1]
    assert (outcomes[0].received, outcomes[0].result, outcomes[0].exception) == (UNOBSERVED, UNOBSERVED, None)
    assert told in outcomes[0].error


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize(
    ("action", "error"),
    [
        (raising(KeyError("x")), "KeyError: 'x'"),
        (raising(TimeoutError()), "TimeoutError"),
        (lambda: sys.exit(3), "SystemExit: 3"),
        (lambda: next(iter([])), "RuntimeError: the function raised StopIteration"),
        (raising(ValueError(object())), "ValueError: <object object>"),
        (Path(__file__).with_name("gone").read_text, "FileNotFoundError: No such file or directory: gone"),
        (
            raising(HTTPError("http://a.test/b?key=1", 503, "Down", {}, None)),
            "HTTPError: HTTP Error 503: Down",
        ),
        (object, "`act` returned something that is not JSON: a value of type object is not JSON"),
    ],
)
def test_a_broken_tool_is_its_call_s_error(action, error, threaded):
    model, outcomes = Script([call("act"), call("act", id="c2")], "Sorry."), []
    kernel = Kernel(model) if threaded else Kernel(model, run_sync=inline)
    kernel.add_function(doing(action))
    kernel.observers.append(outcomes.append)
    assert asyncio.run(Agent(kernel).ask("Go.")).text == "Sorry."
    assert model.contents()[-1] == f"Error: {error}"
    assert [(o.error, o.received, o.result) for o in outcomes] == [(error, {}, UNOBSERVED)] * 2
    assert outcomes[0].exception is not None


def test_a_tool_s_own_validation_error_names_no_pydantic_version():
    agent, _, outcomes = rig(doing(lambda: TypeAdapter(int).validate_python("x")), call("act"), "Sorry.")
    drive(agent.ask("Go."))
    assert "valid integer" in outcomes[0].error
    assert "pydantic.dev" not in outcomes[0].error


@pytest.mark.parametrize("error", [ModelError("down"), KeyboardInterrupt(), asyncio.CancelledError()])
def test_what_the_model_cannot_mend_propagates_and_leaves_a_valid_history(error):
    agent, model, _ = rig(doing(raising(error)), [call("act"), call("act", id="c2")], "Again.")
    with pytest.raises(type(error)):
        drive(agent.ask("Go."))
    assert drive(agent.ask("Well?")).text == "Again."
    assert model.contents()[-2] == "Error: The call was interrupted."


def test_a_question_that_got_no_reply_is_not_remembered_twice():
    agent, model, _ = rig(None, ModelError("down"), "Hi.")
    with pytest.raises(ModelError):
        drive(agent.ask("Hello."))
    drive(agent.ask("Hello."))
    assert model.requests[-1] == {"messages": [{"role": "user", "content": "Hello."}]}


def test_empty_and_repeated_ids_are_told_apart():
    calls = [call("sell", {"count": n}, id) for n, id in enumerate(["", "", "a", "a"])]
    agent, _, outcomes = rig(Shop(), calls, call("sell", {"count": 9}, "a"), "Done.")
    drive(agent.ask("Go."))
    assert_valid(agent.history)
    assert [outcome.call for outcome in outcomes[:4]] == calls
    assert [sent["id"] for sent in agent.history[1]["tool_calls"]] == ["call_1_0", "call_1_1", "a", "a_1_3"]


def test_required_binds_the_first_round_of_each_turn():
    settings = replace(IN_ORDER, function_choice="required", parameters={"temperature": 0})
    agent, model, _ = rig(Shop(), *[call("sell", {"count": 1}), "Done."] * 2, settings=settings)
    drive(agent.ask("Go."))
    drive(agent.ask("Again."))
    assert [request["tool_choice"] for request in model.requests] == ["required", "auto"] * 2
    assert {request["temperature"] for request in model.requests} == {0}
    with pytest.raises(UsageError, match="no function to call"):
        drive(rig(None, settings=settings)[0].ask("Go."))


def test_under_none_nothing_runs_whatever_comes_back():
    shop, settings = Shop(), replace(IN_ORDER, function_choice="none")
    agent, model, outcomes = rig(shop, call("sell", {"count": 1}), "Fine.", settings=settings)
    assert drive(agent.ask("Go.")).text == "Fine."
    assert (model.requests[0]["tool_choice"], shop.sold) == ("none", [])
    assert "No function may be called" in outcomes[0].error


@pytest.mark.parametrize(
    ("last", "stop", "sold"), [("Done.", "done", 1), (call("sell", {"count": 1}), "max_rounds", 2)]
)
def test_the_round_limit(last, stop, sold):
    shop = Shop()
    agent, model, _ = rig(shop, call("sell", {"count": 1}), last, settings=replace(IN_ORDER, max_rounds=2))
    assert drive(agent.ask("Go.")).stop == stop
    assert (len(model.requests), len(shop.sold)) == (2, sold)
    assert_valid(agent.history)


def test_without_invoke_the_first_reply_ends_the_turn():
    shop, first = Shop(), Reply("Selling.", [call("sell", {"count": 1})])
    agent, model, outcomes = rig(shop, first, "Next.", settings=Settings(invoke=False))
    assert drive(agent.ask("Go.")) == Answer("Selling.", "done", "Assistant")
    assert drive(agent.ask("More.")).text == "Next."
    assert (shop.sold, outcomes, model.contents()[2]) == ([], [], "The call was not run.")


@pytest.mark.parametrize(
    "wrong", [{"function_choice": "any"}, {"max_rounds": 0}, {"parameters": {"tools": []}}]
)
def test_bad_settings_are_refused(wrong):
    with pytest.raises(UsageError):
        Settings(**wrong)


def test_concurrent_calls_overlap_and_keep_the_model_s_order():
    second_is_done = threading.Event()
    model = Script([call("first"), call("second", id="c2")], "Done.")
    kernel = Kernel(model)
    kernel.add_function(Function("first", "", {}, lambda: second_is_done.wait(20)))
    kernel.add_function(Function("second", "", {}, lambda: 2))
    kernel.observers.append(lambda outcome: second_is_done.set())
    asyncio.run(Agent(kernel).ask("Go."))
    assert model.contents()[-2:] == ["true", "2"]


def test_a_model_failure_in_one_concurrent_call_cancels_the_others():
    ended = []

    async def wait():
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(True)

    functions = [Function("wait", "", {}, wait), doing(raising(ModelError("down")))]
    agent, _, _ = rig(functions, [call("wait"), call("act", id="c2")], settings=Settings())

    async def main():
        with pytest.raises(ModelError):
            await agent.ask("Go.")
        assert ended

    asyncio.run(main())
    assert_valid(agent.history)


def test_a_stub_keeps_validation_and_never_sees_the_kernel():
    @kernel_function
    def plan(days: int, kernel: Kernel): ...

    stub = replace(functions_of(plan)[0], invoke=lambda **arguments: arguments)
    agent, _, outcomes = rig(
        stub, call("plan", {"days": "2"}), call("plan", {"days": 2, "kernel": 1}), "Done."
    )
    drive(agent.ask("Go."))
    assert outcomes[0].result == {"days": 2}
    assert "`kernel` is not expected" in outcomes[1].error
