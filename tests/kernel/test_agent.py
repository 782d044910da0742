import asyncio
from contextlib import aclosing
from dataclasses import replace

import pytest
from support.kernel import IN_ORDER, Script, call, drive, rig
from support.loopback import ModelServer

from agentbench.errors import UsageError
from agentbench.kernel import Agent, Function, Kernel, RoundLimitError, Settings, kernel_function
from agentbench.wire import ModelError, Reply

PING = Function("ping", "", {}, lambda: "pong")


class Planner:
    @kernel_function
    async def plan(self, goal: str, kernel: Kernel):
        return await kernel.invoke_prompt("Plan {{ goal }}", goal=goal)

    @kernel_function
    def plan_in_thread(self, goal: str, kernel: "Kernel | None" = None):
        return asyncio.run(kernel.invoke_prompt("Plan {{ goal }}", goal=goal))


class Stalling:
    cancelled = False

    async def complete(self, request, on_text=None):
        on_text("First")
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled = True


async def gathered(pieces):
    return [piece async for piece in pieces]


@pytest.mark.parametrize("name", ["plan", "plan_in_thread"])
def test_a_tool_prompts_the_model_and_the_service_knows_who_asks(name):
    asked = call(name, {"goal": "a trip"})
    model = Script(asked, "1. Go.", "Planned.")
    kernel = Kernel(model)
    kernel.add_plugin(Planner())
    asyncio.run(Agent(kernel, "Host").ask("Go."))
    assert list(kernel.wire_names[name].parameters["properties"]) == ["goal"]
    assert (model.contents(1), model.contents(2)[-1]) == (["Plan a trip"], "1. Go.")
    assert model.askers == [("Host", None), ("Host", asked), ("Host", None)]


def test_a_stream_runs_tools_and_is_remembered():
    agent, model, _ = rig(PING, Reply("Wait.\n", [call("ping")]), "One\nTwo")
    assert asyncio.run(gathered(agent.stream("Go."))) == ["Wait.\n", "One\n", "Two"]
    assert [request["stream"] for request in model.requests] == [True, True]
    assert [message["content"] for message in agent.history] == ["Go.", "Wait.\n", "pong", "One\nTwo"]


def test_the_setting_streams_without_a_listener():
    agent, model, _ = rig(None, "Hi.", settings=Settings(stream=True))
    assert drive(agent.ask("Go.")).text == "Hi."
    assert model.requests[0]["stream"] is True


def test_a_service_that_does_not_stream_gives_one_piece():
    class Whole:
        async def complete(self, request, on_text=None):
            return Reply("All.")

    assert asyncio.run(gathered(Agent(Kernel(Whole())).stream("Go."))) == ["All."]


@pytest.mark.parametrize(
    ("step", "error"), [(ModelError("down"), ModelError), (call("ping"), RoundLimitError)]
)
def test_a_stream_never_ends_in_silence(step, error):
    agent, _, _ = rig(PING, step, settings=Settings(max_rounds=1))
    with pytest.raises(error):
        asyncio.run(gathered(agent.stream("Go.")))


def test_pieces_come_at_once_and_leaving_the_stream_cancels_the_turn():
    model = Stalling()
    agent = Agent(Kernel(model))

    async def main():
        async with aclosing(agent.stream("Go.")) as pieces:
            assert await anext(pieces) == "First"
            with pytest.raises(UsageError, match="still answering"):
                await agent.ask("Me too.")
        assert model.cancelled

    asyncio.run(main())
    assert agent.history == []


def test_an_agent_is_another_s_tool_and_starts_each_call_anew():
    inner, inner_model, _ = rig(PING, call("ping"), "Soup.", "Cake.", name="Head chef", description="Cooks.")
    asks = [call("Head_chef", {"message": "Lunch?"}), call("Head_chef", {"message": "Dessert?"}, "c2")]
    outer, model, outcomes = rig(inner.as_function(), asks, "Both.")
    drive(outer.ask("Go."))
    assert model.requests[0]["tools"][0]["function"]["description"] == "Cooks."
    assert [outcome.result for outcome in outcomes] == ["Soup.", "Cake."]
    assert inner_model.askers == [("Head chef", asks[0]), ("Head chef", asks[0]), ("Head chef", asks[1])]
    assert (inner_model.contents(), inner.history) == (["Dessert?"], [])


def test_an_inner_round_limit_is_an_error():
    inner, _, _ = rig(PING, call("ping"), name="Chef", settings=replace(IN_ORDER, max_rounds=1))
    outer, _, outcomes = rig(inner.as_function("cook"), call("cook", {"message": "Lunch?"}), "Sorry.")
    drive(outer.ask("Go."))
    assert outcomes[0].error == "Chef reached `max_rounds` (1) without an answer"


@pytest.mark.parametrize("service", ["openai:small", None])
def test_a_live_model_streams_and_serves_a_tool_in_a_thread(service, monkeypatch, tmp_path):
    steps = [Reply("", [call("plan_in_thread", {"goal": "a trip"})]), "1. Go.", "It is planned."]
    with ModelServer(faults=steps) as server:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        monkeypatch.setenv("OPENAI_CHAT_MODEL_ID", "small")
        monkeypatch.setenv("GLOBAL_LLM_SERVICE", "OpenAI")
        kernel = Kernel(service)
        kernel.add_plugin(Planner())
        assert "".join(asyncio.run(gathered(Agent(kernel).stream("Go.")))) == "It is planned."
    assert {seen.body["model"] for seen in server.requests} == {"small"}
    assert server.requests[-1].body["messages"][-1]["content"] == "1. Go."
