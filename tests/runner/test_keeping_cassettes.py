"""No command loses a recording, or pays for one twice."""

import json
import os
import sys
from subprocess import PIPE, STDOUT, Popen
from threading import Barrier, Event

import pytest
from support.loopback import ModelServer
from support.project import COMMAND, environment

from agentbench.errors import UsageError
from agentbench.runner.jobs import Outcome, Recording
from agentbench.runner.recording.case_cassettes import store
from agentbench.runner.recording.pruning import unused_cassettes

RECORD = [*COMMAND, "record"]
PYTEST = [sys.executable, "-m", "pytest", "-p", "agentbench.pytest_plugin", "--agentbench-record"]


def greeter(instructions="Greet.", head=""):
    return f"""{head}
model: openai:m
agent: {{instructions: {instructions}}}
cases:
  - {{name: greets, user: Hi, expect: {{calls: []}}}}
"""


@pytest.fixture
def server(project):
    with ModelServer(lambda body: "Hello.") as server:
        project.use(server)
        project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # other plugins are slow to load
        yield server


def suites_of(project):
    return sorted(json.loads(text)["metadata"]["suite"] for text in project.cassettes().values())


def without_the_suites_path(project):
    """Make the cassettes like those of 0.1.0."""
    for path, text in project.cassettes().items():
        document = json.loads(text)
        document["metadata"].pop("file", None)
        path.write_text(json.dumps(document))


def test_prune_keeps_what_any_suite_may_still_use(project, server):
    kept = ["suites/a.yaml", "suites/_b.yaml", "suites/_drafts/c.yaml", "x/.d.yml", "x/e.yaml", "x/f.yaml"]
    for file in [*kept, "suites/gone.yaml"]:
        project.write(file, greeter())
    project.write("x/named.yaml", greeter(head="name: g"))
    assert project.cli("record", *kept, "suites/gone.yaml", "x/named.yaml", "--repeat", 2).code == 0
    without_the_suites_path(project)
    (project.root / "suites/gone.yaml").unlink()
    project.write("x/e.yaml", "agent: [")
    (project.root / "x/f.yaml").write_text(greeter(), "utf-16")
    project.edit("x/named.yaml", "cases:", "cases: [")
    project.edit("suites/a.yaml", "openai:m", "openai:another")
    assert project.cli("prune", "--yes").code == 0
    assert suites_of(project) == sorted(["a", "_b", "c", ".d", "e", "f", "g"] * 2)


def test_prune_removes_nothing_while_a_folder_cannot_be_read(project, server, monkeypatch):
    project.write("suites/a.yaml", greeter())
    project.write("private/b.yaml", greeter())
    assert project.cli("record", "suites", "private").code == 0
    scandir = os.scandir

    def refuse_private(path):  # the tests may run as root, who can read anything
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse_private)
    with pytest.raises(UsageError, match="private, where a suite may be"):
        unused_cassettes(project.root)


def test_prune_keeps_the_cassette_of_a_suite_outside_the_project(project, server, tmp_path_factory):
    project.write("suites/a.yaml", greeter())
    outside = tmp_path_factory.mktemp("outside") / "b.suite"
    outside.write_text(greeter())
    assert project.cli("record", "suites", outside).code == 0
    assert (project.cli("prune", "--yes").code, suites_of(project)) == (0, ["a", "b"])
    outside.unlink()
    assert (project.cli("prune", "--yes").code, suites_of(project)) == (0, ["a"])


def replaced(project):
    return sorted(path.read_bytes() for path in project.root.glob("reports/**/replaced/**/*.json"))


@pytest.mark.parametrize("command", [RECORD, PYTEST], ids=["command", "pytest"])
def test_each_replaced_cassette_is_kept(project, server, command):
    versions = []
    for instructions in "One.", "Two.":
        project.write("suites/a.yaml", greeter(instructions))
        assert project.process([*command, "suites"], {}).returncode == 0
        assert replaced(project) == sorted(versions)
        versions += project.cassettes().values()


def test_a_resumed_run_keeps_the_copy_that_it_made_before(project, server):
    project.write("suites/a.yaml", greeter())
    project.record()
    versions = []
    for instructions, option in ("Two.", "-o"), ("Three.", "--resume"):
        versions += project.cassettes().values()
        project.write("suites/a.yaml", greeter(instructions))
        assert project.cli("record", "suites", option, "reports/same").code == 0
    assert replaced(project) == sorted(versions)


def test_a_recording_that_is_set_aside_keeps_its_media(tmp_path):
    recording = Recording(tmp_path / "cassettes/m/c.json", "{}", False, False, {"abc": b"an image"})
    store(Outcome({}, [recording]), tmp_path, tmp_path / "out")
    assert (tmp_path / "out/set-aside/_media/abc").read_bytes() == b"an image"
    assert not (tmp_path / "cassettes").exists()


def test_reports_that_link_to_nothing_are_an_error(project, server):
    project.write("suites/a.yaml", greeter())
    (project.root / "reports").symlink_to("gone")
    ran = project.process([*RECORD, "suites"], {})
    assert (ran.returncode, server.requests) == (1, []) and "reports" in ran.stderr


def test_a_cassette_that_cannot_be_copied_is_not_replaced(project, server):
    project.write("suites/a.yaml", greeter())
    project.record()
    before = project.cassettes()
    project.write("reports/out/replaced", "a file in the folder's place")
    assert project.cli("record", "suites", "--all", "-o", "reports/out").code != 0
    assert project.cassettes() == before
    assert len(list(project.root.glob("reports/out/set-aside/**/*.json"))) == 1


@pytest.mark.parametrize(
    ("history", "command"), [("new", PYTEST), ("old", RECORD), ("moved", RECORD), ("invalid", RECORD)]
)
def test_a_suite_does_not_record_over_another_of_its_name(project, server, history, command):
    project.write("suites/billing/smoke.yaml", greeter("Bill."))
    assert project.record().code == 0
    if history == "old":
        without_the_suites_path(project)
    elif history == "moved":
        (project.root / "suites/billing").rename(project.root / "billing")
    elif history == "invalid":
        project.write("suites/billing/smoke.yaml", "agent: [")
    before = project.cassettes()
    project.write("suites/support/smoke.yaml", greeter("Support."))
    refused = project.process([*command, "suites/support"], {})
    assert refused.returncode != 0
    assert "billing/smoke.yaml: both are named `smoke`" in refused.stdout + refused.stderr
    assert (project.cassettes(), len(server.requests)) == (before, 1)


def test_a_moved_suite_keeps_its_cassettes_and_may_replace_them(project, server):
    project.write("suites/billing/smoke.yaml", greeter())
    project.record()
    (project.root / "suites/billing").rename(project.root / "suites/invoices")
    assert project.run().code == 0
    assert project.record("--all").code == 0
    project.write("copy/smoke.yaml", greeter())
    assert (project.record("--all").code, suites_of(project)) == (0, ["smoke"])


def test_recording_moved_suites_reads_each_only_once(project, server):
    for name in "abc":
        project.write(f"suites/old/{name}.yaml", greeter())
    project.record()
    (project.root / "suites/old").rename(project.root / "suites/new")
    for name in "abc":
        project.write(f"suites/new/{name}.yaml", greeter("Wave."))
    counting = """
        from agentbench.runner.recording import suite_search
        read = suite_search._read_suite
        suite_search._read_suite = lambda file, problems: print("reading", file.name) or read(file, problems)
    """
    project.write("conftest.py", counting)
    recorded = project.process([*PYTEST, "-s", "suites"], {})
    assert (recorded.returncode, recorded.stdout.count("reading a.yaml")) == (0, 1), recorded.stdout


def start(project, command):
    env = environment(**project.env, PYTHONUNBUFFERED="1")
    return Popen([*command, "suites"], cwd=project.root, env=env, stdout=PIPE, stderr=STDOUT, text=True)


def record_twice(project, server, command, is_killed=False):
    """Start a second recorder while the first waits for the model. Return whether it waited, and its code."""
    asked, may_answer = Event(), Event()
    server.respond = lambda body: asked.set() or (may_answer.wait(60) and "Hello.")
    with start(project, command) as first:
        assert asked.wait(60)
        with start(project, command) as second:
            waited = any("Waiting for another process" in line for line in second.stdout)
            if is_killed:
                first.kill()
            may_answer.set()
            second.communicate()
        first.communicate()
    return waited, second.returncode


@pytest.mark.parametrize(("command", "is_killed"), [(RECORD, False), (RECORD, True), (PYTEST, False)])
def test_a_second_recorder_waits_for_the_first(project, server, command, is_killed):
    project.write("suites/a.yaml", greeter())
    waited, code = record_twice(project, server, command, is_killed)
    assert (waited, code, len(server.requests)) == (True, 0, 2 if is_killed else 1)


def test_a_python_test_waits_for_its_cassette_and_keeps_the_old_one(project, server):
    project.write(
        "suites/test_a.py",
        """
        import openai
        def test_a(agentbench):
            with agentbench.cassette("openai:m"):
                said = [{"role": "user", "content": "One"}]
                openai.OpenAI().chat.completions.create(model="m", messages=said)
        """,
    )
    assert project.process([*PYTEST, "suites"], {}).returncode == 0
    old = list(project.cassettes().values())
    project.edit("suites/test_a.py", "One", "Two")
    waited, code = record_twice(project, server, PYTEST)
    assert (waited, code, len(server.requests), replaced(project)) == (True, 0, 2, old)


def test_pytest_records_other_cases_at_the_same_time(project, server):
    both = Barrier(2, timeout=60)
    server.respond = lambda body: str(both.wait())
    for name in "ab":
        project.write(f"suites/{name}.yaml", greeter())
    with start(project, [*PYTEST, "--deselect", "suites/b.yaml"]) as first:
        second = project.process([*PYTEST, "suites/b.yaml"], {})
        first.communicate()
    assert (first.returncode, second.returncode, suites_of(project)) == (0, 0, ["a", "b"])
