"""Which tools a document gives, with which schemas, and what is said of a bad one."""

import json
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator
from support.loopback import ModelServer

from agentbench.errors import UsageError
from agentbench.kernel.openapi import load_openapi

TEXT = {"type": "string"}


@pytest.fixture
def load(tmp_path):
    def load(paths, schemas=None, **options):
        document = {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas or {}}}
        (tmp_path / "api.json").write_text(
            paths if isinstance(paths, str) else json.dumps(document, indent=1)
        )
        return load_openapi(tmp_path / "api.json", base_url="http://api.test", **options)

    return load


@pytest.fixture
def tool_schema(load):
    def tool_schema(schema, /, **schemas):
        [function] = load({"/a": post(schema)}, schemas)
        Draft202012Validator.check_schema(function.parameters)
        return function.parameters

    return tool_schema


def post(schema, media_type="application/json"):
    return {"post": {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def accepts(schema, **arguments):
    return Draft202012Validator(schema).is_valid(arguments)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "nullable": True, "enum": ["a"]}, None, "b"),
        ({"type": "string", "x-nullable": True}, None, 1),
        ({"type": ["string", "null"]}, None, 1),
        ({"nullable": True, "allOf": [ref("Word")]}, None, 1),
        ({"nullable": True, "oneOf": [ref("Word")]}, None, 1),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"maximum": 1, "exclusiveMaximum": False}, 1, 2),
        ({"exclusiveMinimum": 1}, 2, 1),
        ({"allOf": [{"minimum": 5}, {"minimum": 1}]}, 5, 4),
        (ref("Word") | {"maxLength": 1}, "a", "ab"),
        ({"type": "string", "pattern": r"^\p{L}+$"}, "é", 1),
        ({"type": "string", "required": True, "example": {"$ref": "#/nowhere"}}, "a", 1),
        ({"const": None}, None, 0),
        ({"type": "array", "prefixItems": [TEXT], "items": False}, ["a"], ["a", "b"]),
    ],
)
def test_dialects(tool_schema, schema, good, bad):
    schema = tool_schema(fields(value=schema), Word=TEXT)
    assert accepts(schema, value=good)
    assert not accepts(schema, value=bad)


def test_all_of_is_merged_and_read_only_fields_are_left_out(tool_schema):
    base = fields(id={"type": "integer", "readOnly": True}, name=TEXT)
    schema = tool_schema({"allOf": [ref("Base"), fields("id", "name", type=TEXT)]}, Base=base)
    assert (schema["properties"], schema["required"]) == ({"name": TEXT, "type": TEXT}, ["name"])
    assert not accepts(schema, name="a", id=1)


def test_an_optional_object_needs_its_fields_only_if_it_is_there(tool_schema):
    schema = tool_schema(fields(note=TEXT, address=fields("city", city=TEXT, street=TEXT)))
    assert accepts(schema, note="a")
    assert accepts(schema, city="a")
    assert not accepts(schema, street="a")


def test_recursion(tool_schema):
    node = fields("name", name=TEXT, parent=ref("Node"), children={"type": "array", "items": ref("Node")})
    schema = tool_schema(ref("Node"), Node=node)
    assert list(schema["$defs"]) == ["Node"]
    assert accepts(schema, name="a", children=[{"name": "b", "children": [{"name": "c"}]}])
    assert not accepts(schema, name="a", children=[{"name": "b", "children": [{}]}])


def test_subtypes_that_refer_to_their_base(tool_schema):
    pet = fields("kind", kind=TEXT) | {
        "oneOf": [ref("Cat"), ref("Dog")],
        "discriminator": {"propertyName": "kind"},
    }
    cat, dog = ({"allOf": [ref("Pet"), fields(friend=ref("Pet"))]} for _ in range(2))
    schema = tool_schema(ref("Pet"), Pet=pet, Cat=cat, Dog=dog)
    assert accepts(schema, body={"kind": "Cat", "friend": {"kind": "Dog"}})
    assert not accepts(schema, body={"kind": "Cat", "friend": {}})


def test_a_schema_grows_no_faster_than_its_document(tool_schema):
    doubling = {f"S{n}": fields(a=ref(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(500)}
    schema = tool_schema({"type": "array", "items": ref("S0")}, **doubling, S500=TEXT)
    assert len(json.dumps(schema)) < 200_000
    assert accepts(schema, body=[{"a": {"b": {}}}])


def test_an_operation_overrides_the_parameters_of_its_path(load):
    shared = [{"name": name, "in": "query", "schema": TEXT, "required": True} for name in ("a", "id")]
    own = [{"name": "a", "in": "query", "schema": {"type": "integer"}, "description": "How many."}]
    [function] = load({"/{id}": {"parameters": shared, "get": {"parameters": own, "summary": "Counts."}}})
    assert function.description == "Counts."
    assert function.parameters["properties"] == {
        "id": TEXT,
        "a": {"type": "integer", "description": "How many."},
        "query_id": TEXT,
    }
    assert function.parameters["required"] == ["id", "query_id"]


def test_names_are_fit_unique_and_the_same_in_any_order(load):
    paths = {
        "/pets/{pet-id}": {"get": {}},
        "/a-b": {"get": {}},
        "/a/b": {"get": {}},
        "/c": {"get": {"operationId": "pets.list"}, "put": {"operationId": "pets_list"}},
        "/d": {"get": {"operationId": "x" * 70}, "put": {"operationId": "予約"}},
    }
    for path, item in paths.items():
        for method, operation in item.items():
            operation["summary"] = f"{method} {path}"
    names = {function.description: function.name for function in load(paths)}
    assert names == {function.description: function.name for function in load(dict(reversed(paths.items())))}
    assert len(set(names.values())) == 7
    assert max(map(len, names.values())) == 64
    assert [names[key] for key in ("get /pets/{pet-id}", "put /d")] == ["get_pets_by_pet_id", "put_d"]


def test_a_clash_without_namespacing_is_an_error(load):
    paths = {"/mail": post(fields(sender=fields(name=TEXT), to=fields(name=TEXT)))}
    with pytest.raises(UsageError, match=r"POST /mail: .*`sender.name` and `to.name`") as error:
        load(paths)
    assert "namespacing: true" in error.value.hint
    [function] = load(paths, namespacing=True)
    assert list(function.parameters["properties"]) == ["sender_name", "to_name"]


@pytest.mark.parametrize(
    ("path_item", "reason", "line"),
    [
        (post(ref("Gone")), "#/components/schemas/Gone, which is not in the document", '"$ref"'),
        (post({"$ref": "other.json#/a"}), "outside the document", '"$ref"'),
        (post({"type": "int"}), "`type` cannot be 'int'", '"type"'),
        (post({"minimum": "1"}), "`minimum` cannot be '1'", '"minimum"'),
        (post({"multipleOf": 0}), "`multipleOf` cannot be 0", '"multipleOf"'),
        (post({"properties": []}), "`properties` must be a mapping", '"properties"'),
        (post({"type": "string", "format": "binary"}, "image/png"), "its body is image/png", '"post"'),
        (post(fields(a=TEXT), "application/xml"), "its body is application/xml", '"post"'),
        (post(fields("a", a={"type": "file"}), "multipart/form-data"), "uploads a file", '"post"'),
        ({"get": {"parameters": [{"name": "a", "in": "url"}]}}, "`in` cannot be 'url'", '"in"'),
        ({"get": {"parameters": [{"in": "query"}]}}, "`name` is missing", "{"),
        ({"get": {"parameters": [{"$ref": "#/paths/~1bad/get/parameters/0"}]}}, "circle", '"$ref"'),
        ({"get": "soon"}, "`get` must be a mapping", '"get"'),
        ({"$ref": "paths.json"}, "outside the document", '"$ref"'),
    ],
)
def test_an_operation_that_cannot_be_offered_is_listed(load, tmp_path, path_item, reason, line):
    (tmp_path / "other.json").write_text('{"a": {"type": "string"}}')
    plugin = load({"/good": {"get": {}}, "/bad": path_item})
    assert [function.name for function in plugin] == ["get_good"]
    [skipped] = plugin.skipped
    assert reason in skipped.reason
    assert "/bad" in str(skipped)
    assert line in (tmp_path / "api.json").read_text().splitlines()[skipped.position.line - 1]


def test_a_reference_fetches_nothing(load):
    with ModelServer() as server, pytest.raises(UsageError, match="outside the document"):
        load({"/a": post({"$ref": f"{server.origin}/schema.json"})})
    assert server.connections == 0


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        ("", "not an OpenAPI document", 1),
        ("- a", "not an OpenAPI document", 1),
        ("info: {}\nswagger: '1.2'", "OpenAPI 1.2 is not supported", 2),
        ("openapi: 3.1.0\npaths: [a]", "`paths` must be a mapping", 2),
        ("openapi: 3.1.0\npaths: {}", "no operation", 2),
        ("openapi: 3.1.0\npaths:\n  a: b: c", "not valid YAML", 3),
    ],
)
def test_a_broken_document_names_the_place(load, text, message, line):
    with pytest.raises(UsageError, match=message) as error:
        load(text)
    assert (error.value.position.file[-8:], error.value.position.line) == ("api.json", line)


def test_loading_a_file_imports_no_http_library(tmp_path):
    (tmp_path / "api.yaml").write_text("swagger: 2.0\nhost: api.test\npaths: {/a: {get: {}}}")
    code = (
        "import sys; from agentbench.kernel.openapi import load_openapi;"
        "assert list(load_openapi('api.yaml')) and 'httpx2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
