"""Requests that do not end in a plain reply, recorded from a loopback server and replayed."""

import json
import os
import socket
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.loopback import Cut, ModelServer, Silence, Status

from agentbench.channels import Channel, Routes, Script
from agentbench.config import Price
from agentbench.intercept import DUMMY_KEY
from agentbench.runner.live.own_prices import own_cost
from agentbench.wire import Reply, Request, Response, anthropic, chat, responses

GRANT = "made0up7Qx2Lw9Zr4Tb6Nk1Vd8Hs3"

APP = f"""
    import asyncio
    from openai import APIConnectionError, APIStatusError, APITimeoutError, AsyncOpenAI, OpenAI

    TOOLS = [{{"type": "function", "function": {{"name": "refund"}}}}]

    def ask(model, messages):
        answer = OpenAI().chat.completions.create(model=model, messages=messages, tools=TOOLS)
        return answer.choices[0].message.content

    async def cancels(messages):
        async with AsyncOpenAI() as sdk:
            slow = asyncio.create_task(sdk.chat.completions.create(model="slow", messages=messages))
            await sdk.chat.completions.create(model="screen", messages=messages, tools=TOOLS)
            slow.cancel()
            await asyncio.wait([slow])
        return "Hello."

    async def cancels_midway(messages):
        began = asyncio.Event()

        async def read(sdk):
            async for _ in await sdk.chat.completions.create(model="drip", messages=messages, stream=True):
                began.set()

        async with AsyncOpenAI() as sdk:
            reading = asyncio.create_task(read(sdk))
            reading.add_done_callback(lambda _: began.set())
            await began.wait()
            reading.cancel()
            await asyncio.wait([reading])
        return "Hello."

    def agent(messages):
        match messages[-1]["content"].split():
            case ["falls", "back", *models]:
                for model in models:
                    try:
                        return ask(model, messages)
                    except APIStatusError:
                        pass
                return "Hello."
            case ["goes", "on", model]:
                try:
                    ask(model, messages)
                except APIStatusError:
                    return ask("m", [{{"role": "user", "content": "Something else."}}])
            case ["loses", how, *models]:
                options = dict(timeout=0.05) if how == "patience" else dict(base_url=DEAD_URL)
                try:
                    OpenAI(max_retries=1, **options).chat.completions.create(model="mute", messages=messages)
                except APIConnectionError as error:
                    assert isinstance(error, APITimeoutError) == (how == "patience")
                    return ask("m", messages) if models else "Hello."
                return "It was answered."
            case ["trims", joins]:
                text, more = ask("cut", messages), ask("more", [{{"role": "user", "content": "More."}}])
                return f"- {{text}} {{more if joins == 'yes' else ''}}"
            case ["cancels"]:
                return asyncio.run(cancels(messages))
            case ["cancels", "midway"]:
                return asyncio.run(cancels_midway(messages))
            case ["background", polls]:
                answer = OpenAI().responses.create(model="queue", input=messages, background=True)
                for _ in range(int(polls)):
                    OpenAI().responses.retrieve(answer.id)
            case ["legacy"]:
                ask("m", messages)
                OpenAI().completions.create(model="m", prompt="Hi.")
            case ["hosted"]:
                diary = dict(type="mcp", server_label="d", headers={{"X-Diary": "{GRANT}"[::-1]}})
                OpenAI().responses.create(model="m", input=messages, tools=[diary])
        return "Hello."
"""
NEVER, ONE_CALL = "calls: {never: [refund]}", "usage: {model_calls: 1}"
CASES = {
    "falls back missing m": (NEVER, "passed"),
    "falls back down m": (NEVER, "passed"),
    "falls back down down m": (NEVER, "passed"),
    "falls back filtered": ("reply: Hello.", "passed"),
    "falls back missing": ("reply: Hello.", "outage"),
    "goes on missing": ("reply: Hello.", "passed"),
    "goes on down": ("reply: Hello.", "outage"),
    "falls back garbling": ("reply: Hello.", "crash"),
    "falls back garbling m": (NEVER, "unobserved"),
    "falls back odd": ("reply: Hello.", "unobserved"),
    "falls back citing": (NEVER, "unobserved"),
    "loses patience m": (f"reply: Hello., {NEVER}", "passed"),
    "loses patience m counted": (ONE_CALL, "unobserved"),
    "loses patience": ("reply: Hello.", "outage"),
    "loses touch m": (f"reply: Hello., {ONE_CALL}", "passed"),
    "trims no": ("reply: {$contains: Hello}", "failed"),
    "trims yes": ("reply: {$contains: Hello}", "passed"),
    "falls back cut": ("reply: Hello.", "failed"),
    "cancels": (NEVER, "passed"),
    "cancels midway": ("reply: Hello.", "passed"),
    "background 1": (ONE_CALL, "passed"),
    "background 0": (ONE_CALL, "unobserved"),
    "legacy": (NEVER, "unobserved"),
    "hosted": ("reply: Hello.", "passed"),
}


def error(status, code):
    return Response(status, {"error": {"message": "Not now.", "code": code}}, {"retry-after-ms": "1"})


def outcomes(run):
    return {r["case"]: r["error_info"]["kind"] if "error_info" in r else r["verdict"] for r in run.results}


def test_what_the_agent_copes_with_is_recorded_and_replayed(project):
    slow_began = threading.Event()

    def respond(body):
        if body is None:
            return responses.write_reply(Reply("Hello."), {})
        if body["model"] == "slow":
            slow_began.set()
        elif body["model"] == "screen":
            slow_began.wait(60)
        return {
            "missing": error(404, "model_not_found"),
            "down": error(503, None),
            "filtered": error(400, "content_filter"),
            "garbling": error(400, "tool_use_failed"),
            "odd": Reply("Hello.", finish="novel"),
            "cut": Reply("Hello.", finish="length"),
            "more": "And more.",
            "citing": Reply("Hello.", extra={"annotations": [{"type": "url_citation"}]}),
            "mute": Silence(),
            "slow": Silence(),
            "drip": Cut(events=1, answer=Reply("Hello."), stalls=True),
            "queue": Response(body={"id": "resp_1", "status": "queued"}),
        }.get(body["model"], "Hello.")

    with socket.create_server(("127.0.0.1", 0)) as closed:
        dead_url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
    project.write("app.py", APP.replace("DEAD_URL", repr(dead_url)))
    cases = "".join(
        f"- {{name: {name}, user: {name}, expect: {{{check}}}}}\n" for name, (check, _) in CASES.items()
    )
    project.write("suites/a.yaml", f"model: own\nagent: {{python: ../app.py:agent}}\ncases:\n{cases}")
    expected = {name: outcome for name, (_, outcome) in CASES.items()}
    with ModelServer(respond) as server:
        project.use(server)
        recorded = project.record("-j", 1)
    assert outcomes(recorded) == expected, recorded
    replayed = project.run()
    assert outcomes(replayed) == {n: "cassette" if o == "outage" else o for n, o in expected.items()}, (
        replayed
    )
    assert GRANT[::-1] not in project.written()


def test_side_endpoints_follow_the_chosen_model_and_embeddings_stay(project):
    project.write(
        "app.py",
        """
        from openai import OpenAI

        def agent(messages):
            OpenAI().embeddings.create(model="small", input="Hi.")
            OpenAI().responses.input_tokens.count(model="own", input="Hi.")
            return OpenAI().responses.create(model="own", input=messages).output_text
    """,
    )
    project.write(
        "suites/a.yaml",
        "agent: {python: ../app.py:agent}\ncases: [{name: a, user: Hi., expect: {reply: Hello.}}]",
    )
    with ModelServer() as own, ModelServer() as chosen:
        project.use(own)
        project.write("agentbench.toml", f'[models.b]\nmodel = "openai:m"\nbase_url = "{chosen.url}"')
        assert project.run("--live", "--model", "b").code == 0
    assert [seen.path for seen in own.requests] == ["/v1/embeddings"]
    asked = [(seen.path, seen.body["model"], seen.headers.get("authorization")) for seen in chosen.requests]
    assert asked == [("/v1/responses/input_tokens", "m", None), ("/v1/responses", "m", None)]


DESK = "model: openai:m\nagent: {instructions: Help.}\n"


@pytest.mark.parametrize(
    ("answer", "hint"),
    [(Status(401, message="Not now."), "OPENAI_API_KEY"), (error(429, "insufficient_quota"), "no credit")],
)
def test_a_bad_key_or_an_empty_account_stops_the_run_with_one_message(project, answer, hint):
    project.write(
        "suites/a.yaml",
        DESK + "cases: [{name: a, each: [{id: a}, {id: b}, {id: c}], user: Hi., expect: {reply: Hello.}}]",
    )
    with ModelServer(lambda body: answer) as server:
        project.use(server)
        run = project.record("-j", 2)
    assert (run.out.count("Not now."), run.out.count(hint)) == (1, 1), run
    assert run.code != 0
    assert len(server.requests) <= 2


def test_the_total_includes_the_judge_and_a_scripted_outage_is_retried(project):
    project.write("agentbench.toml", "[prices]\nm = { input = 2.5, output = 0 }")
    project.write(
        "suites/a.yaml",
        """
        agent: {instructions: Help.}
        judge_model: openai:m
        cases:
          - {name: a, user: Hi., fake: [{error: 429}, {error: 503}, {say: Hi.}], expect: {judge: Polite.}}
          - {name: b, user: Hi., fake: [{error: 429}], expect: {reply: Hello.}}
    """,
    )
    with ModelServer(lambda body: Reply('{"reason": "It is.", "met": true}', [], 1_000_000, 1)) as server:
        project.use(server)
        run = project.record()
    assert outcomes(run) == {"a": "passed", "b": "outage"}, run
    assert "Live: 1 request, 1,000,000 tokens in and 1 out, $2.5000" in run.out


def test_a_kernel_agent_whose_request_is_filtered_stops_as_filtered(project):
    cases = "[{name: a, user: Hi., expect: {stop: filtered}}, {name: b, user: Hi., expect: {calls: []}}]"
    project.write("suites/a.yaml", f"{DESK}cases: {cases}")
    with ModelServer(lambda _: error(400, "content_filter")) as server:
        project.use(server)
        assert project.record("-j", 1).verdicts == project.run().verdicts == {"a": "passed", "b": "failed"}


def test_nothing_leaves_for_a_provider_that_was_neither_chosen_nor_set_up():
    chosen = SimpleNamespace(name="ollama:m", speaks=lambda _: True)
    channel = Channel(Routes(chosen), Script(), None)  # A channel never touches the network.
    asked = Request("POST", "https://api.openai.com/v1/embeddings", {"model": "small", "input": "Private."})
    assert channel.begin(replace(asked, headers={"authorization": "Bearer own"})).response is None
    assert channel.begin(replace(asked, headers={"authorization": DUMMY_KEY})).response.status == 400
    assert "api.openai.com/v1/embeddings" in channel.fault.message


@pytest.mark.parametrize(
    ("wire", "usage"),
    [
        (
            chat,
            {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 20}},
        ),
        (anthropic, {"input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20}),
    ],
)
def test_a_projects_own_price_has_rates_for_the_cache(wire, usage):
    response = wire.write_reply(Reply("Hello."), {})
    response.body["usage"] = usage | {"completion_tokens": 1, "output_tokens": 1}
    reply = wire.read_reply(response)
    assert own_cost(Price(10, 50), reply) == pytest.approx(1050e-6)
    assert own_cost(Price(10, 50, cache_read=1, cache_write=20), reply) == pytest.approx(620e-6)


@pytest.mark.parametrize(("status", "outcome"), [("incomplete", "exit"), ("completed", "timeout")])
def test_a_hosted_shell_that_did_not_finish_has_failed(status, outcome):
    call = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}
    ended = {"type": "shell_call_output", "call_id": "c", "status": status}
    body = {"output": [call, ended | {"output": [{"outcome": {"type": outcome}}]}]}
    assert responses.read_reply(Response(body=body)).hosted_results[0].is_error


def test_anthropics_tool_runner_may_leave_its_history_in_a_thread(project):
    project.write(
        "suites/app.py",
        """
        import anthropic

        def pay(order: int) -> str:
            return str(10 // order)

        def agent(messages):
            options = dict(model="m", max_tokens=9, messages=messages, tools=[anthropic.beta_tool(pay)])
            return anthropic.Anthropic().beta.messages.tool_runner(**options).until_done().content[0].text
    """,
    )
    pay = {"call": "pay", "args": {"order": "{{ n }}"}}
    case = {
        "name": "o{{ n }}",
        "each": [{"n": 0}, {"n": 1}],
        "user": "Hi.",
        "fake": [pay, pay, {"say": "ok"}],
    }
    suite = {"agent": {"python": "app.py:agent"}, "cases": [case | {"expect": {"calls": ["pay", "pay"]}}]}
    project.write("suites/a.yaml", json.dumps(suite))
    assert project.run().verdicts == {"o0": "failed", "o1": "passed"}


def test_the_kernels_live_requests_go_through_a_proxy_that_dotenv_names(project, monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    project.write(
        "suites/s.yaml", "{agent: {name: A}, cases: [{name: a, user: Hi., expect: {reply: Hello.}}]}"
    )
    with ModelServer(lambda body: "Directly.") as model, ModelServer(lambda body: "Hello.") as proxy:
        project.use(model)
        project.write(".env", f"HTTP_PROXY={proxy.origin}")
        ran = project.run("--live", "--model", "openai:m")
    assert (ran.code, model.requests) == (0, []), ran
    assert [seen.path for seen in proxy.requests] == [f"{model.url}/chat/completions"]
