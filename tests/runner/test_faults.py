import io
import random
import subprocess
import sys

import pytest
from support import journals
from support.loopback import Cut, ModelServer, Silence, Status
from support.project import COMMAND, environment
from support.scale import case, like_the_fake, lines_in, marks, resume, started, suite, until

from agentbench.reporting.console import Console
from agentbench.results import new_run


def with_room_for(size, project, *words):
    """Runs the command with no file allowed to grow past this size."""
    resource = pytest.importorskip("resource")
    limit = f"import os, resource, sys; resource.setrlimit({resource.RLIMIT_FSIZE}, ({size}, {size}))"
    command = [sys.executable, "-c", f"{limit}; os.execv(sys.argv[1], sys.argv[1:])", *COMMAND, *words]
    env = environment(**project.env, PYTHONDONTWRITEBYTECODE="1")
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr


def test_a_server_that_fails_a_fifth_of_requests_gives_no_wrong_verdict(project):
    cases = [case(f"passed {n}") for n in range(25)]
    cases += [case(f"failed {n}", expect={"calls": [], "reply": {"$not": "done"}}) for n in range(25)]
    suite(
        project,
        cases,
        model="openai:m",
        agent={"plugins": {"t": "tools.py:Tools"}, "settings": {"stream": True}},
    )
    faults = [Status(429, {"retry-after": "0"}), Status(500), Cut(1), Cut(1, clean=True), Silence(0.05)]
    plan = faults * 5 + [None] * 100
    random.Random(0).shuffle(plan)
    with ModelServer(like_the_fake, plan) as server:
        project.use(server)
        ran = project.record("-j", 16)
        assert len(server.requests) > 115
    judged = {name: verdict for name, verdict in ran.verdicts.items() if verdict != "error"}
    assert len(judged) >= 48
    assert judged == {name: name.split()[0] for name in judged}
    assert judged.items() <= project.run().verdicts.items()


def test_endless_silence_is_an_error_and_leaves_no_cassette(project):
    suite(project, [case("a", expect={"calls": []})], model="openai:m")
    with ModelServer(lambda body: Silence()) as server:
        project.use(server)
        ran = project.record("--timeout", 0.5)
    assert (ran.code, ran["a"]["error_info"]["kind"], project.cassettes()) == (1, "timeout", {})


def test_a_full_disk_stops_the_run_with_whole_results_and_it_can_go_on(project):
    suite(project, [case(f"c{n}") for n in range(400)])
    code, out = with_room_for(5000, project, "run", "-o", "out")
    assert (code, "cannot write out/results.jsonl" in out, "--resume out" in out) == (1, True, True), out
    assert (project.root / "out/results.jsonl").read_text().endswith("}\n")
    assert 0 < lines_in(project, "out") < len(marks(project, "quick")) < 400
    assert not list(project.root.glob("out/.*.tmp"))
    ran = resume(project, "out")
    assert (ran.code, len(ran.results), len(ran.verdicts)) == (0, 400, 400)


def test_a_full_disk_damages_no_cassette(project):
    suite(project, [case(f"c{n}") for n in range(3)], model="openai:m")
    with ModelServer(like_the_fake) as server:
        project.use(server)
        project.record()
        before = project.cassettes()
        code, out = with_room_for(min(map(len, before.values())) - 50, project, "record", "--all", "-j", "1")
    assert (code, "cannot write cassettes" in out, len(server.requests)) == (1, True, 8), out
    assert project.cassettes() == before
    assert not list(project.root.glob("cassettes/**/.*"))


def test_two_runs_in_one_project_keep_out_of_each_others_way(project):
    suite(project, [case("slow", "wait"), case("quick")])
    with started(project, "run") as first:
        until(lambda: marks(project, "wait"))
        second = project.cli("run", "-k", "quick")
        assert (second.code, "reports/latest" in second.out) == (0, False)
        for words in (["run", "-o"], ["run", "--resume"], ["report"]):
            refused = project.cli(*words, "reports/latest")
            assert (refused.code, "another run is writing" in refused.out) == (2, True)
        (project.root / "marks/go").touch()
        first.communicate()
    assert (first.returncode, lines_in(project, "reports/latest")) == (0, 2)


def test_a_run_of_stale_cases_keeps_and_prints_only_so_many_differences():
    console = Console(out := io.StringIO())
    for n in range(1000):
        info = {"kind": "cassette", "detail": f"difference {n}", "hint": "", "turn": None}
        console.add(journals.result("m", n, "error", error_info=info, file="s.yaml"))
    console.finish(new_run(["m"], 1000))
    assert (out.getvalue().count("difference "), "ERROR 800 cases" in out.getvalue()) == (200, True)
