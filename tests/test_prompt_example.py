"""The page on changing a prompt holds for the recorded example."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.project import ROOT, environment
from test_docs import BLOCK, check_console


def test_the_example_goes_from_the_edit_to_the_pull_request(tmp_path):
    for folder in ("refunds", "cassettes/small/refunds", "cassettes/small+explicit/refunds"):
        shutil.copytree(ROOT / "examples" / folder, tmp_path / folder)
    shutil.copy(ROOT / "examples/agentbench.toml", tmp_path)
    env = environment()
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"

    def run(command):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.run(command, shell=True, cwd=tmp_path, env=env, **output)

    identity = "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false"
    assert run(f"git init && git add . && git {identity} commit -m Record").returncode == 0
    shown, trial, adopt, describe, *_ = (
        text for *_, text in BLOCK.findall((ROOT / "docs/changing-a-prompt.md").read_text("utf-8"))
    )
    check_console(trial, run)
    suite = (file := tmp_path / "refunds/refunds.yaml").read_text("utf-8")
    assert shown in suite
    variant = re.search(r"variants:\n(  .*\n)+", suite)[0]
    prompt = re.search("instructions: .*", variant)[0]
    file.write_text(re.sub("instructions: .*", prompt, suite.replace(variant, "")), "utf-8")
    check_console(adopt + describe, run)
    body = (tmp_path / "body.md").read_text("utf-8")
    assert "is inconclusive" in body and "+ status(order=5)" in body
    changed = run("git diff -U0 cassettes/small/refunds/only-looks-up-a-late*").stdout
    assert "Otherwise call status" in changed and '"id"' not in changed and '"created"' not in changed
