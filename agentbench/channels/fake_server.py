"""What the fake model does as a real server would, whatever its script says."""

from collections.abc import Callable
from itertools import dropwhile
from typing import Any

from agentbench.channels import endpoints
from agentbench.channels.routes import is_for_embeddings
from agentbench.errors import CaseError
from agentbench.wire import (
    Format,
    ModelError,
    Reply,
    Request,
    Response,
    chat,
    encode_body,
    history_of,
    responses,
)
from agentbench.wire.parts import Json, objects, whole_response

_RUN_BY_THE_AGENT = (None, "function", "custom", "namespace")
_BYTES_PER_TOKEN = 4


def history_error(wire: Format, body: Json, stored: dict[str, Response]) -> ModelError | None:
    """Return the error that a real server gives for a call without a result, or a result without a call."""
    flaw = None
    if wire is chat:
        flaw = _unpaired_in_messages(objects(body.get("messages")))
    elif wire.NAME in ("anthropic", "bedrock"):
        history = history_of(wire, body)
        if wire.has_stored_history(body):  # The server holds the calls that its first results answer.
            history = list(dropwhile(lambda message: message["role"] == "tool", history))
        flaw = _unpaired_in_messages(history)
    elif wire is responses:
        items = objects(body.get("input"))
        if previous := stored.get(str(body.get("previous_response_id"))):
            items = [*_whole(previous)["output"], *items]
        flaw = _unpaired_in_items(items, responses.has_stored_history(body) and not previous)
    if not flaw:
        return None
    hint = "Follow each call with its result, and keep the two together when you shorten the history."
    error = ModelError(f"the agent sent a history that a real server refuses: {flaw}", 400, hint=hint)
    error.kind = "crash"
    return error


def _unpaired_in_messages(messages: list[Json]) -> str | None:
    waiting: list[Any] = []
    asked: list[Any] = []
    for message in messages:
        if message.get("role") != "tool":
            if waiting:
                break
            calls = message.get("tool_calls")
            asked = [call.get("id") for call in objects(calls)] if calls else []
            waiting = asked.copy()
        elif (call_id := message.get("tool_call_id")) in waiting:
            waiting.remove(call_id)
        elif call_id not in asked:
            return f"the result for `{call_id}` follows no such call"
    return f"the call `{waiting[0]}` is not followed by its result" if waiting else None


def _unpaired_in_items(items: list[Json], is_stored: bool) -> str | None:
    kinds = ("function_call", "custom_tool_call")
    calls = [item.get("call_id") for item in items if item.get("type") in kinds]
    results = [item.get("call_id") for item in items if item.get("type") in [f"{k}_output" for k in kinds]]
    flaws = [f"the call `{call}` is not followed by its result" for call in calls if call not in results]
    if not is_stored:
        flaws += [f"the result for `{call}` follows no such call" for call in results if call not in calls]
    return flaws[0] if flaws else None


def id_of(response: Response) -> str | None:
    """Return the id under which a real server would store this response, if it is of a format that does."""
    body = _whole(response)
    return body["id"] if body.get("object") == "response" else None


def _whole(response: Response) -> Json:
    """Return a response's body. In the Responses format, a stream's last event repeats it."""
    last = response.events[-1].data if response.events else None
    body = last.get("response") if isinstance(last, dict) else response.body
    return body if isinstance(body, dict) else {}


def may_host_tools(body: Json) -> bool:
    for tool in objects(body.get("tools")):
        if tool.get("type") not in _RUN_BY_THE_AGENT:
            return True
    return "mcp_servers" in body


def with_hosted_calls(
    step: Reply, wire: Format, request: Request, next_step: Callable[[], Reply | None]
) -> tuple[Reply, Response]:
    """Answer with this step and the next ones, for as long as they only call tools that the provider runs."""
    while True:
        response = wire.write_reply(step, request.body, request.url)
        reply = wire.read_reply(response)
        goes_on = not reply.text and not reply.stop and all(call.hosted for call in reply.calls)
        if not (step.calls and goes_on and (more := next_step())):
            return reply, response
        step = Reply(more.text, step.calls + more.calls)


def answer_other_endpoint(request: Request, stored: dict[str, Response]) -> Response:
    """Answer a request that takes no step. `stored` has the earlier responses, by their ids."""
    if is_for_embeddings(request):
        from agentbench.wire import embeddings

        return embeddings.write(request.body)
    if endpoints.counts_tokens(request):
        return whole_response({"input_tokens": len(encode_body(request.body)) // _BYTES_PER_TOKEN})
    if response := stored.get(endpoints.response_id(request) or ""):
        return whole_response(_whole(response))
    message = f"the fake model cannot answer {request.method} {request.url.partition('?')[0]}"
    raise CaseError("script", message, hint="Record this case with a real model.")
