"""Sends a conversation's requests: to the service that the worker has started, or to a remote one."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from http.client import HTTPConnection, HTTPException
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from agentbench.agents.case_context import CaseContext
from agentbench.agents.outside.services.protocol import ServiceError, unexpected
from agentbench.agents.outside.services.requests import fill_request
from agentbench.agents.outside.services.started import service_for
from agentbench.errors import CaseError
from agentbench.intercept import own_traffic, upstream
from agentbench.intercept.hook_http_client import body_chunks
from agentbench.intercept.messages import HttpResponse, header
from agentbench.refs import describe
from agentbench.suite import each
from agentbench.templates import TemplateError, Variables
from agentbench.wire import EventParser, ModelError, Request, Response, check_size, decode_body, encode_body

Fill = Callable[[Variables], Request]  # builds a request, given the variables that depend on the client
_STARTS_AS_EVENTS = re.compile(rb"\s*((data|event|id|retry)?:|$)")


class ServiceClient:
    """One conversation's requests. It keeps their cookies, as a browser would."""

    session: str

    def __init__(self, context: CaseContext) -> None:
        self._context = context
        self._cookies: dict[str, str] = {}

    def post(self, body: Any = None, headers: Mapping[str, str] = {}, **variables: Any) -> Response:
        """Post the body, or else the suite's `request` with these variables. Raises ServiceError."""
        row = each.variables(self._context.case.row)

        def fill(more: Variables) -> Request:
            try:
                return fill_request(self._context.case.agent, row | variables | {**more}, body, headers)
            except TemplateError as error:
                hint = "Set the variable, in the environment or in `.env`." * ("env" in error.message)
                position = self._context.case.locate(("agent",))
                raise CaseError("setup", error.message, position=position, hint=hint or error.hint) from None

        response = self._exchange(fill)
        if not 200 <= response.status < 300:
            hint = "Redirects are not followed: set `url` to the final address." * (response.status < 400)
            raise unexpected(f"the service answered HTTP {response.status}", response, hint)
        return response

    def explained(self, error: ServiceError) -> CaseError:
        raise NotImplementedError

    def _exchange(self, fill: Fill) -> Response:
        raise NotImplementedError

    def _open(self, request: Request) -> HttpResponse:
        raise NotImplementedError

    def _send(self, request: Request) -> Response:
        if redactor := self._context.channel.routes.redactor:  # It learns the credentials.
            redactor.learn_headers(request.headers)
            redactor.url(request.url)
        if cookies := [*filter(None, [request.headers.get("cookie")]), *self._cookies.values()]:
            request = replace(request, headers=request.headers | {"cookie": "; ".join(cookies)})
        start = perf_counter()
        try:
            with own_traffic(), closing(self._open(request)) as real:
                response = _read(real)
        except (OSError, HTTPException, ModelError) as error:
            raise ServiceError(f"no whole answer came from the service: {describe(error)}") from None
        pairs = [value.partition(";")[0] for name, value in real.headers if name.lower() == "set-cookie"]
        self._cookies |= {pair.partition("=")[0]: pair for pair in pairs}
        response.seconds = perf_counter() - start
        return response


class StartedClient(ServiceClient):
    """Talks to a started service. That is the code under test, so only its own requests are recorded."""

    def __init__(self, context: CaseContext, program: str) -> None:
        super().__init__(context)
        self.session = str(uuid4())
        self._service = context.exits.enter_context(service_for(context, program))

    def explained(self, error: ServiceError) -> CaseError:
        return self._context.channel.fault or self._service.explained(error)

    def _exchange(self, fill: Fill) -> Response:
        request = fill({"env": self._context.env, "session": self.session, "port": self._service.port})
        self._service.is_busy = True
        response = self._send(request)
        self._service.is_busy = False
        return response

    def _open(self, request: Request) -> HttpResponse:
        """Use no proxy, and a new connection, since the service may have closed an idle one."""
        url = urlsplit(request.url)
        with ExitStack() as exits:
            connection = exits.enter_context(closing(HTTPConnection(url.netloc)))
            target = url._replace(scheme="", netloc="", path=url.path or "/", fragment="").geturl()
            connection.request(request.method, target, encode_body(request.body), request.headers)
            real = exits.enter_context(connection.getresponse())
            return HttpResponse(real.status, real.getheaders(), body_chunks(real), exits.pop_all().close)


class RemoteClient(ServiceClient):
    """Talks to a remote service and records it, with variables' names as values and a fixed session."""

    session = "a6e47be0-0000-4000-8000-000000000000"

    def __init__(self, context: CaseContext) -> None:
        super().__init__(context)
        self._real_session = str(uuid4())

    def explained(self, error: ServiceError) -> CaseError:
        return CaseError("outage", error.message, hint=error.hint, detail=error.detail)

    def _exchange(self, fill: Fill) -> Response:
        channel = self._context.channel
        exchange = channel.ask_service(fill({"env": _VariableNames(), "session": self.session}))
        if exchange.response is not None:
            return exchange.response
        request = fill({"env": self._context.env, "session": self._real_session})
        if not request.url.startswith(("http://", "https://")):
            raise CaseError("setup", "the agent's `url` does not start with http:// or https://")
        request.body = _replaced(request.body, self.session, self._real_session)
        response = self._send(request)
        for event in response.events or ():
            event.data = _replaced(event.data, self._real_session, self.session)
        response.body = _replaced(response.body, self._real_session, self.session)
        channel.finish(exchange, response)
        return response

    def _open(self, request: Request) -> HttpResponse:
        return upstream.send(request)


class _VariableNames(dict[str, str]):
    """Stands in for `env`. It has every variable, whose value is its own name."""

    def __missing__(self, name: str) -> str:
        return f"env.{name}"


def _replaced(value: Any, old: str, new: str) -> Any:
    return value if isinstance(value, bytes) else json.loads(json.dumps(value).replace(old, new))


def _read(real: HttpResponse) -> Response:
    """Read an answer to its end, or a stream to its last event, since a service may leave it open."""
    kind = header(real.headers, "content-type").lower()
    is_stream = kind.startswith("text/event-stream")
    parser, content, events = EventParser(), bytearray(), []
    for chunk in real.chunks:
        content += chunk
        check_size(len(content))
        for event in parser.feed(chunk) if is_stream else ():
            events.append(event)
            match event.data:
                case "[DONE]" | {"type": "RUN_FINISHED" | "RUN_ERROR"}:
                    return Response(real.status, None, {"content-type": kind}, events=events)
    if is_stream:
        events += parser.feed(b"\n\n")  # The last event may lack its blank line.
        if events or _STARTS_AS_EVENTS.match(content):
            return Response(real.status, None, {"content-type": kind}, events=events)
        kind = "text/plain"  # Many services stream bare text under the type of events.
    return Response(real.status, decode_body(bytes(content)), {"content-type": kind})
