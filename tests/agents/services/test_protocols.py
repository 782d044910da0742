"""A2A and AG-UI, against servers that are built on their official SDKs."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support.project import Project


def turn(user, **expect):
    return {"user": user, "expect": expect}


A2A = {
    "messages": [turn("Hello.", reply=f"Message {n}, files [].") for n in (1, 2)],
    "task": [turn("High water?", reply="Tides.\nWhich port?"), turn("Cork", reply="Cork 06:10")],
    "file": [turn(["Hello.", {"file": "note.txt"}], reply="Message 1, files [5].")],
    "fails": [turn("Fail.", reply={"$contains": "table"})],
    "no calls": [turn("Hello.", calls=[])],
}
TIDE = {"call": "tide", "args": {"port": "Cork"}, "result": {"at": "06:10"}}
WAITS = turn("Refund.", stop="paused", calls=[{"call": "refund"}])
ROLES = "['user', 'assistant', 'assistant', 'tool', 'assistant', 'user']"
AG_UI = {
    "calls": [
        turn("High water?", calls=[TIDE], reply="Ten past six."),
        turn("Again.", calls=[], reply=f"{ROLES} {{'ports': ['Cork']}} []"),
    ],
    "file": [turn(["Read.", {"file": "note.txt"}], reply="['user'] {} ['text', 'document']")],
    "snapshot": [turn("Snapshot.", calls=["tide"], reply="Done.")],
    "approves": [WAITS, {"approve": True, "expect": {"reply": "refunded"}}],
    "declines": [WAITS, {"approve": {"refund": False}, "expect": {"reply": "declined"}}],
    "forbidden": [turn("High water?", calls={"never": ["tide"]})],
    "left waiting": [turn("Refund.", calls=["refund"])],
    "fails": [turn("Fail.", reply="")],
    "stops short": [turn("Stop short.", reply="Ten ")],
}


@contextmanager
def serving(file):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, Path(__file__).with_name(file)]
    with subprocess.Popen(command, env=os.environ | {"PORT": str(port)}) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A recording, and its replay once the servers are gone."""
    project = Project(tmp_path_factory.mktemp("protocols"))
    project.write("suites/note.txt", "hello")
    with ExitStack() as exits:
        a2a, ag_ui = (exits.enter_context(serving(f"{name}_server.py")) for name in ("a2a", "ag_ui"))
        suites = {"a2a": (a2a, A2A), "a2a 0.3": (f"{a2a}/old", A2A), "ag-ui": (ag_ui, AG_UI)}
        for name, (url, cases) in suites.items():
            cases = [{"name": f"{name} {case}", "turns": turns} for case, turns in cases.items()]
            agent = {"url": url, "protocol": name.split()[0]}
            project.write(f"suites/{name}.yaml", json.dumps({"agent": agent, "cases": cases}))
        recorded = project.record("-j", "1")
    return recorded, project.run()


@pytest.mark.parametrize("name", ["a2a", "a2a 0.3"])
def test_a2a_holds_a_conversation_and_replays_it(runs, name):
    for run in runs:
        assert [run.verdicts[f"{name} {case}"] for case in A2A] == [*["passed"] * 3, "error", "error"], run
        assert "does not report its calls" in run[f"{name} no calls"]["error"]
    assert runs[0][f"{name} fails"]["error"] == "the service's task is `failed`"


def test_ag_ui_reports_calls_keeps_state_and_waits_for_approval(runs):
    for run in runs:
        verdicts = [run.verdicts[f"ag-ui {case}"] for case in AG_UI]
        assert verdicts == [*["passed"] * 5, "failed", "failed", "error", "error"], run
        assert run["ag-ui calls"]["turns"][0]["messages"][0]["text"] == "Let me look."
        assert [len(turn["calls"]) for turn in run["ag-ui approves"]["turns"]] == [1, 0]
        assert run["ag-ui approves"]["turns"][0]["calls"][0]["result"] == "refunded"
    assert "The table is lost." in runs[0]["ag-ui fails"]["error_info"]["detail"]
    assert "RUN_FINISHED" in runs[0]["ag-ui stops short"]["error"]
