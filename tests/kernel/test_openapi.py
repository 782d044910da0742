"""What is sent for a call, and what comes back, against a server on loopback."""

import asyncio
import json
import os
from email import message_from_bytes
from pathlib import Path

import pytest
from support.loopback import ModelServer, Silence

from agentbench import Kernel
from agentbench.errors import CaseError, UsageError
from agentbench.kernel.openapi import RequestError, load_openapi
from agentbench.wire import Response

TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
OBJECT = {"type": "object"}
SIG = "Zm9v+YmFy/c2ln0123456789="
SIG_IN_URL = "Zm9v%2BYmFy%2Fc2ln0123456789%3D"


@pytest.fixture
def api():
    with ModelServer(lambda body: Response(200, {"ok": True})) as server:
        yield server


@pytest.fixture
def other():
    with ModelServer(lambda body: Response(200, {"ok": True})) as server:
        yield server


@pytest.fixture
def load(tmp_path, api):
    def load(operation=None, path="/things", *, top=None, **options):
        (tmp_path / "api.json").write_text(json.dumps(document(operation, path, top)))
        return load_openapi(tmp_path / "api.json", **{"base_url": api.origin, **options})

    return load


def document(operation=None, path="/things", top=None):
    version = {} if "swagger" in (top or {}) else {"openapi": "3.0.3"}
    return {**version, "paths": {path: {"post": {"operationId": "op", **(operation or {})}}}, **(top or {})}


def takes(name, place, schema=TEXT, **more):
    return {"parameters": [{"name": name, "in": place, "schema": schema, **more}]}


def body(schema, media_type="application/json", required=True, **more):
    return {"requestBody": {"required": required, "content": {media_type: {"schema": schema, **more}}}}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def call(plugin, name="op", /, **arguments):
    kernel = Kernel()
    kernel.add_plugin(plugin, "api")
    return asyncio.run(kernel.invoke(name, **arguments))


def offered(plugin):
    return next(iter(plugin)).parameters


PET = {"name": "Rex", "tag": "dog"}
TRIP = {"start_latitude": 1.5, "start_longitude": -2}
PUBLISHED = {
    "petstore-expanded": [
        ("addPet", PET, "POST /pets", PET),
        ("find_pet_by_id", {"id": 7}, "GET /pets/7", None),
        ("deletePet", {"id": 7}, "DELETE /pets/7", None),
    ],
    "v2.0-petstore": [("findPets", {"tags": ["a", "b"], "limit": 2}, "GET /pets?tags=a,b&limit=2", None)],
    "v3.0-petstore": [
        ("findPets", {"tags": ["a", "b"], "limit": 2}, "GET /pets?tags=a&tags=b&limit=2", None)
    ],
    "uber": [
        ("get_products", {"latitude": 1.5, "longitude": 2}, "GET /products?latitude=1.5&longitude=2", None),
        (
            "get_estimates_price",
            {**TRIP, "end_latitude": 3, "end_longitude": 4},
            "GET /estimates/price?start_latitude=1.5&start_longitude=-2&end_latitude=3&end_longitude=4",
            None,
        ),
        ("get_estimates_time", TRIP, "GET /estimates/time?start_latitude=1.5&start_longitude=-2", None),
        ("get_me", {}, "GET /me", None),
        ("get_history", {"limit": 5}, "GET /history?limit=5", None),
    ],
    "uspto": [
        ("list-data-sets", {}, "GET /", None),
        ("list-searchable-fields", {"dataset": "d", "version": "v2"}, "GET /d/v2/fields", None),
        ("perform-search", {"criteria": "a:b c"}, "POST /oa_citations/v1/records", "criteria=a%3Ab%20c"),
    ],
    "tictactoe": [
        ("get-board", {}, "GET /board", None),
        ("get-square", {"row": 1, "column": 2}, "GET /board/1/2", None),
        ("put-square", {"row": 1, "column": 2, "body": "X"}, "PUT /board/1/2", '"X"'),
    ],
}


@pytest.mark.skipif("AGENTBENCH_TEST_DATA" not in os.environ, reason="needs AGENTBENCH_TEST_DATA")
def test_every_operation_of_the_published_documents(api):
    files = sorted(Path(os.environ["AGENTBENCH_TEST_DATA"], "openapi").glob("v*"))
    assert len(files) == 5
    for file in files:
        plugin = load_openapi(file, base_url=api.origin)
        calls = [row for key, rows in PUBLISHED.items() if key in file.name for row in rows]
        assert {function.name for function in plugin} == {name for name, *_ in calls}
        assert not plugin.skipped
        for name, arguments, line, content in calls:
            assert call(plugin, name, **arguments) == {"ok": True}
            seen = api.requests[-1]
            assert (f"{seen.method} {seen.path}", seen.body or None) == (line, content)


@pytest.mark.parametrize(
    ("place", "style", "value", "sent"),
    [
        ("query", {}, "a&b=c #é+", "?v=a%26b%3Dc%20%23%C3%A9%2B"),
        ("query", {}, True, "?v=true"),
        ("query", {}, 4.0, "?v=4"),
        ("query", {}, None, ""),
        ("query", {}, "${HOME}", "?v=%24%7BHOME%7D"),
        ("query", {}, ["a", "b"], "?v=a&v=b"),
        ("query", {}, {"x": 1, "y&": 2}, "?x=1&y%26=2"),
        ("query", {"explode": False}, ["a,b", "c"], "?v=a%2Cb,c"),
        ("query", {"explode": False}, {"x": 1, "y": 2}, "?v=x,1,y,2"),
        ("query", {"style": "spaceDelimited"}, ["a", "b"], "?v=a%20b"),
        ("query", {"style": "pipeDelimited"}, ["a", "b"], "?v=a%7Cb"),
        ("query", {"style": "deepObject"}, {"x": {"y": 1}}, "?v%5Bx%5D%5By%5D=1"),
        ("query", {"content": {"application/json": {}}}, {"x": 1}, "?v=%7B%22x%22%3A1%7D"),
        ("query", {"type": "array", "collectionFormat": "multi"}, ["a", "b"], "?v=a&v=b"),
        ("query", {"type": "array", "collectionFormat": "tsv"}, ["a", "b"], "?v=a%09b"),
        ("path", {}, "../admin?x#y", "/..%2Fadmin%3Fx%23y"),
        ("path", {}, "%2e%2e", "/%252e%252e"),
        ("path", {}, ["a", "b"], "/a,b"),
        ("path", {"explode": True}, {"x": 1, "y": 2}, "/x=1,y=2"),
        ("path", {"style": "label", "explode": True}, ["a", "b"], "/.a.b"),
        ("path", {"style": "matrix"}, ["a", "b"], "/;v=a,b"),
        ("path", {"style": "matrix", "explode": True}, ["a", "b"], "/;v=a;v=b"),
    ],
)
def test_styles_and_escaping(load, api, place, style, value, sent):
    call(load(takes("v", place, {}, **style), "/things/{v}" if place == "path" else "/things"), v=value)
    assert api.requests[0].path == f"/things{sent}"


@pytest.mark.parametrize("value", ["..", ".", ""])
def test_a_path_value_cannot_lead_to_another_path(load, api, value):
    with pytest.raises(RequestError, match="`id` is part of the URL's path"):
        call(load(path="/things/{id}/parts"), id=value)
    assert not api.requests


def test_headers_and_cookies(load, api):
    parameters = takes("X-Tags", "header", TEXTS)["parameters"] + takes("self", "cookie")["parameters"]
    plugin = load({"parameters": parameters})
    call(plugin, **{"X-Tags": ["a", "b"], "self": "x; admin=1"})
    assert api.requests[0].headers["x-tags"] == "a,b"
    assert api.requests[0].headers["cookie"] == "self=x%3B%20admin%3D1"
    with pytest.raises(RequestError, match="line break"):
        call(plugin, **{"X-Tags": ["a\r\nX-Admin: 1"]})
    assert len(api.requests) == 1


def test_the_model_has_no_say_in_configured_headers(load, api, monkeypatch):
    parameters = [
        {"name": name, "in": "header", "required": True} for name in ("x-key", "Authorization", "Host")
    ]
    plugin = load({"parameters": parameters}, headers={"X-Key": "k-${API_TEST_VALUE}"})
    assert offered(plugin)["properties"] == {}
    call(plugin)
    monkeypatch.setenv("API_TEST_VALUE", "7\n")
    call(plugin)
    assert [seen.headers["x-key"] for seen in api.requests] == ["k-${API_TEST_VALUE}", "k-7"]


def test_a_nested_body_is_put_together_again(load, api):
    person = fields("name", name=TEXT)
    schema = fields("sender", "options", sender=person, to=person, options=fields(fast={}), id=TEXT)
    plugin = load(body(schema) | takes("id", "path"), "/things/{id}", namespacing=True)
    assert list(offered(plugin)["properties"]) == ["id", "sender_name", "to_name", "options_fast", "body_id"]
    call(plugin, id="1", sender_name="Åsa", body_id="2")
    assert api.requests[0].path == "/things/1"
    assert api.requests[0].body == {"sender": {"name": "Åsa"}, "options": {}, "id": "2"}
    assert api.requests[0].headers["content-type"] == "application/json"


@pytest.mark.parametrize(
    ("operation", "arguments", "sent"),
    [
        (body(fields(sender=fields(name=TEXT))), {"name": "A"}, {"sender": {"name": "A"}}),
        (body(fields(a=TEXT)), {}, {}),
        (body(fields(a=TEXT), required=False), {}, None),
        (body(fields(a={"type": "string", "nullable": True})), {"a": None}, {"a": None}),
        (body(fields(a=TEXT) | {"additionalProperties": TEXT}), {"a": "1", "b": "2"}, {"a": "1", "b": "2"}),
        (body(TEXTS), {"body": ["a"]}, ["a"]),
        (body({"oneOf": [fields("a", a=TEXT), fields("b", b=TEXT)]}), {"body": {"b": "1"}}, {"b": "1"}),
        (body(TEXT, "text/plain"), {"body": "a b"}, "a b"),
        (
            body(
                fields(a=TEXTS, b=TEXTS),
                "application/x-www-form-urlencoded",
                encoding={"b": {"explode": False}},
            ),
            {"a": ["1&", "2"], "b": ["3", "4"]},
            "a=1%26&a=2&b=3,4",
        ),
        ({"parameters": [{"name": "a", "in": "formData", "type": "array"}]}, {"a": [1, 2]}, "a=1,2"),
    ],
)
def test_bodies(load, api, operation, arguments, sent):
    call(load(operation), **arguments)
    assert api.requests[0].body == sent


def test_multipart_is_the_same_each_time(load, api):
    plugin = load(
        body(fields(note=TEXT, photo={"type": "string", "format": "binary"}), "multipart/form-data")
    )
    assert list(offered(plugin)["properties"]) == ["note"]
    for _ in range(2):
        call(plugin, note="50%41\r\n--x")
    first, second = api.requests
    assert first == second
    form = message_from_bytes(f"Content-Type: {first.headers['content-type']}\r\n\r\n{first.body}".encode())
    [part] = form.get_payload()
    assert (part.get_param("name", header="content-disposition"), part.get_payload()) == (
        "note",
        "50%41\r\n--x",
    )


@pytest.mark.parametrize(
    ("response", "result"),
    [
        (Response(201, [1]), [1]),
        (Response(200, "true"), True),
        (Response(200, "true", {"content-type": "text/plain"}), "true"),
        (Response(200, "not JSON"), "not JSON"),
        (Response(200, b"caf\xe9", {"content-type": "text/plain; charset=latin-1"}), "café"),
        (Response(200, b"\x89PNG", {"content-type": "image/png"}), "[image/png, 4 bytes]"),
        (Response(202), "202 Accepted"),
    ],
)
def test_results(load, api, response, result):
    api.faults.append(response)
    assert call(load()) == result


@pytest.mark.parametrize(
    ("responses", "error"),
    [
        ([Response(409, "Full.")], "^POST /things answered 409 Conflict: Full.$"),
        ([Response(200, "x" * 2_000_001)], "limit of 2 MB"),
        ([Response(307, None, {"location": "/things"})] * 6, "redirects more than 5 times"),
    ],
)
def test_failures_are_for_the_model_to_read(load, api, responses, error):
    api.faults += responses
    with pytest.raises(RequestError, match=error):
        call(load())


def logic_app():
    signature = [
        {"name": "api-version", "in": "query", "type": "string", "required": True, "enum": ["2016-06-01"]},
        {"name": "sp", "in": "query", "type": "string", "required": True, "default": "/triggers/manual/run"},
        {"name": "sig", "in": "query", "type": "string", "required": True, "default": SIG},
    ]
    filters = {"name": "filter", "in": "query", "schema": OBJECT}
    return {"parameters": [*signature, filters, {"name": "body", "in": "body", "schema": fields(to=TEXT)}]}


def test_a_signature_is_sent_and_never_shown(load, api):
    plugin = load(logic_app(), "/invoke?sv=1.0", top={"swagger": "2.0"})
    assert list(offered(plugin)["properties"]) == ["filter", "to"]
    api.faults.append(Response(401, f"The signature {SIG} in sig={SIG_IN_URL} has expired."))
    with pytest.raises(RequestError, match="has expired") as error:
        call(plugin, to="a", filter={"sig": "mine", "x": 1})
    query = f"sv=1.0&api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sig={SIG_IN_URL}&x=1"
    assert api.requests[0].path == f"/invoke?{query}"
    assert "c2ln" not in str(error.value)


def test_the_query_of_base_url_wins_and_takes_variables(load, api, monkeypatch):
    monkeypatch.setenv("API_TEST_VALUE", "a+b&c")
    call(load(logic_app(), base_url=f"{api.origin}/v2/?sig=${{API_TEST_VALUE}}&sp=%2fx"))
    assert api.requests[0].path == "/v2/things?api-version=2016-06-01&sp=%2fx&sig=a%2Bb%26c"


def test_a_lost_connection_does_not_show_the_signature(load, api):
    api.faults.append(Silence(0))
    with pytest.raises(RequestError, match=f"^no answer from {api.origin}/things: ") as error:
        call(load(logic_app()))
    assert "c2ln" not in str(error.value)


@pytest.mark.parametrize(
    ("top", "path"),
    [
        ({}, "/things"),
        ({"servers": [{"url": "../v{n}", "variables": {"n": {"default": 2}}}]}, "/v2/things"),
        ({"swagger": "2.0", "basePath": "/base"}, "/base/things"),
        ({"swagger": "2.0", "host": "HOST"}, "/things"),
    ],
)
def test_a_fetched_document_passes_its_query_on(api, top, path):
    text = json.dumps(document(top=top)).replace("HOST", f"127.0.0.1:{api.port}")
    api.faults.append(Response(200, text))
    call(load_openapi(f"{api.origin}/docs/api.json?sig={SIG_IN_URL}", headers={"X-Key": "k"}))
    assert [seen.path for seen in api.requests] == [f"{p}?sig={SIG_IN_URL}" for p in ("/docs/api.json", path)]
    assert [seen.headers["x-key"] for seen in api.requests] == ["k", "k"]


def test_credentials_do_not_follow_a_fetched_document_elsewhere(api, other):
    api.faults.append(Response(200, document(top={"servers": [{"url": other.origin}]})))
    plugin = load_openapi(f"{api.origin}/api.json?sig={SIG_IN_URL}", headers={"X-Key": "k"})
    other.faults.append(Response(401))
    with pytest.raises(RequestError, match="unless it is the `base_url`"):
        call(plugin)
    assert other.requests[0].path == "/things"
    assert "x-key" not in other.requests[0].headers


def test_credentials_for_base_url_do_not_go_to_the_documents_host(api, other):
    other.faults.append(Response(200, document()))
    call(
        load_openapi(f"{other.origin}/api.json?sig={SIG_IN_URL}", base_url=api.origin, headers={"X-Key": "k"})
    )
    assert "x-key" not in other.requests[0].headers
    assert (api.requests[0].path, api.requests[0].headers["x-key"]) == ("/things", "k")


def test_credentials_follow_a_redirect_only_within_the_origin(load, api, other):
    api.faults += [Response(307, None, {"location": url}) for url in ("/moved", f"{other.origin}/away")]
    assert call(load(headers={"X-Key": "k"})) == {"ok": True}
    assert [seen.headers.get("x-key") for seen in api.requests + other.requests] == ["k", "k", None]


def test_an_operation_may_have_its_own_server(load, api, other):
    call(load({"servers": [{"url": api.origin}]}, top={"servers": [{"url": other.origin}]}, base_url=None))
    call(load(top={"swagger": "2.0", "host": f"127.0.0.1:{api.port}", "schemes": ["http"]}, base_url=None))
    assert (len(api.requests), len(other.requests)) == (2, 0)


def test_a_document_cannot_read_the_environment(load, api, monkeypatch):
    monkeypatch.setenv("API_TEST_VALUE", "private")
    call(
        load(top={"servers": [{"url": api.origin + "/${API_TEST_VALUE}?${API_TEST_VALUE}=1"}]}, base_url=None)
    )
    assert "private" not in api.requests[0].path


def test_no_address(load, api):
    with pytest.raises(UsageError, match="is not a whole HTTP URL"):
        load(top={"servers": [{"url": "http://[oops"}]}, base_url=None)
    with pytest.raises(UsageError, match="is not a whole HTTP URL") as error:
        load(base_url=None)
    assert "base_url" in error.value.hint
    with pytest.raises(CaseError, match="API_TEST_VALUE"):
        call(load(base_url="${API_TEST_VALUE}"))
    api.faults.append(Response(404))
    with pytest.raises(CaseError, match=r"/api.json answered 404 Not Found$"):
        load_openapi(f"{api.origin}/api.json?sig={SIG_IN_URL}")
