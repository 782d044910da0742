"""MCP plugins, through the command line."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.loopback import ModelServer

from agentbench.wire import Reply, ToolCall

pytest.importorskip("mcp", reason="needs the mcp extra")


def agentbench(folder, *words):
    """The exit code, the output, and the results by case."""
    command = [Path(sys.executable).with_name("agentbench"), *words, "suite.yaml", "-o", words[0]]
    done = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, timeout=60)
    journal = folder / words[0] / "results.jsonl"
    assert journal.exists(), done.stdout + done.stderr
    results = {result["case"]: result for result in map(json.loads, journal.read_text().splitlines())}
    return done.returncode, done.stdout + done.stderr, results


def write_suite(folder, *cases):
    shutil.copy(Path(__file__).with_name("mcp_server.py"), folder)
    agent = {"plugins": {"tools": {"mcp": ["python", "mcp_server.py"]}}}
    (folder / "suite.yaml").write_text(json.dumps({"agent": agent, "cases": cases}))


def case(name, tool, args, expected, **more):
    fake = [{"call": tool, "args": args}, {"say": "Done."}]
    return {"name": name, "user": "Go.", "fake": fake, "expect": {"calls": [expected]}, **more}


def test_verdicts_under_the_fake_model(tmp_path):
    silent = {"plugins": {"tools": {"mcp": ["sh", "-c", "printf 'still %s' loading >&2; sleep 60"]}}}
    write_suite(
        tmp_path,
        case(
            "refuses", "tables_book", {"people": 7}, {"call": "tables.book", "error": {"$contains": "large"}}
        ),
        case("dies", "die", {}, "die", tool_errors="allow"),
        case("is silent", "add", {}, "add", agent=silent, timeout=3),
    )
    code, output, results = agentbench(tmp_path, "run")
    verdicts = {name: result["verdict"] for name, result in results.items()}
    assert (code, verdicts) == (1, {"refuses": "passed", "dies": "error", "is silent": "error"}), output
    assert "the disk is on fire" in output
    assert "still loading" in output
    assert "Traceback" not in output


def test_record_then_replay(tmp_path):
    def answer(body):
        return (
            "Done." if len(body["messages"]) > 2 else Reply(calls=[ToolCall("1", "add", '{"a": 1, "b": 2}')])
        )

    write_suite(tmp_path, case("adds", "add", {}, {"call": "tools.add", "result": 3}))
    with ModelServer(answer) as model:
        (tmp_path / "agentbench.toml").write_text(f'[models.m]\nmodel = "openai:m"\nbase_url = "{model.url}"')
        code, output, _ = agentbench(tmp_path, "record", "--model", "m")
        assert code == 0, output
    code, output, results = agentbench(tmp_path, "run", "--model", "m")
    assert (code, results["adds"]["source"]) == (0, "replay"), output
