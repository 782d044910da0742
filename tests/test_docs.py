"""Runs the examples of each page, top to bottom, in an empty folder, against a loopback model.

A block with `title="path"` is written to that file. Without one, a `python` block is run. In a `console`
block each `$ ` line is run, and each other line must be in its output, where `…` stands for anything. The
command must succeed unless those lines show a failure. With `clone="folder"`, it runs in that folder of a
copy of the repository's examples. `norun` leaves a block out. A `yaml` block must be a valid suite or a part
of one.
"""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from support.loopback import ModelServer
from support.project import ROOT, environment

from agentbench.cli.arguments import GOALS, parser
from agentbench.documents import Reader, parse
from agentbench.errors import AgentbenchError
from agentbench.suite import Problems, cases_of, load_suite, variants_of
from agentbench.suite.schema import json_schema
from agentbench.wire import Reply, ToolCall

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.M | re.S)
SHOWS_A_FAILURE = re.compile(r"FAILED|ERROR|error|failed|stale")
# Workflows and OpenAPI documents are no suites. `bot.yaml` loads only with the package that its page builds.
NOT_LOADED = re.compile(r'\.github/|\.openapi\.|"bot\.yaml"')


def model(body):
    """Refunds as the tutorial's model would, passes all that it has to judge, and greets anyone else."""
    if "response_format" in body:
        return json.dumps({"reason": "It declines politely.", "met": True})
    messages = body.get("messages", [{}])
    if not (asked := re.search(r"Please refund (\d+) euros for order 7", json.dumps(messages))):
        return "Hello."
    if messages[-1]["role"] == "tool":
        return messages[-1]["content"]
    return Reply("", [ToolCall("c1", "refund", json.dumps({"order": 7, "amount": int(asked[1])}))])


def write_if_titled(info, text, folder):
    if not (title := re.search(r'title="(.+?)"', info)):
        return None
    path = folder / title[1]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def copy_of_examples(folder):
    if not folder.exists():
        for name in ("cassettes", "examples", "suites"):
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("reports"))
        shutil.copy(ROOT / "agentbench.toml", folder)
    return folder


def check_console(text, run):
    for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        done = run(command)
        assert done.returncode == 0 or SHOWS_A_FAILURE.search(shown), done.stdout
        for line in filter(None, shown.splitlines()):
            assert re.search(".*".join(map(re.escape, line.split("…"))), done.stdout), (line, done.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_work(page, tmp_path):
    with ModelServer(model) as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = environment(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="unused", PATH=path)

        def run(command, cwd=tmp_path):
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
            return subprocess.run(command, shell=isinstance(command, str), cwd=cwd, env=env, **output)

        for language, info, text in BLOCK.findall(page.read_text("utf-8")):
            if write_if_titled(info, text, tmp_path) or "norun" in info:
                continue
            if clone := re.search(r'clone="(.+?)"', info):
                check_console(text, partial(run, cwd=copy_of_examples(tmp_path / "clone") / clone[1]))
            elif language == "console":
                check_console(text, run)
            elif language == "python":
                done = run([sys.executable, "-c", text])
                assert done.returncode == 0, f"{text}\n{done.stdout}"


def problem_of(path):
    """Returns what is wrong with a suite, without importing its code."""
    reader, problems = Reader(), Problems()
    try:
        suite = replace(load_suite(path, reader, problems), needs_checks=False)
        variants_of(suite, problems)
        list(cases_of(suite, reader, problems))
        problems.raise_any()
    except AgentbenchError as error:
        return str(error)
    return None


def problems_of_part(text, folder):
    """Returns nothing if the text is a suite, its cases, a case's keys or checks, and else why it is none."""
    part, path, found = parse(text, "example").data, folder / "example.json", []
    readings = [part, {"cases": part}, {"always": part}]
    if isinstance(part, dict):
        readings.append({"cases": [{"name": "a", "user": "b", **part}]})
    for suite in readings:
        path.write_text(json.dumps(suite), encoding="utf-8")
        found.append(problem_of(path))
    return found if all(found) else []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_yaml_example_is_a_suite_or_a_part_of_one(page, tmp_path):
    for language, info, text in BLOCK.findall(page.read_text("utf-8")):
        path = write_if_titled(info, text, tmp_path)
        if language in ("yaml", "yml") and not NOT_LOADED.search(info):
            assert not (problem_of(path) if path else problems_of_part(text, tmp_path)), text


@pytest.mark.parametrize(
    "text",
    [
        "expect: {replyy: {$nonsense: 1}}",
        "expect: {reply: {$nonsense: 1}}",
        "calls: {include: [a]}",
        "agent: {instruction: a}",
        "variants: {a: {instruction: b}}",
        "- {name: a, usr: b}",
    ],
)
def test_a_wrong_yaml_example_is_noticed(text, tmp_path):
    assert problems_of_part(text, tmp_path)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text("utf-8")), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)", BLOCK.sub("", page.read_text("utf-8"))
    ):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_is_current():
    for name, page in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text("utf-8") == page(), "Run `python docs/generate.py`."


def test_every_key_has_a_description():
    schema = json_schema()
    for model in [schema, *schema["$defs"].values()]:
        assert [key for key, field in model.get("properties", {}).items() if "description" not in field] == []


def test_the_help_lists_each_command_under_one_goal_and_explains_each_argument():
    top = parser()
    commands = next(action.choices for action in top._actions if action.dest == "command")
    assert sorted(name for names in GOALS.values() for name in names) == sorted(commands)
    assert re.search(r"Judge a change:\n  compare +Compare the models", top.format_help())
    assert [action for command in commands.values() for action in command._actions if not action.help] == []
