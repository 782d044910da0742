"""Loads a document, and binds its operations to a server."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from agentbench.errors import CaseError, Position, UsageError
from agentbench.files import read_text
from agentbench.kernel.function import Function
from agentbench.kernel.openapi.arguments import BodyField, describe
from agentbench.kernel.openapi.client import ApiRequest, RequestError, send
from agentbench.kernel.openapi.operations import Operation, Skipped, read_operations
from agentbench.kernel.openapi.parameters import Parameter
from agentbench.kernel.openapi.request import build_request
from agentbench.kernel.openapi.urls import Query, expand_url, origin, public_url, split_query
from agentbench.kernel.variables import expand
from agentbench.redaction import Redactor

MAX_DOCUMENT = 50_000_000  # bytes
MAX_RESULT = 2_000_000
_ERROR_EXCERPT = 2_000  # characters


@dataclass(frozen=True, slots=True)
class OpenApiPlugin:
    """Holds a function for each operation that can be offered."""

    functions: Sequence[Function]
    skipped: Sequence[Skipped]

    def __iter__(self) -> Iterator[Function]:
        return iter(self.functions)


def load_openapi(
    source: Path | str,
    *,
    base_url: str | None = None,
    headers: Mapping[str, str] | None = None,
    namespacing: bool = False,
) -> OpenApiPlugin:
    """Read an OpenAPI document from a file or a URL.

    `base_url` replaces the document's servers. `headers` go with every request to the API's origin.
    With `namespacing`, the body `{sender: {name}}` has the argument `sender_name` in place of `name`.
    URLs and header values may hold `${VARIABLE}`.
    """
    api = _Api(base_url, headers or {})
    if isinstance(source, str) and re.match(r"https?://|\$\{", source, re.IGNORECASE):
        file = public_url(source)
        text, api = _fetch(source, api)
    else:
        file = str(source)
        text = read_text(Path(source))
    operations, skipped = read_operations(text, file, namespacing)
    if not base_url:
        homes = Counter(split_query(api.url(operation))[0] for operation in operations.values())
        if (lacking := next((home for home in homes if not origin(home)), None)) is not None:
            message = f"the document's server, {public_url(lacking)}, is not a whole HTTP URL"
            raise UsageError(message, position=Position(file), hint="Set `base_url`.")
        api = replace(api, home=api.home or homes.most_common(1)[0][0])
    return OpenApiPlugin([_function(name, op, api) for name, op in operations.items()], tuple(skipped))


@dataclass(frozen=True, slots=True)
class _Api:
    """Knows where requests go, and which origin gets the user's credentials."""

    base_url: str | None
    headers: Mapping[str, str]
    home: str = ""  # without `base_url`: the document's URL, or a file's main server
    served_at: str = "https:"  # what a relative server is relative to

    def url(self, operation: Operation) -> str:
        if self.base_url:
            return expand_url(self.base_url)
        try:
            return urljoin(self.served_at, operation.server)
        except ValueError:
            return operation.server  # The caller reports that this is no URL.

    def query(self, operation: Operation, url: str) -> Query:
        """Return the part of the query that the model neither sees nor sets."""
        own = split_query(url)[1]
        home = expand_url(self.home)
        inherited = split_query(home)[1] if origin(home) == origin(url) else {}
        return inherited | (operation.query | own if self.base_url else own | operation.query)

    def credentials(self, url: str) -> dict[str, str]:
        if origin(url) != origin(expand_url(self.base_url or self.home)):
            return {}
        return {name: expand(value) for name, value in self.headers.items()}


def _fetch(source: str, api: _Api) -> tuple[str, _Api]:
    api, url = replace(api, home=source), expand_url(source)
    try:
        answer = send(ApiRequest("GET", _whole(url), {}), api.credentials(url), MAX_DOCUMENT)
        if not answer.ok:
            raise RequestError(f"{public_url(source)} answered {answer.phrase}")
    except RequestError as error:
        raise CaseError("setup", f"cannot fetch the OpenAPI document: {error}") from None
    return answer.text or "", replace(api, served_at=split_query(answer.url)[0])


def _whole(url: str) -> str:
    if origin(url) is None:
        hint = "Set the variable: a replay needs the address too." if "${" in url else ""
        raise CaseError("setup", f"{public_url(url)} is not a whole HTTP URL", hint=hint)
    return url


def _function(name: str, operation: Operation, api: _Api) -> Function:
    headers = {header.lower() for header in api.headers}
    fixed = api.query(operation, api.url(operation))

    def is_configured(argument: Parameter | BodyField) -> bool:
        if isinstance(argument, BodyField) or argument.place == "path":
            return False
        if argument.place == "query":
            return argument.name in fixed
        return (argument.name.lower() if argument.place == "header" else "cookie") in headers

    arguments = {
        key: argument for key, argument in operation.arguments.items() if not is_configured(argument)
    }
    schema = describe(arguments, operation.body, operation.definitions)
    invoke = partial(_invoke, replace(operation, arguments=arguments), api)
    return Function.from_schema(name, operation.description, schema, invoke)


def _invoke(operation: Operation, api: _Api, /, **values: Any) -> Any:
    url = _whole(api.url(operation))
    fixed, credentials = api.query(operation, url), api.credentials(url)
    answer = send(build_request(operation, split_query(url)[0], fixed, values), credentials, MAX_RESULT)
    if answer.text and (fixed or credentials):  # A server may quote the request, with its secrets.
        redactor = Redactor(os.environ)
        redactor.url("&".join(fixed.values()))
        redactor.headers(credentials)
        answer = replace(answer, text=redactor.text(answer.text))
    if answer.ok:
        return answer.result()
    message = f"{operation.method} {operation.path} answered {answer.phrase}"
    if api.headers and not credentials and answer.status in (401, 403):
        message += f" (`headers` are not sent to {public_url(url)}, unless it is the `base_url`)"
    raise RequestError(f"{message}: {answer.text[:_ERROR_EXCERPT]}" if answer.text else message)
