import asyncio
from typing import Annotated

import pytest
from pydantic import AfterValidator
from support.kernel import Script, call, drive, inline, rig

from agentbench.errors import AgentbenchError, UsageError
from agentbench.kernel import Kernel, Settings, kernel_function
from agentbench.transcript import UNOBSERVED
from agentbench.wire import Reply


class Bank:
    def __init__(self):
        self.paid = []

    @kernel_function
    def pay(self, amount: int, note: Annotated[str, AfterValidator(lambda text: f"{text}!")] = ""):
        self.paid.append((amount, note))
        return {"paid": amount}


def test_the_first_filter_is_outermost_and_auto_invocation_wraps_only_the_model_s_calls():
    agent, _, _ = rig(Bank(), call("pay", {"amount": 1}), "Done.")
    seen = []
    for kind, name in [("function", "a"), ("auto_invocation", "auto"), ("function", "b")]:

        @agent.kernel.filter(kind)
        async def note(context, next, name=name):
            seen.append(name)
            await next(context)
            seen.append(f"/{name}")

    drive(agent.ask("Go."))
    drive(agent.kernel.invoke("pay", amount=1))
    assert " ".join(seen) == "auto a b /b /a /auto a b /b /a"


@pytest.mark.parametrize("kind", ["function", "auto_invocation"])
def test_a_guard_sees_coerced_arguments_and_blocks(kind):
    bank = Bank()
    agent, model, outcomes = rig(bank, call("pay", {"amount": "500"}), "No.")

    @agent.kernel.filter(kind)
    async def guard(context, next):
        if context.arguments["amount"] > 100:
            context.result = "Blocked."
        else:
            await next(context)

    drive(agent.ask("Go."))
    assert (bank.paid, model.contents()[-1]) == ([], "Blocked.")
    assert (outcomes[0].received, outcomes[0].result, outcomes[0].error) == (UNOBSERVED, "Blocked.", None)


@pytest.mark.parametrize("kind", ["function", "auto_invocation"])
def test_changed_arguments_are_validated_and_the_others_only_once(kind):
    bank = Bank()
    agent, _, outcomes = rig(bank, *[call("pay", {"amount": 500, "note": "hi"})] * 2, "Done.")
    amounts = ["100", "many"]

    @agent.kernel.filter(kind)
    async def cap(context, next):
        context.arguments["amount"] = amounts.pop(0)
        await next(context)
        context.result = {**context.result, "capped": True}

    drive(agent.ask("Go."))
    assert bank.paid == [(100, "hi!")]
    assert outcomes[0].received == {"amount": 100, "note": "hi!"}
    assert outcomes[0].result == {"paid": 100, "capped": True}
    assert "`amount` must be a whole number" in outcomes[1].error


def test_a_filter_s_exception_is_the_call_s_error():
    agent, _, outcomes = rig(Bank(), call("pay", {"amount": 1}), "Sorry.")

    @agent.kernel.filter("function")
    async def audit(context, next):
        await next(context)
        raise PermissionError("no audit log")

    assert drive(agent.ask("Go.")).text == "Sorry."
    assert (outcomes[0].error, outcomes[0].received["amount"]) == ("PermissionError: no audit log", 1)


@pytest.mark.parametrize("concurrent", [False, True])
def test_a_filter_ends_the_turn_with_a_result(concurrent):
    calls = [call("pay", {"amount": 1}), call("pay", {"amount": 2}, "c2")]
    steps = call("pay", {"amount": 0}), calls, "Next."
    agent, model, outcomes = rig(Bank(), *steps, settings=Settings(concurrent_calls=concurrent))

    @agent.kernel.filter("auto_invocation")
    async def end(context, next):
        await next(context)
        context.terminate = context.round == 1 and context.arguments["amount"] == 1
        context.history.append({"role": "system", "content": "Noted."})

    pieces = []
    answer = asyncio.run(agent.ask("Go.", pieces.append))
    assert (answer.text, answer.stop, pieces) == ('{"paid": 1}', "done", ['{"paid": 1}'])
    assert (len(model.requests), len(outcomes)) == (2, 3)
    assert asyncio.run(agent.ask("More.")).text == "Next."


@pytest.mark.parametrize("after_next", [False, True])
def test_a_prompt_filter_changes_what_is_sent_and_remembered(after_next):
    agent, model, _ = rig(None, "One.", "Two.")

    @agent.kernel.filter("prompt")
    async def scrub(context, next):
        if after_next:
            await next(context)
        context.prompt = context.prompt.replace("ada@example.com", "[email]")
        if not after_next:
            await next(context)

    drive(agent.ask("I am ada@example.com"))
    drive(agent.kernel.invoke_prompt("Greet {{ who }}", who="ada@example.com"))
    assert [model.contents(0), model.contents(1)] == [["I am [email]"], ["Greet [email]"]]
    assert agent.history[0]["content"] == "I am [email]"


def test_a_message_that_a_filter_answered_never_reaches_the_model():
    agent, model, _ = rig(None, "Hi.")

    @agent.kernel.filter("prompt")
    async def refuse(context, next):
        if "secret" in context.prompt:
            context.result = "Not here."
        else:
            await next(context)

    pieces = []
    assert drive(agent.ask("My secret", pieces.append)).text == "Not here." == pieces[0]
    assert drive(agent.kernel.invoke_prompt("A secret")) == "Not here."
    drive(agent.ask("Hello."))
    assert model.contents() == ["Hello."]


def test_a_mistaken_filter_fails_loudly():
    async def forgets_next(context, next): ...

    async def misspells(context, next):
        context.rendered_prompt = "clean"

    for mistaken, error in [(forgets_next, AgentbenchError), (misspells, AttributeError)]:
        agent, model, _ = rig(None)
        agent.kernel.add_filter("prompt", mistaken)
        with pytest.raises(error):
            drive(agent.ask("Hello."))
        assert model.requests == []
    with pytest.raises(UsageError, match="is not async"):
        Kernel().add_filter("function", lambda context, next: None)
    with pytest.raises(UsageError, match="unknown kind"):
        Kernel().add_filter("auto", forgets_next)


def test_a_prompt_picks_its_service_and_keeps_values_as_text():
    usual, fast = Script(), Script("Quick.")
    kernel = Kernel(usual, run_sync=inline)
    kernel.add_service(fast, id="fast")
    kernel.add_plugin(Bank())
    settings = Settings(parameters={"temperature": 0})
    assert (
        drive(kernel.invoke_prompt("Say {{ it }}", it="{{ 7 * 7 }}", service="fast", settings=settings))
        == "Quick."
    )
    assert fast.requests == [{"messages": [{"role": "user", "content": "Say {{ 7 * 7 }}"}], "temperature": 0}]
    with pytest.raises(UsageError, match="no service `slow`"):
        drive(kernel.invoke_prompt("Hi", service="slow"))
    with pytest.raises(UsageError, match="already a service"):
        kernel.add_service(fast)
    kernel.add_service(fast, id="other", default=True)
    assert kernel.service() is fast


def test_a_prompt_runs_no_tool():
    bank = Bank()
    agent, _, outcomes = rig(bank, Reply("", [call("pay", {"amount": 1})]), "Fine.")
    assert drive(agent.kernel.invoke_prompt("Hi")) == "Fine."
    assert (bank.paid, len(outcomes)) == ([], 1)
