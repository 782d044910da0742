"""OpenAPI plugins and the plugin examples, through the command line."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.loopback import ModelServer

from agentbench.wire import Reply, Response, ToolCall

SUITES = Path(__file__).parents[2] / "suites"
SIG = "Zm9vYmFyc2ln0123456789"
TOKEN = "t0ken-0123456789abcdef"


def agentbench(folder, *words, **variables):
    """The exit code and the output."""
    command = [Path(sys.executable).with_name("agentbench"), *words]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=60)
    return done.returncode, done.stdout + done.stderr


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("example", "file", "breaks"),
    [
        ("booking_http", "openapi.yaml", [("in: query", "in: header"), ("  /bookings:", "  /Bookings:")]),
        ("retrieval", "plugins.py", [('" OR ".join(words)', "query"), ('"text": text', '"text": ""')]),
    ],
)
def test_an_example_passes_until_its_plugin_is_broken(tmp_path, example, file, breaks):
    folder = shutil.copytree(
        SUITES / example, tmp_path / example, ignore=shutil.ignore_patterns("__pycache__")
    )
    code, output = agentbench(tmp_path, "run", f"{example}/{example}.yaml")
    assert code == 0, output
    for old, new in breaks:
        shutil.copy(SUITES / example / file, folder)
        edit(folder / file, old, new)
        code, output = agentbench(tmp_path, "run", f"{example}/{example}.yaml")
        assert code in (1, 2), output


def test_the_restaurants_server_is_recorded_and_replayed(tmp_path):
    folder = shutil.copytree(SUITES / "booking_http", tmp_path / "booking_http")
    suite = "booking_http/with_server.yaml"
    with subprocess.Popen(
        [sys.executable, folder / "server.py", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            origin = server.stdout.readline().strip()
            edit(folder / "openapi.yaml", "http://127.0.0.1:18480", origin)
            (tmp_path / "agentbench.toml").write_text(f'record_hosts = ["{origin.removeprefix("http://")}"]')
            code, output = agentbench(tmp_path, "record", suite)
            assert code == 0, output
        finally:
            server.kill()
    code, output = agentbench(tmp_path, "run", suite)
    assert code == 0, output


def test_a_logic_app_from_a_url_replays_without_its_secrets(tmp_path):
    parameters = [
        {"name": "sig", "in": "query", "type": "string", "required": True, "default": SIG[::-1]},
        {"name": "body", "in": "body", "schema": {"properties": {"to": {"type": "string"}}}},
    ]
    document = {"swagger": "2.0", "paths": {"/mail": {"post": {"parameters": parameters}}}}

    def answer(body):
        last = body["messages"][-1]
        return (
            last["content"]
            if last["role"] == "tool"
            else Reply(calls=[ToolCall("1", "post_mail", '{"to": "A"}')])
        )

    def serve(body):
        return Response(200, {"sent": body["to"], "signed": SIG[::-1]} if body else document)

    with ModelServer(answer) as model, ModelServer(serve) as app:
        settings = f'record_hosts = ["127.0.0.1:{app.port}"]\n'
        settings += f'[models.m]\nmodel = "openai:m"\nbase_url = "{model.url}"'
        (tmp_path / "agentbench.toml").write_text(settings)
        plugin = {"openapi": app.origin + "/swagger?sig=${APP_SIG}", "headers": {"X-App": "${APP_TOKEN}"}}
        expect = {"calls": [{"post_mail": {"to": "A"}}], "reply": {"$json": {"$partial": {"sent": "A"}}}}
        cases = [{"name": name, "user": "Mail A.", "expect": expect} for name in ("one", "two")]
        (tmp_path / "mail.yaml").write_text(
            json.dumps({"model": "m", "agent": {"plugins": {"app": plugin}}, "cases": cases})
        )

        code, output = agentbench(tmp_path, "run", "mail.yaml")
        assert (code, app.connections) == (3, 0), output
        code, output = agentbench(tmp_path, "record", "mail.yaml", APP_SIG=SIG, APP_TOKEN=TOKEN)
        assert code == 0, output
    assert {(seen.path, seen.headers["x-app"]) for seen in app.requests} == {
        (f"/swagger?sig={SIG}", TOKEN),
        (f"/mail?sig={SIG[::-1]}", TOKEN),
    }
    for words in (["-k", "two"], []):
        code, output = agentbench(tmp_path, "run", "mail.yaml", *words)
        assert code == 0, output
    written = [file.read_text() for file in tmp_path.rglob("*") if file.is_file()]
    for text in [output, str([seen.body for seen in model.requests]), *written]:
        assert not any(secret in text for secret in (SIG, SIG[::-1], TOKEN))


def test_what_cannot_be_offered_is_reported(tmp_path):
    paths = "paths:\n  /good: {get: {}}\n  /bad: {get: {parameters: [{$ref: '#/gone'}]}}\n"
    (tmp_path / "api.yaml").write_text(f"openapi: 3.1.0\nservers: [{{url: 'http://api.test'}}]\n{paths}")
    case = "{name: c, user: Hi, fake: [say: Hello], expect: {calls: {never: [get_good]}}}"
    (tmp_path / "suite.yaml").write_text(
        f"agent: {{plugins: {{api: {{openapi: api.yaml}}}}}}\ncases: [{case}]"
    )
    code, output = agentbench(tmp_path, "run", "suite.yaml")
    assert code == 0, output
    assert "api.yaml:5:" in output
    assert "#/gone" in output

    edit(tmp_path / "api.yaml", paths, "paths: [a]")
    code, output = agentbench(tmp_path, "run", "suite.yaml")
    assert code == 2, output
    assert "api.yaml:3:" in output
    assert "Traceback" not in output
