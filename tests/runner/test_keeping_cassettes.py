"""No command loses a recording, or pays for one twice."""

import json
import os

import pytest
from support.loopback import ModelServer

from agentbench.errors import UsageError
from agentbench.runner.recording.pruning import unused_cassettes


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
