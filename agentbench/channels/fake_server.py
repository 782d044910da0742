"""What the fake model does as a real server would, whatever its script says."""

from itertools import dropwhile
from typing import Any

from agentbench.channels import endpoints
from agentbench.channels.request_shapes import shape_flaw
from agentbench.errors import CaseError
from agentbench.wire import Format, ModelError, Request, Response, chat, encode_body, history_of
from agentbench.wire.histories import has_stored_history
from agentbench.wire.parts import Json, objects, whole_response

_BYTES_PER_TOKEN = 4


def adds_valid_messages(body: Json, accepted: list[Any]) -> bool:
    """Tell whether a Chat Completions request only adds valid messages to those that were accepted before.

    Checking the whole history for each request would take time by the square of a conversation.
    """
    messages = body.get("messages")
    if not isinstance(messages, list) or messages[: len(accepted)] != accepted:
        return False
    return history_error(chat, {"messages": messages[len(accepted) :]}, {}) is None


def history_error(wire: Format, body: Json, stored: dict[str, Json]) -> ModelError | None:
    """Return the error that a real server gives for a malformed message, or an unpaired call or result."""
    if malformed := shape_flaw(wire.NAME, body):
        return _refusal(*malformed)
    flaw = None
    if wire is chat:
        flaw = _unpaired_in_messages(objects(body.get("messages")))
    elif wire.NAME in ("anthropic", "bedrock"):
        history = history_of(wire, body)
        if has_stored_history(body):  # The server holds the calls that its first results answer.
            history = list(dropwhile(lambda message: message["role"] == "tool", history))
        flaw = _unpaired_in_messages(history)
    elif wire.NAME == "responses":
        items = objects(body.get("input"))
        if previous := stored.get(str(body.get("previous_response_id"))):
            items = [*previous["output"], *items]
        flaw = _unpaired_in_items(items, has_stored_history(body) and not previous)
    if not flaw:
        return None
    hint = "Follow each call with its result, and keep the two together when you shorten the history."
    return _refusal(flaw, hint)


def _refusal(flaw: str, hint: str) -> ModelError:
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


def store(response: Response, stored: dict[str, Json]) -> None:
    """Keep a reply in the Responses format for later requests. A stream's last event repeats all of it."""
    if response.status == 200:
        body = response.events[-1].data["response"] if response.events else response.body
        stored[body["id"]] = body


def answer_other_endpoint(request: Request, stored: dict[str, Json]) -> Response:
    """Answer a request that takes no step. `stored` has the earlier responses, by their ids."""
    if endpoints.is_for_embeddings(request):
        from agentbench.wire import embeddings

        return embeddings.write(request.body)
    if endpoints.counts_tokens(request):
        return whole_response({"input_tokens": len(encode_body(request.body)) // _BYTES_PER_TOKEN})
    if body := stored.get(endpoints.response_id(request)):
        return whole_response(body)
    message = f"the fake model cannot answer {request.method} {request.url.partition('?')[0]}"
    raise CaseError("script", message, hint="Record this case with a real model.")
