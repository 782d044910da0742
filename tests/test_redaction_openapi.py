import json

import pytest
from support.loopback import ModelServer

from agentbench import documents
from agentbench.redaction import Redactor
from agentbench.wire import Response

SIG = "kT9xQ2mWz7Lp4Rv8Nc1Yb6Hd3Jf5Gs0A"


def document(path="/run", **parameter):
    parameters = [{"name": "sig", "in": "query", **parameter}] if parameter else []
    return {
        "openapi": "3.1.0",
        "paths": {path: {"post": {"operationId": "run", "parameters": parameters}}},
        "components": {"schemas": {"Sig": {"const": SIG}} if "$ref" in str(parameter) else {}},
    }


FORMS = [{"default": SIG}, {"enum": [SIG]}, {"const": SIG}, {"example": SIG}]
DOCUMENTS = [
    *(document(**form) for form in FORMS),
    *(document(schema=form) for form in FORMS),
    document(schema={"$ref": "#/components/schemas/Sig"}),
    document(examples={"one": {"value": SIG}}),
    document(f"/run?sv=1&sig={SIG}"),
    document() | {"servers": [{"url": f"/api?sig={SIG}"}]},
    document() | {"info": {"description": f"Post to [it](/run?sv=1&sig={SIG})."}},
]


@pytest.mark.parametrize(
    "write", [lambda data: data, documents.dump, lambda data: "\ufeff" + json.dumps(data)]
)
@pytest.mark.parametrize("data", DOCUMENTS)
def test_a_published_signature_is_redacted_and_nothing_else(data, write):
    hidden = json.dumps(write(data)).replace(SIG, "<redacted:credential>")
    assert json.dumps(Redactor({}).fields(write(data))) == hidden


def test_other_defaults_and_examples_stay():
    body = [
        {"name": "sort", "in": "query", "default": SIG},
        {"name": "api_key", "in": "header", "example": "special-key"},
        {"/pets?page_token=abc123def456": "Why?x=1"},
    ]
    assert Redactor({}).fields(body) == body


@pytest.mark.parametrize("write", [lambda data: data, documents.dump])
def test_it_stays_out_of_cassettes_which_still_replay(project, write):
    def respond(body):
        path = server.requests[-1].path
        if body:
            return "Hello."
        return Response(body=write(DOCUMENTS[int(path[5:])]) if path.startswith("/doc/") else {"ok": True})

    with ModelServer(respond) as server:
        project.use(server)
        project.write("agentbench.toml", f'record_hosts = ["127.0.0.1:{server.port}"]')
        talks = {
            "idle": {"model": "openai:m", "expect": {"calls": []}},
            "called": {
                "fake": [{"call": "run"}, {"say": "."}],
                "expect": {"calls": [{"call": "run", "result": {"ok": True}}]},
            },
        }
        for kind, talk in talks.items():  # apart, or a call would give the signature away
            urls = [f"{server.origin}/doc/{number}" for number in (0, 3, 5, 8, 10, 11)]
            cases = [
                {"name": url, "user": "Go.", "agent": {"plugins": {"app": {"openapi": url}}}} for url in urls
            ]
            suite = {"model": talk.pop("model", "fake"), "cases": [case | talk for case in cases]}
            project.write(f"suites/{kind}.yaml", json.dumps(suite))
            assert project.record("-k", kind).code == 0
    assert any(f"sig={SIG}" in request.path for request in server.requests)
    assert [SIG.encode() in text for text in project.cassettes().values()] == [False] * 12
    replayed = project.run()
    assert replayed.code == 0, replayed
