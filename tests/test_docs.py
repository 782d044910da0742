"""Runs the examples of each page, top to bottom, in an empty folder, against a loopback model.

A block with `title="path"` is written to that file. Without one, a `python` block is run, and a `yaml` block
must parse. In a `console` block each `$ ` line is run, and each other line must be in its output, where `…`
stands for anything. The command must succeed unless those lines show a failure. `norun` leaves a block out.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.loopback import ModelServer
from support.project import ROOT, environment

from agentbench.documents import parse

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.M | re.S)
SHOWS_A_FAILURE = re.compile(r"FAILED|ERROR|error|failed|stale")


def check_console(text, run):
    for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        done = run(command)
        assert done.returncode == 0 or SHOWS_A_FAILURE.search(shown), done.stdout
        for line in filter(None, shown.splitlines()):
            assert re.search(".*".join(map(re.escape, line.split("…"))), done.stdout), (line, done.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_work(page, tmp_path):
    with ModelServer() as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = environment(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="unused", PATH=path)

        def run(command):
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
            return subprocess.run(command, shell=isinstance(command, str), cwd=tmp_path, env=env, **output)

        for language, info, text in BLOCK.findall(page.read_text("utf-8")):
            if title := re.search(r'title="(.+?)"', info):
                (tmp_path / title[1]).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / title[1]).write_text(text, encoding="utf-8")
            elif "norun" in info:
                continue
            elif language == "yaml":
                parse(text, page.name)
            elif language == "console":
                check_console(text, run)
            elif language == "python":
                done = run([sys.executable, "-c", text])
                assert done.returncode == 0, f"{text}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
