"""Finds the operations of an OpenAPI document."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote
from zlib import crc32

from agentbench import documents
from agentbench.errors import InvalidInputError, Position, UsageError
from agentbench.kernel.function import valid_name
from agentbench.kernel.openapi.arguments import BodyField, ClashError, name_arguments
from agentbench.kernel.openapi.nodes import ApiNode, UnusableError
from agentbench.kernel.openapi.parameters import (
    PLACEHOLDER,
    Body,
    Parameter,
    declared,
    read_body,
    read_parameters,
)
from agentbench.kernel.openapi.schemas import Schema, Schemas
from agentbench.kernel.openapi.styles import value_text
from agentbench.kernel.openapi.urls import Query, split_query

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_SIGNATURE = ("sig", "sv", "sp", "se")  # Azure's shared access signature


@dataclass(frozen=True, slots=True)
class Operation:
    """One method of one path."""

    method: str
    path: str
    server: str  # may be relative to the document's URL
    description: str
    query: Query  # the fixed part, which the model never sees
    arguments: dict[str, Parameter | BodyField]
    body: Body | None
    definitions: Schema


@dataclass(frozen=True, slots=True)
class Skipped:
    """An operation that cannot be offered."""

    name: str
    operation: str  # such as "POST /pets"
    reason: str
    position: Position

    def __str__(self) -> str:
        return f"{self.position}: {self.name} ({self.operation}) is not offered: {self.reason}"


@lru_cache(maxsize=32)  # a document from a URL is fetched again for every case
def read_operations(text: str, file: str, namespacing: bool) -> tuple[dict[str, Operation], list[Skipped]]:
    """Return the operations by name, and those that cannot be offered."""
    document = documents.parse(text, file)
    root = ApiNode(document.data, (), document.data)
    try:
        _check_version(root)
        found = list(_find(root))
    except UnusableError as error:
        raise UsageError(str(error), position=document.locate(error.path)) from None
    offered, skipped, clashes = {}, [], []
    wanted = [_name(*entry) for entry in found]
    claims = Counter(wanted)
    for name, (method, path, node) in zip(wanted, found, strict=True):
        label = f"{method.upper()} {path}".strip()
        if claims[name] > 1:  # the same suffix, whatever the order of the operations
            name = f"{name[:55]}_{crc32(f'{method} {node.path[-1]}'.encode()):08x}"
        try:
            offered[name] = _operation(root, method, node, namespacing)
        except UnusableError as error:
            skipped.append(Skipped(name, label, str(error), document.locate(error.path)))
        except RecursionError:
            skipped.append(Skipped(name, label, "its schemas nest too deeply", document.locate(node.path)))
        except ClashError as error:
            hint = "Set `namespacing: true`, which names a nested field by its whole path."
            clashes.append(UsageError(f"{label}: {error}", position=document.locate(node.path), hint=hint))
    if clashes:
        raise clashes[0] if len(clashes) == 1 else InvalidInputError(clashes)
    if not offered:
        position = skipped[0].position if skipped else document.locate(("paths",))
        reasons = "".join(f"\n  {entry}" for entry in skipped)
        raise UsageError(f"the document has no operation that can be offered{reasons}", position=position)
    return offered, skipped


def _check_version(root: ApiNode) -> None:
    if not isinstance(root.value, dict) or not (version := root["openapi"] or root["swagger"]):
        raise UnusableError(root, "this is not an OpenAPI document: it has no `openapi` or `swagger` key")
    if not re.match(r"[23](\.|$)", str(version.value)):
        raise UnusableError(version, f"OpenAPI {version.value} is not supported; 2.0, 3.0 and 3.1 are")


def _find(root: ApiNode) -> Iterator[tuple[str, str, ApiNode]]:
    """Yield each method and path with its path item. An unreadable item comes once, with no method."""
    for key, node in root["paths"].items():
        if not key.startswith("x-"):
            try:
                methods = [method for method, _ in node.resolved().items() if method in _METHODS]
            except UnusableError:
                methods = [""]
            yield from ((method, _path(key)[0], node) for method in methods)


def _path(key: str) -> tuple[str, Query]:
    path, query = split_query(key)
    return "/" + path.removeprefix("/"), query


def _name(method: str, path: str, path_item: ApiNode) -> str:
    operation = path_item.resolved()[method].value if method else None
    if isinstance(operation, dict) and re.search("[A-Za-z0-9]", str(operation.get("operationId") or "")):
        return valid_name(str(operation["operationId"]))
    return valid_name("_".join(re.findall("[A-Za-z0-9]+", method + PLACEHOLDER.sub(r" by \1 ", path))))


def _operation(root: ApiNode, method: str, path_item: ApiNode, namespacing: bool) -> Operation:
    path, query = _path(str(path_item.path[-1]))
    path_item = path_item.resolved()
    node, schemas = path_item[method], Schemas()
    nodes = declared(path_item, node)
    parameters = read_parameters(path, nodes, schemas)
    query |= _signature(parameters)
    parameters = [given for given in parameters if given.place != "query" or given.name not in query]
    body = read_body(node, nodes, node["consumes"] or root["consumes"], schemas)
    texts = dict.fromkeys(node[key].read(str, "").strip() for key in ("summary", "description"))
    return Operation(
        method=method.upper(),
        path=path,
        server=_swagger_server(root, node) if root["swagger"] else _server(node, path_item, root),
        description="\n".join(filter(None, texts)),
        query=query,
        arguments=name_arguments(parameters, body, namespacing),
        body=body,
        definitions=schemas.definitions(),
    )


def _signature(parameters: list[Parameter]) -> Query:
    """Return the fixed query of an Azure Logic App, which lists its signature as parameters of one value."""
    query = {parameter.name: parameter.schema for parameter in parameters if parameter.place == "query"}
    fixed = {}
    for name in (n for n in query if n == "api-version" or (n in _SIGNATURE and "sig" in query)):
        choices = query[name].get("enum", [query[name].get("const")])
        value = query[name].get("default", choices[0] if len(choices) == 1 else None)
        if value is not None:
            fixed[name] = f"{name}={quote(value_text(value), safe='%')}"
    return fixed


def _server(*owners: ApiNode) -> str:
    if not (server := next((server for owner in owners for server in owner["servers"]), None)):
        return "/"

    def default(variable: re.Match[str]) -> str:
        value = server["variables"][variable[1]]["default"].value
        return variable[0] if value is None else value_text(value)

    return PLACEHOLDER.sub(default, server["url"].read(str))


def _swagger_server(root: ApiNode, operation: ApiNode) -> str:
    path = "/" + root["basePath"].read(str, "").lstrip("/")
    if not (host := root["host"].read(str, "")):
        return path
    schemes = [scheme.value for scheme in operation["schemes"] or root["schemes"]]
    scheme = next((f"{name}:" for name in ("https", "http") if name in schemes), "")
    return f"{scheme}//{host}{path}"
