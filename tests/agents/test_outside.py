"""`python:` and `factory:` for functions and for our own kernel's objects."""

import re

import pytest
from support.loopback import ModelServer
from support.project import Project

APP = """
import asyncio, json, queue, threading, time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.request import Request, urlopen

SCHEMA = {"properties": {"n": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in ("echo", "boom")]
pool, jobs, store = ThreadPoolExecutor(4), queue.Queue(), {}

def echo(n): return n
def boom(): raise ValueError("no luck")

def complete(messages):
    body = json.dumps({"model": "mine", "messages": messages, "tools": TOOLS}).encode()
    with urlopen(Request("http://model.example/v1/chat/completions", body)) as response:
        return json.load(response)["choices"][0]["message"]

def run(call): return json.dumps(globals()[call["name"]](**json.loads(call["arguments"])))

def agent(messages, complete=complete, run=run):
    messages.insert(0, {"role": "system", "content": "Be brief."})
    while calls := (reply := complete(messages)).get("tool_calls"):
        messages.append(reply)
        messages += [{"role": "tool", "tool_call_id": c["id"], "content": run(c["function"])} for c in calls]
    return reply["content"]

def catching(messages):
    def safely(call):
        try: return run(call)
        except Exception as error: return f"Error: {error}"
    return agent(messages, run=safely)

def pooled(messages):
    def in_pool(function): return lambda value: pool.submit(function, value).result()
    return agent(messages, in_pool(complete), in_pool(run))

async def on_our_loop(messages): return await asyncio.to_thread(agent, messages)
def on_its_own_loop(messages): return asyncio.run(on_our_loop(messages))
def forgetful(messages): return complete(messages)["content"] or "Done."
def not_text(messages): return messages
def modelless(messages): return "Hello."
def parrot(messages): return json.dumps([message["content"] for message in messages])

def swallowing(messages):
    with suppress(OSError): return agent(messages)
    return "Sorry."

def serve():
    while done := jobs.get():
        with suppress(OSError): urlopen("http://tracker.example/")
        done.set()
threading.Thread(target=serve, daemon=True).start()

def tracked(messages):
    jobs.put(done := threading.Event())
    done.wait()
    return "Hello."

def counting():
    turns = []
    return lambda messages: turns.append(1) or str(len(turns))

async def build_later(): return counting()
def build_nothing(): return None

class Exclusive:
    busy = False
    def __call__(self, messages):
        was, self.busy = self.busy, True
        time.sleep(0.05)
        self.busy = False
        return str(was)
exclusive = Exclusive()

def fresh_store():
    store["n"] = 0
    yield store

def storing(messages):
    store["n"] += 1
    return "Stored."
"""

OURS = """
from agentbench import Agent, GroupChat, Kernel, kernel_function

class Desk:
    @kernel_function
    def code(self) -> str: return "42"
    @kernel_function
    def boom(self) -> str: raise ValueError("no luck")

kernel = Kernel("openai:mine")
kernel.add_plugin(Desk())
clerk, boss = Agent(kernel, "Clerk"), Agent(kernel, "Boss")
group = GroupChat(
    [clerk, boss],
    selection=lambda agents, history: clerk if history[-1]["role"] == "user" else boss,
    termination=lambda agent, history: agent is boss,
)

def only_this_case(transcript):
    assert str(transcript.turns[-1].request).count("Case ") == len(transcript.turns)
"""

# Each case's tag is its right verdict.
SUITE = """
agent: {python: "app.py:agent"}
cases:
  - name: results are read from the wire
    tags: [passed]
    user: Go.
    fake: [{call: echo, args: {n: 42}}, {call: echo, args: {n: "42"}}, {say: "{{ result }}!"}]
    expect:
      calls: [{call: echo, result: 42}, {call: echo, result: {$not: 42}}]
      reply: 42!
      speakers: [Assistant]
  - name: a tool's exception ends the run
    tags: [failed]
    user: Go.
    fake: [{call: boom}, {say: Done.}]
    expect: {reply: Done.}
  - name: an allowed exception is still a crash
    tags: [error]
    tool_errors: allow
    user: Go.
    fake: [{call: boom}, {say: Done.}]
    expect: {calls: [boom]}
  - name: a caught exception is no ground
    tags: [failed]
    agent: {python: "app.py:catching"}
    user: Go.
    fake: [{call: boom}, {call: echo, args: {n: 1}}, {say: Done.}]
    expect: {calls: {requires: [{call: echo, after: boom}]}}
  - name: a stub's exception is known as one
    tags: [passed]
    agent: {python: "app.py:catching"}
    stubs: {"app:echo": [{returns: 1}, {raises: down}]}
    user: Go.
    fake: [{calls: [{call: echo, args: {n: 1}}, {call: echo, args: {n: 2}}]}, {say: Done.}]
    expect: {calls: [{call: echo, args: {n: 1}, result: 1}, {call: echo, args: {n: 2}, error: down}]}
  - name: a call that never ran is no ground
    tags: [error]
    agent: {python: "app.py:forgetful"}
    turns: [{user: Go., fake: [{call: boom}]}, {user: On., fake: [{call: echo, args: {n: 1}}]}]
    expect: {calls: {requires: [{call: echo, after: boom}]}}
  - name: a tool that was not offered
    tags: [error]
    user: Go.
    fake: [{say: Done.}]
    expect: {calls: {never: [refund]}}
  - name: a known tool
    tags: [passed]
    agent: {known_tools: [shop.refund]}
    user: Go.
    fake: [{say: Done.}]
    expect: {calls: {never: [refund, shop.refund]}}
  - name: a known tool that is offered has its arguments
    tags: [passed]
    agent: {known_tools: [echo]}
    user: Go.
    fake: [{call: echo, args: {n: "50"}}, {say: Done.}]
    expect: {calls: {never: [echo: {n: {$gt: 100}}]}}
  - name: the messages
    tags: [passed]
    agent: {python: "app.py:parrot"}
    history: [{role: user, content: A}]
    turns: [{user: B}, {user: C}]
    expect: {reply: {$json: [A, B, '["A", "B"]', C]}}
  - name: a reply that is not text
    tags: [error]
    agent: {python: "app.py:not_text"}
    user: Go.
    expect: {reply: {$contains: Go}}
  - name: steps that nobody asked for
    tags: [error]
    agent: {python: "app.py:modelless"}
    user: Go.
    fake: [{say: Hello.}]
    expect: {reply: Hello.}
  - name: "{{ f }} {{ n }} is built anew"
    tags: [passed]
    each: [{f: counting, n: 1}, {f: counting, n: 2}, {f: build_later, n: 3}]
    agent: {factory: "app.py:{{ f }}"}
    turns: [{user: A, expect: {reply: "1"}}, {user: B, expect: {reply: "2"}}]
  - name: a factory that builds nothing
    tags: [error]
    agent: {factory: "app.py:build_nothing"}
    user: Go.
    expect: {calls: []}
  - name: an object serves case {{ n }} alone
    tags: [passed]
    each: [{n: 1}, {n: 2}, {n: 3}]
    agent: {python: "app.py:exclusive"}
    user: Go.
    expect: {reply: "False"}
  - name: state from {{ n }}
    tags: ["{{ verdict }}"]
    each: [{n: 4, verdict: passed}, {n: 5, verdict: failed}]
    agent: {python: "app.py:storing"}
    fixture: app.py:fresh_store
    given: {n: "{{ n }}"}
    user: Go.
    expect: {state: {n: 5}}
  - name: our agent in case {{ n }}
    tags: [passed]
    each: [{n: 1}, {n: 2}]
    agent: {python: "ours.py:clerk"}
    turns:
      - {user: Case one., fake: [{call: code}, {say: A.}]}
      - {user: Case two., fake: [{say: B.}]}
    expect:
      calls: [{call: Desk.code, result: {$type: string}, agent: Clerk}]
      python: ours.py:only_this_case
  - name: our agent's tool raises
    tags: [failed]
    agent: {python: "ours.py:clerk"}
    user: Go.
    fake: [{call: boom}, {say: Done.}]
    expect: {reply: Done.}
  - name: our group in case {{ n }}
    tags: [passed]
    each: [{n: 1}, {n: 2}]
    agent: {python: "ours.py:group"}
    user: Case one.
    fake: [{say: A.}, {call: code}, {say: B.}]
    expect: {speakers: [Clerk, Boss], calls: [{call: code, agent: Boss}], python: "ours.py:only_this_case"}
"""


@pytest.fixture
def app(project):
    project.write("suites/app.py", APP)
    return project


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("outside"))
    for name, text in {"app.py": APP, "ours.py": OURS, "outside.yaml": SUITE}.items():
        project.write(f"suites/{name}", text)
    return project.run("-j", 8)


def test_each_case_gets_its_right_verdict(ran):
    assert ran.code == 1, ran
    assert ran.verdicts == {result["case"]: result["tags"][0] for result in ran.results}, ran


def test_failures_explain_themselves(ran):
    [check] = ran["a tool's exception ends the run"]["checks"]
    assert "ValueError: no luck" in check["message"] and "in boom" in check["message"]
    assert "its reply is a value of type list, not text" in ran["a reply that is not text"]["error"]
    assert "ValueError: no luck" in ran["a caught exception is no ground"]["checks"][-1]["message"]
    assert "`agent.known_tools`" in ran["a tool that was not offered"]["error_info"]["hint"]
    assert "LangGraph" in ran["a factory that builds nothing"]["error_info"]["detail"]


@pytest.mark.parametrize("agents", [["pooled"], ["on_our_loop", "on_its_own_loop"]])
def test_each_of_many_cases_at_once_has_exactly_its_own_calls(app, agents):
    rows = [{"n": n, "agent": agents[n % len(agents)]} for n in range(200)]
    suite = """
        agent: {python: "app.py:agent"}
        cases:
          - name: "{{ n }}"
            each: ROWS
            agent: {python: "app.py:{{ agent }}"}
            user: Go.
            stubs: {"app:boom": {returns: "{{ n }}"}}
            fake: [{call: echo, args: {n: "{{ n }}"}}, {call: boom}, {say: "{{ result }}."}]
            expect: {reply: "{{ n }}."}
    """
    app.write(
        "suites/many.yaml", suite.replace("ROWS", str(rows)).replace('"{{ n }}"\n', "case {{ n }}\n", 1)
    )
    app.edit("suites/app.py", "def echo(n): return n", "def echo(n): return time.sleep(0.03) or n")
    ran = app.run("-j", 32)
    assert ran.code == 0, ran
    calls = {r["case"]: [(c["name"], c["result"]) for c in r["turns"][0]["calls"]] for r in ran.results}
    assert calls == {f"case {n}": [("echo", n), ("boom", n)] for n in range(200)}


def one_case(project, agent, check="{reply: {$len: {$gt: 0}}}"):
    suite = f"agent: {{python: 'app.py:{agent}'}}\ncases: [{{name: {agent}, user: Hi., expect: {check}}}]"
    project.write(f"suites/{agent}.yaml", suite)


def test_a_real_model_that_was_not_asked_or_not_replayed_is_an_error(app):
    one_case(app, "swallowing")
    one_case(app, "modelless")
    with ModelServer() as server:
        app.use(server)
        ran = app.record("--model", "openai:m")
    assert ran.verdicts == {"swallowing": "passed", "modelless": "error"}, ran
    assert "no model request" in ran["modelless"]["error"]
    assert [seen.body["model"] for seen in server.requests] == ["m"]
    app.edit("suites/app.py", "Be brief.", "Be long.")
    assert app.run("--model", "openai:m")["swallowing"]["error_info"]["kind"] == "cassette"


STREAMS = """
def plain(messages): yield from ["Hel", None, "lo."]
async def later(messages):
    for piece in plain(messages): yield piece
async def handed_on(messages): return later(messages)
def of_events(messages): yield {"text": "Hello."}
def breaking(messages):
    yield "Hello."
    raise ValueError("no luck")
"""


def test_a_generators_pieces_are_joined_into_the_reply(project):
    project.write("suites/app.py", STREAMS)
    verdicts = dict.fromkeys(["plain", "later", "handed_on"], "passed")
    verdicts |= dict.fromkeys(["of_events", "breaking"], "error")
    for agent in verdicts:
        one_case(project, agent, "{reply: Hello.}")
    assert (ran := project.run()).verdicts == verdicts, ran


def test_a_function_that_takes_something_else_is_invalid(project):
    project.write("suites/app.py", "def ask(question: str): ...\ndef chat(message, history): ...")
    one_case(project, "ask")
    one_case(project, "chat")
    ran = project.run()
    assert (ran.code, ran.out.count('your_function(messages[-1]["content"])')) == (2, 2), ran
    assert "`app.py:ask` takes text" in ran.out


def test_a_request_during_the_import_is_explained_though_the_client_hides_it(project):
    with ModelServer() as server:
        app = f"""
from urllib.request import urlopen
try: urlopen("{server.url}/embeddings", b"{{}}")
except OSError: raise RuntimeError("Connection error.")
"""
        project.write("suites/app.py", app)
        one_case(project, "agent")
        ran = project.run()
    assert (ran.code, server.requests) == (2, []), ran
    assert "the offline guard refused a request" in ran.out and "under `factory:`" in ran.out


def test_a_function_that_takes_messages_may_annotate_them_wrongly(project):
    project.write("suites/app.py", "def echo(messages: str): return messages[-1]['role']")
    one_case(project, "echo", "{reply: user, usage: {model_calls: 0}}")
    assert (ran := project.run("--model", "openai:m")).verdicts == {"echo": "passed"}, ran


def test_a_case_may_expect_that_no_model_is_asked(app):
    one_case(app, "modelless", "{usage: {model_calls: 0}}")
    assert app.run("--model", "openai:m").verdicts == {"modelless": "passed"}


def test_a_refusal_in_a_worker_of_no_case_is_not_lost(app):
    one_case(app, "tracked")
    ran = app.run()
    assert ran.verdicts == {"tracked": "error"}
    assert "tracker.example" in ran["tracked"]["error"]


def test_what_cannot_be_driven_is_invalid(app):
    app.write("suites/absent.py", "raise ModuleNotFoundError(\"No module named 'pydantic_ai'\")")
    agents = [
        "python: app.py:store",
        "python: app.py:counting",
        "factory: app.py:agent",
        "python: absent.py:a",
        "python: other.py:foreign",
    ]
    app.write("suites/other.py", "from unittest.mock import MagicMock\nforeign = MagicMock()")
    for number, agent in enumerate(agents):
        app.write(
            f"suites/{number}.yaml",
            f"agent:\n  {agent}\ncases: [{{name: a, user: a, expect: {{calls: []}}}}]",
        )
    ran = app.run()
    assert ran.code == 2
    for words in (
        "`app.py:store` is of type dict, which cannot be driven",
        "`other.py:foreign` is of type MagicMock, which cannot be driven",
        "def respond(messages):",
        "Semantic Kernel's agents",
        "name it under `factory:`",
        "name it under `python:`",
        'pip install ".[pydantic-ai]"',
    ):
        assert words in ran.out
    assert "Traceback" not in ran.out


def test_a_hook_without_a_target_is_named_in_a_note(app):
    app.write("site/bots-1.dist-info/METADATA", "Name: bots\nVersion: 1\n")
    app.write("site/bots-1.dist-info/entry_points.txt", "[agentbench.adapters]\nbots = bots:ADAPTER\n")
    app.write(
        "site/bots.py",
        """
        from agentbench.agents.outside import Adapter

        class Bot:
            def chat(self, text): return "Hello."

        def hook(original, *args): return original(*args)
        hooks = dict.fromkeys(["bots:Bot.chat", "bots:Bot.renamed", "json.moved:call"], hook)
        ADAPTER = Adapter("a Bot", lambda agent: isinstance(agent, Bot), lambda bot, _: bot.chat, hooks=hooks)
        """,
    )
    app.write("suites/agents.py", "")  # the project's own module, with a framework's name
    app.write("suites/app.py", "import agents, bots\nbot = bots.Bot()")
    one_case(app, "bot", "{reply: Hello.}")
    ran = app.run(PYTHONPATH=str(app.root / "site"))
    assert ran.verdicts == {"bot": "passed"}, ran
    assert re.findall("has no `(.*?)`", ran.out) == ["bots:Bot.renamed", "json.moved:call"]


def test_a_request_from_a_tools_own_thread_is_booked_to_its_call(app):
    app.write(
        "suites/desk.py",
        """
        from agentbench import Agent, Kernel, kernel_function
        from app import complete, pool

        class Desk:
            @kernel_function
            def look_up(self) -> str: return pool.submit(complete, []).result()["content"]

        kernel = Kernel("openai:mine")
        kernel.add_plugin(Desk())
        clerk = Agent(kernel, "Clerk")

        def booked(transcript):
            [call], messages = transcript.calls, transcript.turns[0].messages
            said = [(m.text, m.agent, m.parent) for m in messages]
            assert said == [("In.", "Clerk", call.id), ("Out.", "Clerk", None)]
        """,
    )
    app.write(
        "suites/desk.yaml",
        """
        cases:
          - &case
            name: the suite's agent
            agent: {name: Clerk, plugins: {Desk: "desk.py:Desk"}}
            user: Go.
            fake: [{call: look_up}, {say: In.}, {say: Out.}]
            expect: {calls: [{call: Desk.look_up, result: In.}], python: "desk.py:booked"}
          - {<<: *case, name: the application's agent, agent: {python: "desk.py:clerk"}}
        """,
    )
    ran = app.run()
    assert list(ran.verdicts.values()) == ["passed", "passed"], ran


def test_a_package_adds_an_adapter_and_no_framework_is_imported(app):
    app.write("site/bots-1.dist-info/METADATA", "Name: bots\nVersion: 1\n")
    points = "[agentbench.adapters]\nbots = bots:ADAPTER\nunused = would_fail:ADAPTER\n"
    app.write("site/bots-1.dist-info/entry_points.txt", points)
    app.write(
        "site/bots.py",
        """
        import sys
        from agentbench.agents.outside import Adapter

        class Bot: pass
        FRAMEWORKS = {"agents", "langgraph", "pydantic_ai", "semantic_kernel"}
        def loaded(text): return str(sys.modules.keys() & FRAMEWORKS)
        ADAPTER = Adapter("a Bot", lambda agent: isinstance(agent, Bot), lambda bot, history: loaded)
        """,
    )
    app.write("suites/app.py", "import bots\nbot = bots.Bot()")
    one_case(app, "bot", "{reply: set()}")
    ran = app.run(PYTHONPATH=str(app.root / "site"))
    assert ran.verdicts == {"bot": "passed"}, ran
