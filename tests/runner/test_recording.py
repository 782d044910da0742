"""Record once against a loopback model, and replay offline."""

import json
import shlex

import pytest
from support.loopback import Cut, ModelServer, Status

from agentbench.wire import Reply, Response, ToolCall

MODEL = ("--model", "openai:m")
TOOLS = """
import datetime, os, pathlib, uuid
from agentbench import kernel_function

class Desk:
    @kernel_function
    def look(self, guest: str) -> str:
        if os.environ.get("CRASH"):
            raise RuntimeError(f"denied for {os.environ['SHOP_TOKEN']}")
        return {
            "id": lambda: f"booking {uuid.uuid4()}",
            "time": lambda: datetime.datetime.now().isoformat(),
            "key": lambda: print(os.environ.get("SHOP_TOKEN")) or os.environ.get("SHOP_TOKEN"),
        }.get(guest, lambda: f"free for {guest}")()
"""
SUITE = """
agent:
  instructions: You are the polite host of a small restaurant.
  plugins: {desk: "tools.py:Desk"}
cases:
  - name: "{{ guest }}"
    each: [ROWS]
    user: "{{ guest }}"
    expect:
      calls: [look: {guest: "{{ guest }}"}]
      reply: {$contains: It is}
"""


def host(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return Reply(f"It is {last['content']}", input_tokens=20, output_tokens=5)
    call = ToolCall("call_1", "look", json.dumps({"guest": last["content"]}))
    return Reply(calls=[call], input_tokens=10, output_tokens=5)


@pytest.fixture
def server(project):
    with ModelServer(host) as server:
        project.use(server)
        yield server


def guests(project, *names, head=""):
    project.write("suites/tools.py", TOOLS)
    project.write(
        "suites/inn.yaml", head + SUITE.replace("ROWS", ", ".join(f"{{guest: {n}}}" for n in names))
    )


def essentials(ran):
    return sorted((r["case"], r["verdict"], json.dumps([r["turns"], r["checks"]])) for r in ran.results)


def test_200_cases_replay_without_a_server_or_a_key(project):
    guests(project, *(f"g{n}" for n in range(200)))
    with ModelServer(host) as server:
        project.use(server)
        recorded = project.record(*MODEL, "-j", 64)
    assert recorded.code == 0, recorded
    assert recorded.out.startswith("200 cases will go live on openai:m.")
    assert "400 requests, 6,000 tokens in and 2,000 out, cost unknown" in recorded.out
    project.env.clear()
    for jobs in (1, 8, 64):
        replayed = project.run(*MODEL, "-j", jobs)
        assert replayed.code == 0
        assert essentials(replayed) == essentials(recorded)
        assert {result["source"] for result in replayed.results} == {"replay"}


def test_run_stays_offline_and_its_command_records(project, server):
    guests(project, "ada", "bo")
    ran = project.run(*MODEL)
    assert (ran.code, server.requests) == (3, [])
    [command] = [line.split("agentbench ")[1] for line in ran.out.splitlines() if "Record them" in line]
    assert project.cli(*shlex.split(command)).code == 0
    assert project.run(*MODEL).code == 0


def test_a_second_record_makes_no_request_and_changes_no_byte(project, server):
    guests(project, "ada", "bo")
    project.record(*MODEL)
    before, server.requests[:] = project.cassettes(), []
    again = project.record(*MODEL, OPENAI_API_KEY="")
    assert (again.code, server.requests, project.cassettes()) == (0, [], before)
    assert "will go live" not in again.out
    project.record(*MODEL, "--all")
    assert len(server.requests) == 4


def test_a_one_word_edit_is_stale_everywhere_and_shown_once(project, server):
    guests(project, "ada", "bo", "cy")
    project.record(*MODEL)
    project.edit("suites/inn.yaml", "polite", "grumpy")
    ran = project.run(*MODEL)
    assert (ran.code, set(ran.verdicts.values())) == (3, {"error"})
    assert (ran.out.count("grumpy"), ran.out.count("polite")) == (1, 1), ran
    assert project.record(*MODEL).code == 0
    assert project.run(*MODEL).code == 0


def test_a_recorded_request_that_never_comes_is_stale(project, server):
    guests(project, "ada")
    project.edit("suites/inn.yaml", 'user: "{{ guest }}"', "turns: [{user: ada}, {user: ada}]")
    project.record(*MODEL)
    project.edit("suites/inn.yaml", ", {user: ada}", "")
    ran = project.run(*MODEL)
    assert ran.code == 3
    assert "never came" in ran.out


def test_a_recording_never_counts_twice(project, server):
    guests(project, "ada")
    project.record(*MODEL)
    ran = project.run(*MODEL, "--repeat", 5)
    assert (ran.code, sorted(r["verdict"] for r in ran.results)) == (3, ["error"] * 4 + ["passed"])


def test_what_changes_by_itself_gets_advice_that_works(project, server):
    guests(project, "id", "time")
    project.record(*MODEL)
    ran = project.run(*MODEL)
    assert "now:" in ran["time"]["error_info"]["hint"]
    assert "volatile:" in ran["id"]["error_info"]["hint"]
    guests(project, "id", "time", head="now: 2027-01-02T10:00\nvolatile: ['[0-9a-f-]{36}']")
    project.record(*MODEL)
    assert project.run(*MODEL).code == 0


def test_a_failed_case_is_saved_and_live_saves_nothing(project, server):
    guests(project, "ada")
    server.respond = lambda body: "No."
    assert (project.run(*MODEL, "--live").code, project.cassettes()) == (1, {})
    project.record(*MODEL)
    assert project.run(*MODEL).verdicts == {"ada": "failed"}


def test_retried_attempts_are_not_stored(project, server):
    guests(project, "ada", head="")
    project.edit("suites/inn.yaml", "  plugins:", "  settings: {stream: true}\n  plugins:")
    server.faults += [Status(429, {"retry-after": "0"}), Status(500, {"retry-after": "0"}), Cut()]
    assert project.record(*MODEL).code == 0
    [cassette] = project.cassettes().values()
    assert len(json.loads(cassette)["interactions"]) == 2
    assert project.run(*MODEL).code == 0


def test_an_outage_replaces_no_cassette_and_loses_nothing_paid_for(project, server):
    guests(project, "ada")
    project.record(*MODEL)
    before = project.cassettes()
    server.faults += [None, *[Status(500, {"retry-after": "0"})] * 5]
    ran = project.record(*MODEL, "--all")
    assert (ran.code, ran["ada"]["error_info"]["kind"], project.cassettes()) == (1, "outage", before)
    assert list(ran.folder.glob("set-aside/**/*.json"))


def test_the_agents_own_error_is_saved_only_where_there_is_no_cassette(project, server):
    guests(project, "ada")
    project.record(*MODEL)
    before = project.cassettes()
    guests(project, "ada", "bo")
    overflow = {"error": {"code": "context_length_exceeded", "message": "maximum context length exceeded"}}
    server.respond = lambda body: Response(400, overflow)
    project.record(*MODEL, "--all")
    assert before.items() < project.cassettes().items()
    ran = project.run(*MODEL)
    assert (ran["ada"]["verdict"], ran["bo"]["error_info"]["kind"]) == ("passed", "context")


def test_a_401_stops_the_run(project, server):
    guests(project, *(f"g{n}" for n in range(50)))
    server.respond = lambda body: Status(401, message=f"Incorrect key {project.env['OPENAI_API_KEY']}")
    ran = project.record(*MODEL, "-j", 4)
    assert ran.code == 1
    assert len(server.requests) <= 4
    assert project.cassettes() == {}
    assert project.env["OPENAI_API_KEY"] not in ran.out + project.written()


def test_a_missing_key_is_named_before_anything_is_written(project):
    guests(project, "ada")
    ran = project.record(*MODEL)
    assert ran.code == 2
    assert "OPENAI_API_KEY" in ran.out
    assert not ran.folder.exists()


@pytest.mark.parametrize("crash", ["", "1"])
def test_a_secret_in_a_result_or_an_exception_is_written_nowhere(project, server, crash):
    guests(project, "key")
    project.write(".env", "SHOP_TOKEN=tok-9c8b7a6f5e4d3c2b\n")
    ran = project.record(*MODEL, CRASH=crash)
    assert "<redacted:SHOP_TOKEN>" in project.written()
    assert "9c8b7a6f" not in ran.out + project.written()


def test_record_says_when_redaction_changes_the_verdict(project, server):
    guests(project, "key")
    project.edit("suites/inn.yaml", "{$contains: It is}", "{$regex: tok-}")
    ran = project.record(*MODEL, SHOP_TOKEN="tok-9c8b7a6f5e4d3c2b")
    assert "replays as `failed`" in ran.out
    assert "Its tools ran again" in ran["key"]["notes"][0]


def test_a_result_says_that_its_tools_ran_twice_to_replace_a_stale_cassette(project, server):
    guests(project, "ada")
    assert "notes" not in project.record(*MODEL)["ada"]
    [path] = project.cassettes()
    cassette = json.loads(path.read_text())
    path.write_text(json.dumps({**cassette, "interactions": cassette["interactions"][:1]}))
    assert "Its tools ran twice" in project.record(*MODEL)["ada"]["notes"][0]


def test_a_damaged_cassette_is_named_and_never_recorded_over(project, server):
    guests(project, "ada")
    project.record(*MODEL)
    [(path, content)] = project.cassettes().items()
    path.write_bytes(content.replace(b"\n", b"\r\n"))
    assert project.run(*MODEL).code == 0
    path.write_bytes(b"<<<<<<< HEAD\n" + content)
    ran = project.record(*MODEL)
    assert ran.code == 1
    assert "merge-conflict" in ran.out
    assert path.read_bytes().startswith(b"<<<<<<<")


def test_cost_comes_from_the_price_list_or_the_settings_and_is_never_guessed(project, server):
    guests(project, "ada", head="always: {usage: {cost: {$lt: 0.001}}}")
    ran = project.record(*MODEL, "--model", "openai:gpt-4o-mini")
    assert {r["model"]: r["verdict"] for r in ran.results} == {
        "openai:m": "error",
        "openai:gpt-4o-mini": "passed",
    }
    assert 0 < project.run("--model", "openai:gpt-4o-mini")["ada"]["usage"]["cost"] < 0.001
    project.write("agentbench.toml", '[prices]\n"openai:m" = { input = 100, output = 200 }')
    priced = project.run(*MODEL)["ada"]
    assert (priced["verdict"], priced["usage"]["cost"]) == ("failed", pytest.approx(0.005))


def test_prune_removes_only_what_is_gone_from_the_whole_project(project, server):
    guests(project, "ada", "bo", "cy")
    project.record(*MODEL)
    guests(project, "ada")
    project.write("elsewhere/moved.yaml", "name: inn\ncases: [{name: bo, user: a, expect: {calls: []}}]")
    project.write("cassettes/theirs.json", "{}")
    listed = project.cli("prune")
    assert (listed.code, len(project.cassettes())) == (0, 4)
    assert "/cy-" in listed.out
    project.write("suites/broken.yaml", "cases: [")
    assert (project.cli("prune", "--yes").code, len(project.cassettes())) == (2, 4)
    (project.root / "suites/broken.yaml").unlink()
    project.cli("prune", "--yes")
    assert sorted(path.name[:2] for path in project.cassettes()) == ["ad", "bo", "th"]


def test_credentials_in_an_address_or_in_custom_headers_are_written_nowhere(project, server):
    guests(project, "ada")
    secrets = ["pw9z8y7x6w", "q1a2b3c4d5e6", "h4d5e6f7a8b9"]
    address = f"http://me:{secrets[0]}@127.0.0.1:{server.port}/v1?api_key={secrets[1]}"
    project.write("agentbench.toml", f'[models.gate]\nmodel = "openai:m"\nbase_url = "{address}"')
    server.respond = lambda body: Status(400, message=f"Not with {secrets}")
    headers = f"X-Team: red\nHelicone-Auth: Bearer {secrets[2]}"
    ran = project.run("--live", "--model", "gate", OPENAI_CUSTOM_HEADERS=headers)
    assert "Not with" in ran.out
    assert [secret for secret in secrets if secret in ran.out + project.written()] == []


def test_recording_all_leaves_the_cassette_of_a_skipped_case(project, server):
    guests(project, "ada")
    project.record(*MODEL)
    before = project.cassettes()
    project.edit("suites/inn.yaml", "    user:", "    skip: closed today\n    user:")
    assert project.record(*MODEL, "--all").verdicts == {"ada": "skipped"}
    assert before and project.cassettes() == before
