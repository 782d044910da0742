"""The `agentbench` fixture: used right here, or in a pytest of its own where a test has to fail."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from urllib.request import urlopen

import anthropic
import openai
import pytest
from support.loopback import ModelServer

from agentbench.wire import Reply

Failed = pytest.fail.Exception
CALL = {"call": "temperature", "args": {"city": "Oslo"}}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in ("temperature", "buy")]


@pytest.fixture(scope="module")
def server():
    with ModelServer() as server:
        yield server
    assert server.requests == []


@pytest.fixture(scope="module")
def ask(server):
    """An agent whose client is older than any test."""

    def ask(text):
        messages = [{"role": "user", "content": text}]
        while True:
            said = (
                client.chat.completions.create(model="m", messages=messages, tools=TOOLS).choices[0].message
            )
            if not said.tool_calls:
                return said.content
            messages.append(said.model_dump(exclude_none=True))
            messages += [{"role": "tool", "tool_call_id": c.id, "content": "4"} for c in said.tool_calls]

    with openai.OpenAI(api_key="unused", base_url=server.url, max_retries=0) as client:
        yield ask


def test_blocks_are_turns(agentbench, ask):
    with agentbench.fake(CALL, "{{ result }} degrees, to answer {{ user }}"):
        assert ask("Oslo?") == "4 degrees, to answer Oslo?"
    with agentbench.fake({"call": "buy"}, "Done."), ThreadPoolExecutor() as pool:
        pool.submit(ask, "Yes.").result()
    agentbench.expect(calls=[{"temperature": {"city": "Oslo"}}, "buy"], reply="Done.")
    agentbench.expect(turn=1, calls={"never": ["buy"]}, usage={"model_calls": 2})
    agentbench.expect(turn=-1, calls={"requires": [{"call": "buy", "after": "temperature", "user": "Yes."}]})
    assert agentbench.transcript.calls[0].result == 4
    with pytest.raises(Failed, match='city   expected "Rome", got "Oslo"'):
        agentbench.expect(turn=1, calls=[{"temperature": {"city": "Rome"}}])
    with pytest.raises(Failed, match="The reply does not match"):
        agentbench.expect(turn=1, reply="Done.")


@pytest.mark.agentbench(known_tools=["refund"])
@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ({"calls": {"never": ["refund", "byu"]}}, "no tool `byu`\n  Did you mean `buy`?"),
        ({"calls": {"never": [{"buy": {"cty": "Oslo"}}]}}, "Did you mean `city`?"),
        ({"calls": {"includes": []}}, "checks nothing"),
        ({"rply": "x"}, "Did you mean `reply`?"),
        ({"reply": None}, "`reply`"),
        ({"reply": object()}, "only JSON values"),
        ({"reply": {"$not": re.compile("H.")}}, "compiled pattern"),
        ({"reply": {"$not": {"$regex": re.compile("hi", re.I)}}}, "compiled pattern"),
        ({"state": {"a": 1}}, "cannot be checked in a Python test"),
        ({"usage": {"cost": {"$lt": 1}}}, "ERROR"),
        ({"turn": 0, "calls": []}, "no turn 0"),
        ({"turn": 2, "calls": []}, "no turn 2"),
        ({}, "checks nothing"),
    ],
)
def test_a_check_that_cannot_be_judged_fails(agentbench, ask, checks, message):
    with agentbench.fake("Hi."):
        ask("Hello.")
    with pytest.raises(Failed) as failed:
        agentbench.expect(**checks)
    assert message in str(failed.value)


def test_misuse(agentbench, ask):
    with pytest.raises(Failed, match="no conversation yet"):
        agentbench.expect(calls=[])
    with pytest.raises(Failed, match="Did you mean `say`"):
        agentbench.fake({"sya": "Hi."})
    with agentbench.fake("Sure?", {"call": "buy"}, "Done."):
        with pytest.raises(Failed, match="has not ended"):
            agentbench.fake()
        ask("Yes.")
        ask("No!")
    with pytest.raises(Failed, match="several messages of the user"):
        agentbench.expect(calls={"requires": [{"call": "buy", "user": "Yes."}]})
    with pytest.raises(Failed, match="a test has one model"):
        agentbench.cassette()


def test_a_scripted_fault_reaches_the_code(agentbench, ask):
    with pytest.raises(openai.RateLimitError), agentbench.fake({"error": 429}):
        ask("Hello.")


def test_a_thread_from_before_the_block_is_answered_too(agentbench, ask):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with agentbench.fake("Hi."):
            pool.submit(ask, "Hello.").result()
    agentbench.expect(reply="Hi.")


@pytest.mark.agentbench(http=[{"url": {"$contains": "/weather"}, "json": {"celsius": 4}}])
def test_a_tools_request_is_answered(agentbench, server):
    with agentbench.fake(), urlopen(f"{server.origin}/weather") as response:
        assert json.load(response) == {"celsius": 4}


async def converse(agentbench, server):
    async with openai.AsyncOpenAI(base_url=server.url) as client:  # with the dummy key
        with agentbench.fake({"when": "Count", "say": "One."}, {"when": "Count", "say": "Two."}):
            asked = [client.responses.create(model="m", input="Count.") for _ in range(2)]
            assert {response.output_text for response in await asyncio.gather(*asked)} == {"One.", "Two."}
    async with anthropic.AsyncAnthropic(base_url=server.origin) as client:
        with agentbench.fake("Three."):
            await client.messages.create(
                model="m", max_tokens=9, messages=[{"role": "user", "content": "On."}]
            )
    agentbench.expect(reply="Three.")
    assert [turn.user for turn in agentbench.transcript.turns] == ["Count.", "On."]


def test_under_asyncio_run(agentbench, server):
    asyncio.run(converse(agentbench, server))


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_under_anyio(agentbench, server, anyio_backend):
    await converse(agentbench, server)


AGENT = """
    import json, os
    from urllib.request import Request, urlopen

    def post(path, **body):
        key = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "content-type": "application/json"}
        request = Request(os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode(), key)
        try:
            with urlopen(request) as got:
                return json.load(got)
        except OSError as error:
            getattr(error, "close", str)()
            return "swallowed"

    def ask(text):
        return post("/chat/completions", model="m", messages=[{"role": "user", "content": text}])

    def fail_a_tool():
        tools, user = [{"name": "buy", "input_schema": {}}], {"role": "user", "content": "Buy."}
        [use] = post("/messages", model="m", max_tokens=9, tools=tools, messages=[user])["content"]
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": "sold out", "is_error": True}
        rest = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
        post("/messages", model="m", max_tokens=9, tools=tools, messages=[user, *rest])
"""


def test_an_earlier_fixture_has_the_keys(project, run_pytest):
    project.write(".env", "SHOP=north")
    project.write(
        "tests/test_it.py",
        """
        import os, pytest

        @pytest.fixture
        def client(): return os.environ["OPENAI_API_KEY"], os.environ["SHOP"]

        def test_first(client, agentbench): assert client[1] == "north"
        def test_without(): assert not {"OPENAI_API_KEY", "SHOP"} & os.environ.keys()
        """,
    )
    assert (ran := run_pytest()).outcomes == {"test_first": "passed", "test_without": "passed"}, ran


def test_nothing_passes_by_accident(project, run_pytest):
    project.write("tests/agent.py", AGENT)
    project.write(
        "tests/test_it.py",
        """
        import contextlib, pytest
        from agent import ask, fail_a_tool, post

        def test_left_over(agentbench):
            with agentbench.fake("a", "b"):
                ask("Hi.")

        def test_no_step(agentbench):
            with agentbench.fake():
                ask("Hi.")

        def test_miss(agentbench):
            with agentbench.cassette():
                ask("Hi.")

        def test_refusal(agentbench):
            with agentbench.fake():
                post("/weather")

        def test_failure_caught(agentbench):
            with contextlib.suppress(BaseException), agentbench.fake("a"):
                pass

        def test_crash_caught(agentbench):
            with pytest.raises(ZeroDivisionError), agentbench.fake("a"):
                1 / 0

        def test_own_crash(agentbench):
            with agentbench.fake("a"):
                1 / 0

        def test_no_request(agentbench):
            with agentbench.cassette():
                pass

        def test_with_forgotten(agentbench):
            agentbench.fake("a", "b")
            ask("Hi.")

        def test_tool_error(agentbench):
            with agentbench.fake({"call": "buy"}, "Done."):
                fail_a_tool()
            agentbench.expect(calls=["buy"])

        def test_passes_tool_error_expected(agentbench):
            with agentbench.fake({"call": "buy"}, "Done."):
                fail_a_tool()
            agentbench.expect(calls=[{"call": "buy", "error": "sold out"}])
            agentbench.expect(reply="Done.")

        @pytest.fixture
        def scripted(agentbench):
            with agentbench.fake("a"):
                yield

        def test_passes_in_a_fixture(scripted, agentbench):
            ask("Hi.")
            agentbench.expect(reply="a")

        def test_left_over_in_a_fixture(scripted):
            pass

        @pytest.mark.agentbench(volatil="x")
        def test_bad_mark(agentbench):
            pass

        def test_passes_afterwards():
            assert ask("Hi.")["choices"]
        """,
    )
    with ModelServer() as server:
        project.use(server)
        tested = run_pytest()
    assert len(server.requests) == 1, "only the test without the fixture reaches the model"
    assert {name for name, outcome in tested.outcomes.items() if outcome == "passed"} == {
        name for name in tested.outcomes if "passes" in name
    }, tested
    for name, words in {
        "left_over": "1 of the fake model's 2 steps left over",
        "no_step": "no steps for this turn",
        "miss": "Record it: pytest tests/test_it.py::test_miss --agentbench-record",
        "refusal": "offline guard refused POST",
        "failure_caught": "left over",
        "crash_caught": "left over",
        "own_crash": "ZeroDivisionError",
        "no_request": "No request was seen",
        "with_forgotten": "left over",
        "tool_error": "buy failed, and no check expects that",
        "left_over_in_a_fixture": "left over",
        "bad_mark": "Did you mean `volatile`?",
    }.items():
        assert words in tested.texts[f"test_{name}"]
    assert "10 failed, 4 passed, 2 errors" in tested.out


@pytest.mark.skipif(not find_spec("pytest_asyncio"), reason="needs pytest-asyncio")
def test_under_pytest_asyncio(project, run_pytest):
    project.write("tests/agent.py", AGENT)
    project.write(
        "tests/test_it.py",
        """
        import asyncio
        from agent import ask

        async def test_with_forgotten(agentbench):
            agentbench.fake("a", "b")
            ask("Hi.")

        async def test_at_once(agentbench):
            with agentbench.fake("a", "a"):
                await asyncio.gather(asyncio.to_thread(ask, "Hi."), asyncio.to_thread(ask, "Hi."))
            agentbench.expect(reply="a")
        """,
    )
    options = "-p", "asyncio", "--asyncio-mode=auto", "-o", "asyncio_default_fixture_loop_scope=function"
    with ModelServer() as server:
        project.use(server)
        tested = run_pytest(*options)
    assert tested.outcomes == {"test_with_forgotten": "failure", "test_at_once": "passed"}, tested
    assert "left over" in tested.out and server.requests == []


def test_a_cassette_is_recorded_replayed_and_kept(project, run_pytest):
    project.write("suites/s.yaml", "cases: [{name: a, user: a, fake: [say: a], expect: {reply: a}}]")
    project.write("tests/agent.py", AGENT)
    project.write(
        "tests/test_it.py",
        """
        import os, time, pytest
        from agent import ask

        class TestIt:
            @pytest.mark.agentbench(volatile=r"\\d{9,}")
            def test_talk(self, agentbench, monkeypatch, tmp_path):
                monkeypatch.chdir(tmp_path)
                with agentbench.cassette():
                    ask(f"It is {time.time_ns()}.")
                with agentbench.cassette():
                    ask(os.environ.get("SECOND", "Bye."))
                if "CRASH" in os.environ:
                    raise RuntimeError
                agentbench.expect(reply="Hello.", usage={"model_calls": 2})
        """,
    )
    with ModelServer(lambda _: Reply("Hello.", [], 90, 10)) as server:
        project.use(server)

        def run(*words, **env):
            before, tested = len(server.requests), run_pytest("tests", *words, **env)
            return tested, (tested.code, len(server.requests) - before)

        tested, outcome = run("--agentbench-record")
        assert outcome == (0, 2) and "Recording TestIt::test_talk. There is no earlier" in tested.out
        [(path, content)] = project.cassettes().items()
        about = json.loads(content)["metadata"]
        assert (about["suite"], about["case"]) == ("tests/test_it.py", "TestIt::test_talk")
        assert project.env["OPENAI_API_KEY"].encode() not in content
        assert project.cli("prune", "--yes").code == 0 and path.exists()
        assert run("--agentbench-record")[1] == (0, 0)

        tested, outcome = run(SECOND="Other.")
        assert outcome == (1, 0) and "cassette is stale" in tested.out and "Other." in tested.out
        tested, outcome = run("--agentbench-record-all", CRASH="1")
        assert outcome == (1, 2) and "set aside in" in tested.out
        assert run("--agentbench-live", SECOND="Other.")[1] == (0, 2)
        assert project.cassettes() == {path: content}

        tested, outcome = run("--agentbench-record", SECOND="Other.")
        assert outcome == (0, 2) and "1 passed" in tested.out, "a stale test is recorded from its start"
        assert "Recording TestIt::test_talk. That will take about 200 tokens" in tested.out
        assert run(SECOND="Other.")[1] == (0, 0)
