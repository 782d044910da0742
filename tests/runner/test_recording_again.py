"""Recording a stale case pays only for what changed, and leaves a small diff."""

from dataclasses import replace
from difflib import ndiff
from uuid import uuid4

import pytest
from support.loopback import ModelServer

from agentbench.channels import Interaction
from agentbench.channels.cassettes import Cassette, dumps
from agentbench.channels.cassettes.codec import loads
from agentbench.channels.cassettes.prefix import can_continue
from agentbench.channels.cassettes.stable_ids import with_old_ids
from agentbench.redaction import Redactor
from agentbench.wire import Event, Reply, Request, Response, ToolCall, anthropic, chat, responses

SUITE = """
    model: priced
    volatile: ['cart-\\w+']
    agent:
      instructions: You are polite.
      plugins: {shop: "shop.py:Shop"}
    always: {reply: {$contains: Done.}}
    cases:
      - {name: plain, turns: [user: find, user: find, user: first]}
      - {name: recorded, stubs: {find: recorded}, turns: [user: find, user: first]}
      - {name: volatile, turns: [user: cart, user: first]}
      - {name: quoted, turns: [user: quote, user: first]}
"""
SHOP = """
    import os
    from agentbench import kernel_function

    class Shop:
        @kernel_function
        def find(self):
            return "found"

        @kernel_function
        def cart(self):
            return "cart-" + os.urandom(4).hex()

        @kernel_function
        def quote(self):
            return "cart-q" + os.urandom(4).hex()
"""


def model(body):
    said = body["messages"][-1]["content"]
    calls = [ToolCall(f"call_{uuid4().hex}", said, "{}")] * (said in ("find", "cart", "quote"))
    text = "Done." + said.removeprefix("cart-") * said.startswith("cart-q")
    response = chat.write_reply(Reply("" if calls else text, calls, 900, 100), body)
    return replace(response, body=response.body | {"id": uuid4().hex, "created": uuid4().int % 10**9})


def test_only_what_changed_is_paid_for_and_shows_in_the_cassette(project):
    project.write("agentbench.toml", '[models.priced]\nmodel = "openai:m"\nprice = {input = 1, output = 1}')
    project.write("suites/s.yaml", SUITE)
    project.write("suites/shop.py", SHOP)
    with ModelServer(model) as server:
        project.use(server)
        assert "cannot be estimated" in project.record().out
        server.requests.clear()
        project.edit("suites/s.yaml", "first", "second")
        ran = project.record()
        # One request each of `plain` and `volatile`, all three of `recorded`, and two of `quoted`.
        assert (ran.code, len(server.requests)) == (0, 7), ran
        assert "about 6,000 tokens and $0.006." in ran.out
        assert "ran twice" in ran["plain"]["notes"][0] and ran["plain"]["usage"]["model_calls"] == 5

        before = project.cassettes()
        project.edit("suites/s.yaml", "polite", "kind")
        assert project.record("-k", "plain").code == 0
    [lines] = [
        ndiff(text.decode().splitlines(), path.read_text().splitlines())
        for path, text in before.items()
        if "plain" in path.name
    ]
    [changed] = [line for line in lines if line[0] == "+" and '"seconds"' not in line]
    assert "You are kind." in changed
    assert project.run("-k", "plain").code == 0


@pytest.mark.parametrize("stream", [False, True])
def test_instructions_that_every_answer_repeats_are_stored_once(stream):
    def cassette(instructions):
        request = Request("POST", "http://m/v1/responses", {"instructions": instructions, "input": "Hi"})
        answer = {"instructions": instructions, "output": []}
        events = [Event({"type": name, "response": answer}, name) for name in ("created", "completed")]
        return Cassette([Interaction(request, Response(events=events) if stream else Response(200, answer))])

    text = dumps(cassette("Be kind."), Redactor({}))
    assert text.count("Be kind.") == 1
    read = loads(text, "c")
    assert (read.interactions, read.metadata["format"]) == (cassette("Be kind.").interactions, 2)


def test_one_more_word_moves_no_line():
    def text(length, old=""):
        request = Request("POST", "http://m", {"messages": [{"role": "system", "content": "x" * length}]})
        return dumps(Cassette([Interaction(request, Response())]), Redactor({}), old_text=old)

    for length in range(150):
        for other in (length + 12, max(length - 12, 0)):
            assert text(other, text(length)).count("\n") == text(length).count("\n")


def exchanges(wire, stream, tag, result="ok", **more):
    """Make a call and the answer to its result, with `tag` in every id."""
    url = {chat: "chat/completions", anthropic: "messages", responses: "responses"}[wire]
    body = {"model": "m", "max_tokens": 9, "stream": stream, wire.HISTORY_KEY: []} | more
    history = [{"role": "tool", "tool_call_id": f"call_{tag}", "content": result}]
    replies = Reply("", [ToolCall(f"call_{tag}", "find", '{"id": "7"}')], 5, 5), Reply("All done.", [], 5, 5)
    bodies = body, body | {wire.HISTORY_KEY: history}
    return [
        Interaction(Request("POST", f"http://m/v1/{url}", body), wire.write_reply(reply, body))
        for body, reply in zip(bodies, replies, strict=True)
    ]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("wire", [chat, anthropic, responses])
def test_the_same_answer_keeps_its_ids(wire, stream):
    old = exchanges(wire, stream, "old")
    assert with_old_ids(exchanges(wire, stream, "new"), old) == old


def test_usage_is_fresh_and_a_stream_that_is_cut_elsewhere_stays():
    def stream(id, tokens, *pieces):
        chunks = [{"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces]
        chunks += [{"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"prompt_tokens": tokens}}]
        request = Request("POST", "http://m/v1/chat/completions", {"messages": []})
        return [Interaction(request, Response(events=[Event({"id": id} | chunk) for chunk in chunks]))]

    old = stream("old", 1, "Hel", "lo")
    assert with_old_ids(stream("new", 2, "H", "el", "lo"), old) == stream("old", 2, "Hel", "lo")
    assert with_old_ids(stream("new", 2, "Bye"), old) == stream("new", 2, "Bye")


@pytest.mark.parametrize("how", [{"previous_response_id": "resp_1"}, {"result": "Ticket call_new."}])
def test_ids_stay_fresh_where_something_hangs_on_them(how):
    new = exchanges(responses, False, "new", **how)
    assert with_old_ids(new, exchanges(responses, False, "old", **how)) == new


def test_no_live_request_follows_a_placeholder_or_state_at_the_provider():
    plain, stored = exchanges(responses, False, "a"), exchanges(responses, False, "a", conversation="c")
    thinks = replace(plain[0], response=Response(body={"output": [{"type": "reasoning", "id": "rs_1"}]}))
    assert can_continue(plain, plain[0].request)
    assert not can_continue(plain, stored[0].request)
    for played in (stored, [thinks], exchanges(chat, False, "a", "<redacted:KEY>")):
        assert not can_continue(played, None)
