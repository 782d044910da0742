"""Reads what an operation takes, the same way for every version of OpenAPI."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from agentbench.kernel.openapi.nodes import ApiNode, UnusableError
from agentbench.kernel.openapi.schemas import Schema, Schemas

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

# These headers carry credentials or describe the request itself, so the model may not set them.
_OWN_HEADERS = {
    "accept",
    "authorization",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "transfer-encoding",
}
_DELIMITERS = {"ssv": " ", "spaceDelimited": " ", "pipes": "|", "pipeDelimited": "|", "tsv": "\t"}


@dataclass(frozen=True, slots=True)
class Style:
    """How a list or an object is written as text."""

    name: str = "form"  # or simple, label, matrix, deepObject, json
    explode: bool = True
    delimiter: str = ","


@dataclass(frozen=True, slots=True)
class Parameter:
    """A value in the path, the query, a header or a cookie."""

    name: str
    place: str
    schema: Schema
    required: bool
    style: Style


@dataclass(frozen=True, slots=True)
class Body:
    """What a request carries."""

    media_type: str
    schema: Schema
    required: bool
    styles: dict[str, Style]  # of a form's fields


def is_json(media_type: str) -> bool:
    return _essence(media_type).endswith(("/json", "+json"))


def declared(path_item: ApiNode, operation: ApiNode) -> list[ApiNode]:
    """Return the operation's parameters. Its own replace those of its path."""
    found = {}
    for node in (item.resolved() for owner in (path_item, operation) for item in owner["parameters"]):
        name, place = node["name"].read(str), node["in"].read(str)
        if place not in ("path", "query", "header", "cookie", "body", "formData"):
            raise node["in"].fault(f"cannot be {place!r}")
        found[name.lower() if place == "header" else name, place] = node
    return list(found.values())


def read_parameters(path: str, nodes: list[ApiNode], schemas: Schemas) -> list[Parameter]:
    in_path = {node["name"].value: node for node in nodes if node["in"].value == "path"}
    parameters = [
        _parameter(in_path[name], schemas)
        if name in in_path
        else Parameter(name, "path", {"type": "string"}, True, Style("simple", explode=False))
        for name in dict.fromkeys(PLACEHOLDER.findall(path))
    ]
    for node in nodes:
        name, place = node["name"].value, node["in"].value
        if place in ("query", "cookie") or (place == "header" and name.lower() not in _OWN_HEADERS):
            parameters.append(_parameter(node, schemas))
    return parameters


def read_body(operation: ApiNode, nodes: list[ApiNode], consumes: ApiNode, schemas: Schemas) -> Body | None:
    if operation["requestBody"]:
        body = _request_body(operation["requestBody"].resolved(), schemas)
    else:
        body = _swagger_body(nodes, consumes, schemas)
    return body and _sendable(body, operation)


def _parameter(node: ApiNode, schemas: Schemas) -> Parameter:
    place = node["in"].value
    if contents := node["content"].items():
        media_type, content = contents[0]
        schema, style = content["schema"], Style("json") if is_json(media_type) else _style(node, place)
    else:  # in Swagger 2.0, a parameter is its own schema
        schema, style = node["schema"] or node, _style(node, place)
    required = place == "path" or node["required"].read(bool, False)
    return Parameter(node["name"].value, place, _described(schemas.convert(schema), node), required, style)


def _style(node: ApiNode, place: str) -> Style:
    usual = "simple" if place in ("path", "header") else "form"
    if node["type"]:
        written = node["collectionFormat"].read(str, "csv")
        return Style(usual, written == "multi", _DELIMITERS.get(written, ","))
    name = node["style"].read(str, usual)
    return Style(name, node["explode"].read(bool, name == "form"), _DELIMITERS.get(name, ","))


def _request_body(node: ApiNode, schemas: Schemas) -> Body | None:
    if not (contents := dict(node["content"].items())):
        return None
    media_type = _best(contents)
    content = contents[media_type]
    schema = _described(schemas.convert(content["schema"]), node)
    styles = {name: _style(field, "query") for name, field in content["encoding"].items()}
    return Body(media_type, schema, node["required"].read(bool, False), styles)


def _swagger_body(nodes: list[ApiNode], consumes: ApiNode, schemas: Schemas) -> Body | None:
    media_types = [item.read(str) for item in consumes]
    if node := next((node for node in nodes if node["in"].value == "body"), None):
        schema = _described(schemas.convert(node["schema"]), node)
        return Body(_best(media_types or ["*/*"]), schema, node["required"].read(bool, False), {})
    if not (fields := [_parameter(node, schemas) for node in nodes if node["in"].value == "formData"]):
        return None
    required = [field.name for field in fields if field.required]
    schema = {"type": "object", "properties": {f.name: f.schema for f in fields}, "required": required}
    media_type = MULTIPART if MULTIPART in media_types and FORM not in media_types else FORM
    return Body(media_type, schema, bool(required), {field.name: field.style for field in fields})


def _best(media_types: Iterable[str]) -> str:
    def rank(media_type: str) -> tuple[bool, ...]:
        essence = _essence(media_type)
        preferred = (essence == "application/json", is_json(essence), essence == "*/*", essence == FORM)
        return (*preferred, essence == MULTIPART, essence.startswith("text/"))

    return max(media_types, key=rank)


def _sendable(body: Body, operation: ApiNode) -> Body:
    """Return what a model can write of the body: JSON, text or a form's fields, but no file."""
    essence, schema = _essence(body.media_type), body.schema
    if essence in ("*/*", "application/*", "application/*+json") and not _is_file(schema):
        return replace(body, media_type="application/json")
    if is_json(essence):
        return body
    if essence in (FORM, MULTIPART) and schema.get("type", "object") == "object":
        fields = {name: part for name, part in schema.get("properties", {}).items() if not _is_file(part)}
        files = schema.get("properties", {}).keys() - fields
        if files and (not fields or files.intersection(schema.get("required", []))):
            raise UnusableError(operation, "it uploads a file, which a model cannot write")
        return replace(body, media_type=essence, schema=schema | {"type": "object", "properties": fields})
    textual = essence.startswith("text/") and "properties" not in schema
    if schema.get("type", "string" if textual else None) == "string" and (textual or not _is_file(schema)):
        return replace(body, schema=schema | {"type": "string"})
    raise UnusableError(operation, f"its body is {essence}; only JSON, forms and text can be sent")


def _is_file(schema: Schema) -> bool:
    items = schema.get("items")
    return schema.get("format") == "binary" or (isinstance(items, dict) and _is_file(items))


def _described(schema: Schema, node: ApiNode) -> Schema:
    description = node["description"].read(str, "").strip()
    return schema | {"description": description} if description else schema


def _essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()
