"""What `run`, `list`, `init` and `mutate` print, and how they exit."""

import json
import os
import re
import shlex
import subprocess

import pytest
from support.project import COMMAND, environment

SUITE = """
agent:
  tools:
    - name: book
      returns: Booked.
cases:
  - name: greets
    tags: [smoke]
    user: Hello
    fake: [{say: Hi}]
    expect: {reply: Hi}
  - name: books "four" for $5
    turns:
      - user: Hello
        fake: [{say: Hi}]
      - user: Yes.
        fake: [{call: book, args: {people: "4"}}, {say: Done.}]
        expect:
          calls:
            - call: book
              args: {people: 4}
  - name: parts
    user: Bye
    fake: [{say: Bye}]
    expect: {calls: []}
"""

FAILURE = """
FAILED inn › books "four" for $5 › turn 2                                         [fake]

  suites/inn.yaml:19:15
   19 |             - call: book
   20 |               args: {people: 4}

  book was called with other arguments:
    people   expected 4 (number), got "4" (text)

  user    Yes.
  call    book(people="4") → "Booked."
  reply   Done.

  Run it again: agentbench run suites/inn.yaml --case 'inn › books "four" for $5'
"""


@pytest.fixture
def inn(project):
    project.write("suites/inn.yaml", SUITE)
    return project


def test_a_failure_reads_as_it_should_and_its_command_works(inn):
    ran = inn.cli("run", "suites")
    assert ran.code == 1
    assert FAILURE in ran.out
    assert "2 passed, 1 failed" in ran.out
    assert json.loads((ran.folder / "run.json").read_text())["exit_code"] == 1
    again = inn.cli(*shlex.split(re.search("Run it again: agentbench (.*)", ran.out)[1]))
    assert again.verdicts == {'books "four" for $5': "failed"}


@pytest.mark.parametrize(
    ("words", "code", "count"),
    [(["-k", "GREETS"], 0, 1), (["--tag", "smoke"], 0, 1), (["-x"], 1, 2), (["-k", "nothing"], 5, 0)],
)
def test_choosing_cases(inn, words, code, count):
    ran = inn.run(*words)
    assert (ran.code, len(ran.results)) == (code, count), ran


def test_last_failed(inn):
    inn.cli("run")
    assert len(inn.cli("run", "--last-failed").results) == 1
    inn.edit("suites/inn.yaml", '{people: "4"}', "{people: 4}")
    assert inn.cli("run", "--last-failed").code == 0
    assert len(inn.cli("run", "--last-failed").results) == 3


@pytest.mark.parametrize(
    "text", ["", "cases: []", "cases: [{name: a, skip: later, user: a, expect: {reply: a}}]"]
)
def test_a_run_in_which_no_case_ran_is_no_pass(project, text):
    project.write("suites/empty.yaml", text)
    assert project.run().code == 5


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run", "suits"], "Did you mean `suites`?"),
        (["run", "-j", "0"], "above 0"),
        (["run", "--model", "fak"], "Did you mean `fake`?"),
        (["run", "--model", "own"], "built-in kernel"),
        (["run", "--live", "--model", "openai:m"], "OPENAI_API_KEY"),
        (["run", "-o", "agentbench.toml"], "cannot write"),
        (["compare", "suites"], "holds no results.jsonl"),
    ],
)
def test_bad_usage(inn, words, said):
    ran = inn.cli(*words)
    assert ran.code == 2
    assert said in ran.out
    assert "Traceback" not in ran.out


def test_text_cannot_drive_the_terminal_or_the_ci_runner(project):
    project.write(
        "suites/s.yaml",
        r'cases: [{name: "a\e[2J", user: hi, fake: [{say: "x\n::error::y \e[31m"}], expect: {reply: z}}]',
    )
    out = project.run().out
    assert "\x1b" not in out
    assert not re.search(r"(?m)^\s*::", out)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_bar_and_colour_unless_asked_not_to(inn, no_color):
    pty = pytest.importorskip("pty")
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    env = environment(TERM="xterm", NO_COLOR=no_color)
    with subprocess.Popen([*COMMAND, "run"], cwd=inn.root, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        screen = b""
        while b"Report:" not in screen:
            screen += os.read(ours, 65536)
    os.close(ours)
    assert b"0/3" in screen
    assert (b"\x1b[1;31mFAILED" in screen) == (not no_color)


def test_list_runs_nothing(inn):
    ran = inn.cli("list", "suites", "--tag", "smoke")
    assert (ran.code, ran.out) == (0, "inn › greets  [smoke]\n")
    assert not ran.folder.exists()


def test_init_passes_at_once_and_overwrites_nothing(project):
    assert project.cli("init").code == 0
    assert project.cli("run", "suites/").code == 0
    project.write("suites/weather.py", "# mine")
    project.cli("init")
    assert (project.root / "suites/weather.py").read_text() == "# mine"


def test_mutate_names_a_loose_check_and_gates_on_it(inn):
    inn.edit("suites/inn.yaml", "args: {people: 4}", "result: Booked.")
    inn.edit("suites/inn.yaml", "expect: {calls: []}", "expect: {reply: wrong}")
    found = json.loads(inn.cli("mutate", "suites", "--json").out)
    assert "greets" in {survivor["case"] for survivor in found["survivors"]}
    assert [case["case"] for case in found["not_mutated"]] == ["parts"]
    ran = inn.cli("mutate", "suites", "--fail-under", "100", folder="reports/mutation")
    assert ran.code == 1
    assert "suites/inn.yaml:6  greets" in ran.out
    assert "calls: []" in ran.out
    assert (ran.folder / "report.html").exists()


def test_an_offline_run_imports_nothing_heavy(inn):
    imported = set(re.findall(r"\| +(\w+)$", inn.cli("run", PYTHONPROFILEIMPORTTIME="1").out, re.M))
    assert "yaml" in imported
    assert not imported & {"openai", "httpx2", "jinja2", "asyncio", "vcr", "tqdm", "regex", "pytest", "ssl"}
    assert "pydantic" not in imported
