"""Plugins, files, crashes and pipes, as people really have them."""

import os
import subprocess
import sys

import pytest
from support.loopback import ModelServer
from support.project import COMMAND, environment

from agentbench.channels import events, transcript_builder
from agentbench.documents import Reader
from agentbench.errors import InvalidInputError
from agentbench.wire import Reply, ToolCall

CLUB = """
import asyncio, json
from agentbench import kernel_function

class Late:
    def __init__(self):
        self.members = {"ada@mail.example": {"plan": "free"}}
        self.plan = kernel_function(lambda: self.members["ada@mail.example"]["plan"], name="plan")

class Mixed(Late):
    @kernel_function
    def hours(self): return "9 to 5"

async def parse(): return json.loads("{")

async def crashes(messages):
    async with asyncio.TaskGroup() as group:
        group.create_task(parse())
"""


def test_tools_marked_in_init_keys_with_dots_and_the_frames_of_a_crash(project):
    project.write("suites/club.py", CLUB)
    project.write(
        "suites/club.yaml",
        """
        agent: {plugins: {club: "club.py:Late"}}
        cases:
          - &case
            name: late
            given: {'club.members["ada@mail.example"].plan': gold}
            user: Plan?
            fake: [{call: plan}, {say: "{{ result }}"}]
            expect: {calls: [plan], reply: gold, state: {"club.members['ada@mail.example'].plan": gold}}
          - {<<: *case, name: mixed, agent: {plugins: {club: "club.py:Mixed"}}}
          - {<<: *case, name: no brackets, given: {club.members.ada@mail.example.plan: gold}}
          - {name: crashes, agent: {python: "club.py:crashes"}, user: Hi., expect: {reply: Hi.}}
        """,
    )
    ran = project.run()
    assert [ran.verdicts[name] for name in ("late", "mixed")] == ["passed", "passed"], ran
    assert '["ada@mail.example"]' in ran["no brackets"]["error_info"]["hint"]
    frames = [line.split()[-1] for line in ran["crashes"]["error_info"]["detail"].splitlines()[::2]]
    assert frames == ["crashes", "parse", "raw_decode"]


def test_all_missing_files_are_reported_at_once(project):
    project.write("_inner.yaml", "a: {$file: three.md}")
    path = project.write("s.yaml", "<<: {$file: one.yaml}\nb: [{$file: two.md}, {$file: _inner.yaml}]")
    reader = Reader()
    for _ in range(2):  # A second suite may include the same files.
        with pytest.raises(InvalidInputError) as caught:
            reader.read(path)
        assert len(caught.value.problems) == 3
        assert all(name in caught.value.message for name in ("one.yaml", "two.md", "three.md"))


@pytest.mark.parametrize(("words", "code"), [(["schema"], 0), (["--help"], 0), (["run", "none.yaml"], 2)])
def test_a_command_keeps_its_exit_code_when_its_reader_has_gone(project, words, code):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, *words], cwd=project.root, env=environment(), stdout=writing, stderr=writing
    )
    os.close(writing)
    assert done.returncode == code


def test_an_outside_tools_result_has_a_limit(monkeypatch):
    monkeypatch.setattr(transcript_builder, "MAX_RESULT_CHARACTERS", 5)
    builder, asked = transcript_builder.TranscriptBuilder(), [ToolCall(id, "read", "{}") for id in "ab"]
    builder.add(events.TurnStarted("Read."))
    builder.add(events.ReplyReceived(events.ModelRequest({}), Reply(calls=asked), None))
    short, long = builder.transcript.calls
    builder.add(events.CallReturned(short, events.Evidence.ADAPTER, "12345"))
    builder.add(events.CallReturned(long, events.Evidence.ADAPTER, "123456"))
    assert (short.error, long.error) == (None, "`read` returned more than the limit of 5 characters")


def test_a_simulated_user_may_fall_silent_but_not_be_cut_off(project):
    project.write(
        "suites/s.yaml",
        """
        fake: [{when: Hold, steps: [{say: Held.}]}]
        cases:
          - {name: silent, simulate: {goal: stop, model: "openai:m"}, expect: {reply: Held.}}
          - {name: cut off, simulate: {goal: length, model: "openai:m"}, expect: {reply: Held.}}
        """,
    )

    def user(body):
        goal = body["messages"][0]["content"].split()[-1]
        return Reply(finish=goal) if "Held." in str(body) else "Hold a seat."

    with ModelServer(user) as server:
        project.use(server)
        assert project.record().verdicts == {"silent": "passed", "cut off": "error"}


def test_a_mutant_gives_an_agent_only_its_own_tools(project):
    project.write(
        "suites/s.yaml",
        """
        agent:
          tools: [{name: look}, {name: list}]
          plugins: {cashier: {agent: {name: Cashier, tools: [{name: refund}]}}}
        cases:
          - name: looks
            user: Hi.
            fake: [{call: look}, {say: Done.}]
            expect: {reply: Done.}
        """,
    )
    said = project.cli("mutate", "suites", "--json").out
    assert "`list`" in said
    assert "refund" not in said


@pytest.mark.parametrize(
    ("agent", "env"),
    [
        ("python: 'app.py:agent'", {}),
        ("python: 'app.py:agent'", {"OPENAI_API_KEY": "unused"}),
        (
            "python: 'app.py:agent'",
            {"AZURE_OPENAI_ENDPOINT": "{origin}", "OPENAI_API_VERSION": "1"},
        ),
        (f"command: ['{sys.executable}', app.py]", {}),
    ],
)
def test_an_agent_may_use_the_client_of_the_openai_module(project, agent, env):
    code = """
import json, openai, sys
def agent(messages):
    return openai.chat.completions.create(model="m", messages=messages).choices[0].message.content
if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps({"reply": agent([{"role": "user", "content": "hi"}])}), flush=True)
"""
    project.write("suites/app.py", code)
    case = "{name: a, user: hi, fake: [{say: ok}], expect: {reply: ok}}"
    project.write("suites/s.yaml", f"agent: {{{agent}}}\ncases: [{case}]")
    with ModelServer(lambda body: "live") as server:
        project.env |= {name: value.format(origin=server.origin) for name, value in env.items()}
        ran = project.run()
    assert ran.verdicts == {"a": "passed"}, ran
