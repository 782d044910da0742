"""Remote services that speak JSON, a stream of it, or Chat Completions."""

import json
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from support.loopback import Cut, ModelServer, Status
from support.project import COMMAND, Project, environment

from agentbench.specs import FlawsError, validate
from agentbench.suite import AgentSpec
from agentbench.wire import Event, Reply, Response

TOKEN = "made-up-7b20d6a1c9e4"
ODD = 'a/b?c=d&e #"{{ x }}"\r\nX-Evil: ü'
STEP = {"name": "tide", "args": {"port": "Cork"}, "result": "06:10"}
OK = {"answer": {"text": "Ok."}, "steps": []}


def stream(*data):
    return Response(events=[each if isinstance(each, Event) else Event(each) for each in data])


def piece(text):
    return {"answer": {"text": text}}


ANSWERS = {
    ODD: Response(body=OK, headers={"set-cookie": "visit=1; Path=/"}),
    "calls": Response(body=OK | {"steps": [STEP]}),
    "structured": Response(body=OK | piece({"say": "Ok."})),
    "stream": stream({"ping": 1}, piece("O"), {"steps": [STEP]}, piece(None), piece("k."), "[DONE]"),
    "lines": Response(
        200,
        f"{json.dumps(piece('O'))}\n" + json.dumps(piece("k.") | {"steps": [STEP]}) + "\n",
        {"content-type": "application/x-ndjson"},
    ),
}
TEXTS = {
    "quoted": Response(200, '"Ok."', {"content-type": "application/json"}),
    "quoted events": stream('"O"', '"k."', "[DONE]"),
    "bare events": stream("O", "k."),
    "no events": Response(200, "Ok.", {"content-type": "text/event-stream"}),
}
FAULTS = {
    "has nothing at `answer.text`": Response(body={"text": "Ok."}),
    "has nothing at `steps`": Response(body=piece("Ok.")),
    "is not a list of {name, args, result}": Response(body=OK | {"steps": ["tide"]}),
    "reply is mapping, not text": stream(piece({"say": "O"}), piece({"say": "k."})),
    "stream reported an error": stream(OK, Event("overloaded", "error")),
    "service reported an error": Response(body=OK | {"error": "the model is down"}),
    "answered HTTP 503": Status(503),
    "no whole answer came": Cut(answer=stream(OK, piece("More."))),
}


def respond(body):
    if "messages" in body:
        return Reply(f"{len(body['messages'])}", finish="length" if body["model"] == "short" else "stop")
    return (ANSWERS | TEXTS | FAULTS).get(body["say"]) or Response(
        body=OK | piece(f"Ok, {body['id']} {TOKEN}.")
    )


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("remote"))
    agent = {
        "url": "{{ env.APP_URL }}/chat?q={{ user }}",
        "request": {"say": "{{ user }}", "id": "{{ session }}"},
        "reply": "answer.text",
        "calls": "steps",
        "headers": {"Authorization": "Bearer {{ env.APP_TOKEN }}", "X-Said": "{{ user }}"},
    }
    ok, called = {"reply": "Ok."}, {"reply": "Ok.", "calls": [{"call": "tide", "result": "06:10"}]}
    history = [{"role": "user", "content": "Hi."}]
    cases = [
        {"name": "odd", "turns": [{"user": ODD}, {"user": "echo"}], "expect": {"calls": []}},
        {"name": "history", "history": history, "user": "calls", "expect": ok},
        {"name": "structured", "user": "structured", "expect": {"reply": {"$json": {"say": "Ok."}}}},
        {"name": "missing", "user": "other", "expect": {"calls": ["tide"]}},
        {"name": "misspelt", "user": "calls", "expect": {"calls": {"never": ["tdie"]}}},
        {"name": "usage", "user": "calls", "expect": {"usage": {"model_calls": 0}}},
        {
            "name": "{{ id }}",
            "each": [{"id": "row"}],
            "user": "calls",
            "expect": ok,
            "agent": {"headers": {"X-Row": "{{ id }} {{ user }}"}},
        },
        *({"name": name, "user": name, "expect": called} for name in ("calls", "stream", "lines")),
        *({"name": name, "user": name, "expect": ok} for name in FAULTS),
    ]
    project.write("suites/json.yaml", json.dumps({"agent": agent, "cases": cases}))
    cases = [
        {
            "name": "chat",
            "history": history,
            "turns": [{"user": "a"}, {"user": "b"}],
            "expect": {"reply": "4"},
        },
        {"name": "cut off", "agent": {"name": "short"}, "user": "a", "expect": {"reply": "1"}},
    ]
    agent = {"url": "{{ env.APP_URL }}/chat/completions", "protocol": "openai"}
    project.write("suites/openai.yaml", json.dumps({"agent": agent, "cases": cases}))
    cases = [{"name": name, "user": name, "expect": ok} for name in TEXTS]
    agent = {"url": "{{ env.APP_URL }}/chat", "request": {"say": "{{ user }}"}}
    project.write("suites/text.yaml", json.dumps({"agent": agent, "cases": cases}))
    with ModelServer(respond) as server:
        variables = {"APP_URL": server.url, "APP_TOKEN": TOKEN}
        assert (project.run(**variables)["calls"]["error_info"]["kind"], server.requests) == ("cassette", [])
        yield project, server, project.record("-j", "1", **variables)


def test_answers_are_read_and_replayed_without_the_variables(recorded):
    project, server, run = recorded
    sent, replayed = len(server.requests), project.run()
    for each, source in (run, "live"), (replayed, "replay"):
        passed = {name for name, verdict in each.verdicts.items() if verdict == "passed"}
        assert passed == {"odd", "row", "calls", "stream", "lines", "structured", "chat", *TEXTS}, each
        assert (each["calls"]["model"], each["calls"]["source"]) == ("own", source)
        assert (each.verdicts["usage"], each.verdicts["cut off"]) == ("error", "failed")
        assert (each.verdicts["missing"], each.verdicts["misspelt"]) == ("failed", "error")
    assert run["odd"]["turns"][1]["reply"][:40] == replayed["odd"]["turns"][1]["reply"][:40]
    assert len(server.requests) == sent
    assert TOKEN not in project.written() and server.url not in project.written()


def test_pytest_replays_a_remote_service(recorded):
    done = recorded[0].process([sys.executable, "-m", "pytest", "-q", "suites/openai.yaml"], {})
    assert "1 failed, 1 passed" in done.stdout, done.stdout


def test_values_are_escaped_for_their_places(recorded):
    requests = {seen.body.get("say"): seen for seen in recorded[1].requests}
    first, second = requests[ODD], requests["echo"]
    assert parse_qs(urlsplit(first.path).query) == {"q": [ODD]}
    assert first.headers["x-said"].endswith("%0D%0AX-Evil: %C3%BC") and "x-evil" not in first.headers
    assert (first.headers["authorization"], second.headers["cookie"]) == (f"Bearer {TOKEN}", "visit=1")
    assert first.body["id"] == second.body["id"] != requests["stream"].body["id"]
    assert "row calls" in [seen.headers.get("x-row") for seen in recorded[1].requests]


@pytest.mark.parametrize("problem", FAULTS)
def test_an_answer_of_another_shape_is_an_error(recorded, problem):
    assert problem in recorded[2][problem]["error"]


def test_a_history_that_the_request_has_no_place_for_is_an_error(recorded):
    assert "no place for the case's `history`" in recorded[2]["history"]["error"]


def test_a_chat_is_saved_with_its_recording(recorded, project):
    agent = {
        "url": recorded[1].url,
        "request": {"say": "{{ user }}"},
        "reply": "answer.text",
        "calls": "steps",
    }
    project.write("suites/s.yaml", f"agent: {json.dumps(agent)}\n")
    command = [*COMMAND, "chat", "suites", "--save", "talk"]
    chat = subprocess.run(
        command, cwd=project.root, env=environment(), input="calls\n", text=True, capture_output=True
    )
    assert chat.returncode == 0 and "tide" in chat.stdout and "It passes." in chat.stdout, chat.stdout


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"request": {"a": "hello"}}, "must say where the user's message goes"),
        ({"request": "{{ user"}, "never closed"),
        ({"url": "localhost/chat"}, "must begin with http://"),
        ({"url": "http://localhost:{{ port }}"}, "needs `start`"),
        ({"restart": True}, "needs `start`"),
        ({"start": ["node"]}, "must begin with http://127.0.0.1:{{ port }}"),
        ({"start": ["node"], "url": "http://localhost:65536/"}, "must begin with http://127.0.0.1:"),
        ({"protocol": "a2a"}, "`request` does not go with the protocol `a2a`"),
        ({"headers": {"a b": "c"}}, "cannot be the name of a header"),
    ],
)
def test_invalid_services(keys, problem):
    with pytest.raises(FlawsError) as raised:
        validate(AgentSpec, {"url": "http://localhost/", "request": "{{ user }}"} | keys)
    assert problem in str(raised.value)
