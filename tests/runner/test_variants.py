"""Variants, and runs that a comparison judges, through the command line."""

import json
import re
import shlex
import sys
import time
from itertools import count
from random import Random

import pytest
from support.loopback import ModelServer

from agentbench.wire import Reply

SUITE = """
model: openai:m
agent: {instructions: "no"}
variants:
  terse: {instructions: "yes"}
cases:
  - name: asks
    each: ROWS
    user: "{{ id }}"
    expect: {reply: "yes"}
"""


def write_suite(project, cases):
    project.write(
        "suites/shop.yaml", SUITE.replace("ROWS", json.dumps([{"id": f"q{n}"} for n in range(cases)]))
    )


def run_json(ran):
    return json.loads((ran.folder / "run.json").read_text())


def sides(ran):
    return sorted((result["variant"], result["verdict"], result["source"]) for result in ran.results)


@pytest.fixture
def server(project):
    """Its model repeats its instructions."""
    with ModelServer(lambda body: body["messages"][0]["content"]) as server:
        project.use(server)
        yield server


BOTH = ("--variant", "base", "--variant", "terse")


def test_a_variant_has_its_own_cassettes_until_it_becomes_the_base(project, server):
    write_suite(project, 1)
    recorded = project.record(*BOTH, "--junit", "junit.xml")
    assert sides(recorded) == [("base", "failed", "live"), ("terse", "passed", "live")], recorded
    assert {result["variant"]: result["format"] for result in recorded.results} == {"base": 1, "terse": 2}
    assert (len(project.cassettes()), run_json(recorded)["spent"]["model_calls"]) == (2, 2)
    assert "[openai:m+terse]" in (project.root / "junit.xml").read_text()
    assert "openai:m+terse against openai:m is inconclusive" in recorded.out
    again = project.cli("run", *BOTH, "--last-failed")
    assert sides(again) == [("base", "failed", "replay")]

    project.edit("suites/shop.yaml", '"no"}\nvariants:\n  terse: {instructions: "yes"}', '"yes"}')
    project.env.pop("OPENAI_API_KEY")
    assert "Kept 1 cassette" in project.cli("prune", "--yes").out
    promoted = project.record()
    assert (sides(promoted), len(server.requests)) == ([("base", "passed", "replay")], 2), promoted
    assert "Removed 1 cassette" in project.cli("prune", "--yes").out
    assert project.run().code == 0


def test_accept_takes_a_variants_recording_over_too(project, server):
    write_suite(project, 1)
    project.record("--variant", "terse")
    project.edit("suites/shop.yaml", '"no"}\nvariants:\n  terse: {instructions: "yes"}', '"yes"}')
    project.cli("accept", "--failed", "--record")
    assert (project.run().code, len(server.requests)) == (0, 1)


def test_a_variant_may_be_another_kind_of_agent_and_its_hint_reruns_it_alone(project):
    project.write(
        "suites/app.py",
        "def agent(messages):\n    return 'Hello.'\ndef build():\n    return lambda _: 'Hi.'\n",
    )
    project.write(
        "suites/s.yaml",
        """
        variants: {Own app: {factory: "app.py:build"}, broken: {python: "gone.py:agent"}}
        agent: {python: "app.py:agent"}
        cases:
          - {name: greets, user: Hi, expect: {reply: Hello.}}
          - {name: greets twice, user: Hi, expect: {reply: {$contains: H}}}
        """,
    )
    ran = project.run("--variant", "base", "--variant", "Own app", "--repeat", 2)
    hints = re.findall("Run it again: agentbench (.*)", ran.out)
    assert len(hints) == 2, ran
    [result] = project.cli(*shlex.split(hints[1])).results
    assert (len(hints), result["case"], result["variant"], result["trial"]) == (2, "greets", "Own app", 2)
    broken = project.run("--variant", "broken")
    assert (broken.code, "s.yaml:1:" in broken.out) == (2, True), broken
    tested = project.process(
        [sys.executable, "-m", "pytest", "suites", "--agentbench-variant", "Own app"], {}
    )
    assert "greets[fake+Own app]" in tested.stdout and "1 failed, 1 passed" in tested.stdout


def test_shards_of_two_sides_merge_into_one_run(project):
    project.write(
        "suites/s.yaml",
        """
        variants: {terse: {instructions: Be brief.}}
        cases: [{name: c, each: [{id: a}, {id: b}], user: Hi, fake: [{say: Hi}], expect: {calls: []}}]
        """,
    )
    shards = [project.run(*BOTH, "--shard", f"{index}/2").folder for index in (1, 2)]
    merged = project.cli("report", *shards, "-o", "merged", folder="merged")
    assert (merged.code, len(merged.results), run_json(merged)["sides"]) == (0, 4, ["fake", "fake+terse"])
    unmerged = project.cli("compare", *shards)
    assert (unmerged.code, "Merge the shards" in unmerged.out) == (2, True), unmerged


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--variant ters", "Did you mean `terse`?"),
        ("--live --variant terse --until-decided", "needs exactly two models or variants"),
        ("--live --last-failed --baseline reports/1 --fail-on worse", "Leave out `--last-failed`"),
        ("--live --fail-on worse", "Add `--baseline DIR`"),
    ],
)
def test_bad_input_has_a_next_step(project, words, said):
    write_suite(project, 1)
    ran = project.run(*words.split())
    assert (ran.code, said in ran.out) == (2, True), ran


def test_a_run_stops_once_it_is_decided_also_after_a_resume(project, server):
    write_suite(project, 100)
    project.write("suites/unpaired.yaml", "cases: [{name: c, user: Hi, expect: {calls: []}}]")
    words = (*BOTH, "--until-decided", "--fail-on", "inconclusive", "-j", 2)
    cut = project.record(*words, "--max-tokens", 30)
    assert (cut.code, run_json(cut)["sequential"]["verdict"]) == (1, "inconclusive"), cut
    ran = project.cli("record", "suites", *words, "--resume", cut.folder, folder=cut.folder)
    assert (ran.code, run_json(ran)["stopped"], "Decided after 8 of" in ran.out) == (
        0,
        None,
        True,
    ), ran
    assert run_json(ran)["spent"]["model_calls"] == len(server.requests) < 100
    compared = project.cli("compare", ran.folder, "--json", "--fail-on", "inconclusive")
    [pair] = json.loads(compared.out)["pairs"]
    assert (compared.code, pair["verdict"], pair["cases"]) == (0, "better", 8)


def test_a_slow_case_keeps_a_sequential_run_from_paying_far_ahead(project, server):
    arrivals = count()

    def respond(body):
        is_first, seen = next(arrivals) == 0, 0
        while is_first and seen < (seen := len(server.requests)):  # It waits until no more requests come.
            time.sleep(0.5)
        return body["messages"][0]["content"]

    server.respond = respond
    write_suite(project, 100)
    ran = project.run("--live", *BOTH, "--until-decided", "-j", 2)
    assert "Decided after 8 of" in ran.out and len(server.requests) <= 32, ran


def test_a_live_gate_lets_an_unchanged_agent_through_and_stops_a_worse_one(project, server):
    def night(rate, *words):
        server.respond = lambda body: "yes" if Random(f"{words}{body['messages']}").random() < rate else "no"
        return project.run("--live", "-j", 2, *words)

    write_suite(project, 40)
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-b", "trunk"], ["add", "."], ["commit", "-m", "First"]):
        project.process([*git, *words], {})
    first = night(0.9)
    commit = project.process(["git", "rev-parse", "HEAD"], {}).stdout.strip()
    assert run_json(first)["git"] == {"commit": commit, "branch": "trunk", "dirty": False}
    project.write("agentbench.toml", "# edited")
    gate = ("--baseline", "reports/1", "--fail-on", "worse")
    same, worse = night(0.9, *gate), night(0.3, *gate)
    assert run_json(same)["baseline"]["new"] and run_json(same)["git"]["dirty"]
    assert (same.code, worse.code, "is worse than" in worse.out) == (0, 1, True), (same, worse)
    assert project.cli("compare", first.folder, worse.folder, "--fail-on", "worse").code == 1


@pytest.mark.parametrize("agent", ["{settings: {stream: true}}", "{python: 'app.py:agent'}"])
def test_the_wait_for_a_streams_first_token_is_recorded_and_replayed(project, server, agent):
    project.write(
        "suites/app.py",
        """
        import httpx, os

        def agent(messages):
            body = {"model": "m", "messages": messages, "stream": True}
            return httpx.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body).text
        """,
    )
    project.write(
        "suites/s.yaml",
        f"model: openai:m\nagent: {agent}\ncases: [{{name: c, user: Hi, expect: {{calls: []}}}}]",
    )
    live, replayed = project.record()["c"]["usage"], project.run()["c"]["usage"]
    assert live["first_token_seconds"] == replayed["first_token_seconds"] <= live["seconds"]


def test_recording_again_without_resume_leaves_out_what_was_under_way(project, server):
    write_suite(project, 30)
    words = (*BOTH, "--until-decided", "-j", 1)
    server.respond = lambda body: Reply(body["messages"][0]["content"], [], 5, 5)
    cut = project.record(*words, "--max-tokens", 50)
    # The first trial is lost, as if it had been slower than those after it.
    lost, *ended = (cut.folder / "results.jsonl").read_text().splitlines(keepends=True)
    (cut.folder / "results.jsonl").write_text("".join(ended))
    ran = project.record(*words)
    assert ["shop", json.loads(lost)["case"]] in run_json(ran)["sequential"]["passed_over"], ran
    assert "had under way" in ran.out


def test_a_decided_run_replays_as_far_as_it_was_recorded(project, server):
    write_suite(project, 100)
    words = (*BOTH, "--until-decided", "--fail-on", "inconclusive", "-j", 2)
    assert project.record(*words).code == 0
    replayed = project.run(*words)
    assert (replayed.code, len(replayed.results)) == (0, 16), replayed
