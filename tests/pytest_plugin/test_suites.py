"""`pytest suites/`, as a user runs it."""

from itertools import cycle

from support.loopback import ModelServer, Status

TOOLS = """
    import time, warnings
    from concurrent.futures import ThreadPoolExecutor
    from threading import Event
    from urllib.request import urlopen

    from agentbench import kernel_function

    warnings.warn("on import")

    class Tools:
        @kernel_function
        def add(self, a: int, b: int) -> int:
            print("adding")
            warnings.warn("in a case")
            return a + b

        @kernel_function
        def fetch(self) -> str:
            try:
                return urlopen("URL").read().decode()
            except OSError:
                return "swallowed"

        @kernel_function
        def hang(self) -> str:
            return ThreadPoolExecutor().submit(Event().wait).result()

        @kernel_function
        def chatter(self) -> str:
            while True:
                print("still here")
                time.sleep(0.01)
"""


def case(name, expect="hi", more=""):
    return f"  - {{name: '{name}', user: hello, fake: [say: hi], expect: {{reply: {expect}}}, {more}}}\n"


def suite(*cases, top=""):
    return f"{top}\nagent: {{instructions: Be brief.}}\ncases:\n{''.join(cases)}"


def test_verdicts_and_messages_are_the_command_lines(project, run_pytest):
    with ModelServer() as server:
        project.write("suites/tools.py", TOOLS.replace("URL", server.url))
        project.write(
            "suites/sums.yaml",
            """
            agent: {plugins: {tools: "tools.py:Tools"}}
            cases:
              - name: right
                user: Add.
                fake: &adds [{call: add, args: {a: 1, b: 2}}, say: "{{ result }}"]
                expect: {reply: "3"}
              - name: wrong
                user: Add.
                fake: *adds
                expect: {calls: [add: {a: 1, b: 3}]}
              - {name: left over, user: Hi., fake: [say: a, say: b], expect: {calls: []}}
              - {name: refused, user: Hi., fake: [call: fetch, say: a], expect: {reply: a}}
              - {name: later, skip: not yet, user: Hi., expect: {calls: []}}
              - {name: unrecorded, agent: {model: "openai:m"}, user: Hi., expect: {calls: []}}
            """,
        )
        ran, tested = project.run(), run_pytest("suites", "-rsfP")
    assert server.connections == 0
    assert tested.code == 1
    assert tested.outcomes == {
        "right": "passed",
        "wrong": "failure",
        "left over": "failure",
        "refused": "failure",
        "later": "skipped",
        "unrecorded[openai:m]": "failure",
    }
    for name in ("wrong", "left over", "refused", "unrecorded[openai:m]"):
        assert len(tested.texts[name]) > 100
        assert tested.texts[name].strip() in ran.out
    assert "suites/sums.yaml:13: not yet" in tested.texts["later"]
    assert "FAILED suites/sums.yaml::wrong - add was called with other" in tested.out
    assert "Captured stdout call" in tested.out
    assert "Traceback" not in tested.out


def test_choosing_cases(project, run_pytest):
    odd = "a::b [c]"
    project.write(
        "suites/s.yaml", suite(case("one"), case("two [2]", "no"), case("[3] three", "no"), case(odd))
    )
    assert run_pytest("-x").outcomes == {"one": "passed", "two [2]": "failure"}
    assert run_pytest("--lf").outcomes == {"two [2]": "failure"}
    assert run_pytest("-k", "thr or one").outcomes == {"one": "passed", "[3] three[fake]": "failure"}
    tested = run_pytest("suites/s.yaml::a:\\:b [c]", "suites/s.yaml::one")
    assert (tested.code, len(tested.outcomes)) == (0, 2), tested


def test_tags_are_marks_and_nothing_more(project, run_pytest):
    tags = ["smoke", "skip", "xfail", "skipif", "usefixtures", "filterwarnings", "parametrise", "asyncio"]
    tags += ["needs db", "_private", "p:1", "2027", "é", "not", "", "agentbench", "slow-ish"]
    cases = [case(f"case {n}", "no", f"tags: ['{tag}']") for n, tag in enumerate(tags)]
    project.write("suites/s.yaml", suite(*cases))
    assert list(run_pytest().outcomes.values()) == ["failure"] * len(tags)
    chosen = run_pytest("-m", "smoke or tag_skip or needs_db or slow-ish or p_1")
    assert list(chosen.outcomes) == ["case 0", "case 1", "case 8", "case 10", "case 16"], chosen


def test_invalid_suites_are_collection_errors(project, run_pytest):
    project.write("suites/a.yaml", suite(case("one"), top="name: same"))
    project.write("suites/b.yaml", suite(case("two"), top="name: same"))
    project.write("suites/c.yaml", suite(case("three", more="expcet: 1")))
    project.write("suites/d.yaml", suite(case("four"), top="model: opnai:m"))
    tested = run_pytest()
    assert tested.code == 2
    assert list(tested.outcomes.values()) == ["error"] * 3
    assert "suites/b.yaml:1:1: error: duplicate suite name `same`" in tested.out
    assert "error: unknown key `expcet`" in tested.out
    assert "Did you mean `openai`?" in tested.out
    assert "Traceback" not in tested.out and "agentbench/pytest_plugin" not in tested.out
    project.write("agentbench.toml", "suits = []")
    tested = run_pytest()
    assert tested.code == 2 and "Did you mean `suites`?" in tested.out
    assert "agentbench/pytest_plugin" not in tested.out


def test_only_the_suites_setting_is_collected(project, run_pytest):
    project.write("agentbench.toml", 'suites = ["evals"]')
    project.write("evals/deep/s.yml", suite(case("one")))
    project.write("evals/api.yaml", "openapi: 3.1.0")
    for name in ("evals/_part.yaml", "evals/_parts/x.yaml", "suites/x.yaml", "evals2/x.yaml", "compose.yaml"):
        project.write(name, "not: [a suite")
    tested = run_pytest()
    assert (tested.code, tested.outcomes) == (0, {"one": "passed"}), tested


def test_a_run_without_suites_loads_nothing_heavy(project, run_pytest):
    project.write("data/config.yaml", "a: 1")
    project.write(
        "test_plain.py",
        """
        import socket, sys

        def test_plain():
            assert not {"pydantic", "yaml", "jinja2", "agentbench.runner"} & sys.modules.keys()
            assert not hasattr(socket.getaddrinfo, "__wrapped__")
        """,
    )
    tested = run_pytest()
    assert (tested.code, tested.outcomes) == (0, {"test_plain": "passed"}), tested


def test_pytests_process_does_not_load_what_only_runs_cases(project, run_pytest):
    project.write(
        "suites/a.yaml", "agent: {}\ncases: [{name: one, user: Hi, fake: [say: a], expect: {reply: a}}]"
    )
    project.write(
        "test_last.py",
        """
        import sys

        def test_last():
            assert not {"agentbench.checks", "agentbench.agents", "agentbench.kernel"} & sys.modules.keys()
        """,
    )
    tested = run_pytest()
    assert (tested.code, tested.outcomes) == (0, {"one": "passed", "test_last": "passed"}), tested


def test_other_tests_are_left_alone_even_after_a_hang(project, run_pytest):
    project.write(".env", "FROM_DOTENV=1")
    project.write("suites/tools.py", "import helpers\nassert helpers.WHOSE == 'suite'\nif True:" + TOOLS)
    project.write("suites/helpers.py", "WHOSE = 'suite'")
    project.write("tests/helpers.py", "WHOSE = 'tests'")
    project.write("tests/tools.py", "WHOSE = 'tests'")
    project.write("tests/conftest.py", "import helpers")
    project.write(
        "suites/s.yaml",
        """
        agent: {plugins: {tools: "tools.py:Tools"}}
        now: 2001-01-01T00:00
        cases:
          - {name: hangs, user: Hi., fake: [call: hang, say: a], expect: {reply: a}}
          - {name: chatters, user: Hi., fake: [call: chatter, say: a], expect: {reply: a}}
        """,
    )
    project.write(
        "tests/test_other.py",
        """
        import datetime, gc, os, socket, sys, time
        import helpers, tools

        def test_other(capsys):
            assert helpers.WHOSE == tools.WHOSE == "tests" and sys.modules["tools"] is tools
            assert gc.isenabled() and "@pytest_ar" not in vars(sys.modules["agentbench.runner.harness"])
            assert not any(entry.endswith("suites") for entry in sys.path)
            assert datetime.date.today().year > 2020 and time.time() > 1.6e9
            assert not {"OPENAI_API_KEY", "FROM_DOTENV", "LANGSMITH_TRACING"} & os.environ.keys()
            with socket.create_server(("127.0.0.1", 0)) as server:
                socket.create_connection(server.getsockname()).close()
            time.sleep(0.05)
            print("mine")
            assert capsys.readouterr().out == "mine\\n"
        """,
    )
    tested = run_pytest("suites", "tests", "--agentbench-timeout", "0.3")
    assert tested.outcomes == {"hangs": "failure", "chatters": "failure", "test_other": "passed"}, tested
    assert "timed out" in tested.texts["hangs"] and "in hang" in tested.texts["hangs"]
    assert tested.code == 1 and "2 failed, 1 passed" in tested.out


def test_xdist_and_repeats_never_overlap_cases_that_share(project, run_pytest):
    project.write(
        "suites/app.py",
        """
        import time
        busy = []

        def alone():
            assert not busy
            busy.append(1)
            time.sleep(0.06)
            yield
            busy.pop()
        """,
    )
    cases = case("one"), case("two"), case("three", "no")
    project.write("suites/s.yaml", suite(*cases, top="fixture: app.py:alone"))
    tested = run_pytest("-p", "xdist", "-n", "2", "--agentbench-repeat", "3")
    assert tested.outcomes == {"one": "passed", "two": "passed", "three": "failure"}, tested
    assert "0 of 3 trials passed" in tested.texts["three"]
    assert "reply does not match" in tested.out


def test_recording_then_replaying_with_a_pass_rate(project, run_pytest):
    project.write("suites/s.yaml", suite(case("half", more="min_pass_rate: 0.5"), case("all")))
    options = "--agentbench-model", "fake", "--agentbench-model", "openai:m", "--agentbench-repeat", "2"
    verdicts = {"half": "passed", "half[openai:m]": "passed", "all": "passed", "all[openai:m]": "failure"}
    answers = cycle(["hi", "no"])
    with ModelServer(lambda body: next(answers)) as server:
        project.use(server)
        tested = run_pytest(*options, "--agentbench-record")
        assert tested.outcomes == verdicts and "Recording s › half. There is no earlier" in tested.out
        assert len(server.requests) == len(project.cassettes()) == 4
        recorded, tested = project.cassettes(), run_pytest(*options, "--agentbench-record")
        assert tested.outcomes == verdicts and len(server.requests) == 4
        assert "Flaky: s › half passed 1 of 2 trials on openai:m." in tested.out
        assert project.run("--model", "openai:m", "--repeat", 2, "-k", "half").code == 0

        server.faults.append(Status(401))
        tested = run_pytest("--agentbench-model", "openai:m", "--agentbench-live")
        assert tested.outcomes == {"half[openai:m]": "failure"}, "a key that is turned down stops the run"
        assert project.cassettes() == recorded


def test_bad_usage(project, run_pytest):
    project.write("suites/s.yaml", suite(case("one"), case("two")))
    tested = run_pytest("--agentbench-live", "--agentbench-record")
    assert tested.code == 4 and "choose one of" in tested.out
    assert "not a whole number above 0" in run_pytest("--agentbench-repeat", "0").out
    tested = run_pytest("--agentbench-model", "openai:m", "--agentbench-record")
    assert tested.code == 1 and len(tested.outcomes) == 1
    assert "needs a key in OPENAI_API_KEY" in tested.out
