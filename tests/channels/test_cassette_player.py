import json
import re

import pytest
import yaml

from agentbench.channels import Interaction
from agentbench.channels.cassettes import Cassette, Player, dumps, loads
from agentbench.errors import CaseError
from agentbench.redaction import Redactor
from agentbench.wire import Request, Response

KEY = "sk-proj-Zq81xLm4Tt09aBcD"
URL = "https://api.example/v1/chat/completions"
FORM = {"content-type": "application/x-www-form-urlencoded"}


def ask(user="Hi", system="Be kind.", *, url=URL, more=(), **fields):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}, *more]
    return Request("POST", url, {"model": "m", "messages": messages, **fields})


def get(url="https://h/", body=None, **headers):
    return Request("GET" if body is None else "POST", url, body, headers)


def upload(boundary, content):
    body = b'--%b\r\nContent-Disposition: form-data; name="f"\r\n\r\n%b\r\n--%b--\r\n'
    headers = {"content-type": f"multipart/form-data; boundary={boundary.decode()}"}
    return get(body=body % (boundary, content, boundary), **headers)


def calls(ids, results):
    made = [
        {"id": i, "function": {"name": "f", "arguments": json.dumps({"n": n})}} for n, i in enumerate(ids)
    ]
    answers = [{"role": "tool", "tool_call_id": i, "content": result} for i, result in results]
    return ask(more=[{"role": "assistant", "tool_calls": made}, *answers])


def tools(*names, description="Does it."):
    return ask(
        tools=[{"type": "function", "function": {"name": n, "description": description}} for n in names]
    )


def kind_of(request):
    return (
        "stub"
        if request.method == "CALL"
        else "http"
        if re.search(r"(?i)//(.*@)?h\b", request.url)
        else "model"
    )


def player(*requests, volatile=()):
    """Recorded with the key set, replayed without it. Each response holds its recording's number."""
    recorded = [Interaction(r, Response(body=[n]), kind_of(r)) for n, r in enumerate(requests)]
    return Player(loads(dumps(Cassette(recorded), Redactor({"A_KEY": KEY})), "x"), volatile, Redactor({}))


def play(player, *requests):
    return [player.play(request, kind_of(request)).body[0] for request in requests]


def miss(player, request):
    with pytest.raises(CaseError) as caught:
        play(player, request)
    assert caught.value.kind == "cassette"
    return caught.value


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        (ask(), ask(url="http://localhost:9/openai/deployments/d/chat/completions?api-version=1")),
        (ask(url="https://a.example/v1/audio/speech"), ask(url="https://b.example/x/v1beta/audio/speech")),
        (ask(a=1, b=(2,)), ask(b=[2.0], a=1)),
        (ask(prompt_cache_key="a"), ask(prompt_cache_key="b")),
        (calls("ab", ["a1", "b2"]), calls("xy", ["y2", "x1"])),
        (ask(f"Use {KEY} or {KEY}."), ask("Use  or ${A_KEY}.")),
        (ask(extra={KEY: 1}), ask(extra={"other": 1})),
        (get("https://h/a b?x=1&y=a+b"), get("https://H:443/a%20b?y=a%20b&x=1")),
        (get(f"https://h/?q=1&apikey={KEY}"), get("https://h/?q=1")),
        (get(f"https://h/bot{KEY}/send"), get("https://h/botNone/send")),
        (get("https://me:opensesame@h/", authorization="Bearer x"), get(accept="*/*", traceparent="1")),
        (get(body={"password": "abc", "n": 1}), get(body={"password": None, "n": 1})),
        (get(body="a=1&client_secret=abc", **FORM), get(body="a=1", **FORM)),
        (get(body="a=1&b=2", **FORM), get(body="b=2&a=1", **FORM)),
        (upload(b"one", b"\xff"), upload(b"two", b"\xff")),
        (Request("CALL", "stub://f", {"a": 1, "b": KEY}), Request("CALL", "stub://f", {"b": "", "a": 1})),
    ],
)
def test_what_is_left_aside(recorded, sent):
    tape = player(recorded)
    assert play(tape, sent) == [0]
    tape.check_finished()


@pytest.mark.parametrize(
    ("recorded", "sent", "detail"),
    [
        (ask(n=1), ask(n=True), "changed: the field `n`\n  recorded  1\n  now       true"),
        (ask(n=[0]), ask(n=[False]), "changed: the field `n[0]`"),
        (ask(n=4), ask(n="4"), 'changed: the field `n`\n  recorded  4\n  now       "4"'),
        (ask(), ask(n=None), "added: the field `n`\n  null"),
        (ask(), ask(model="other"), "changed: the field `model`"),
        (ask(), ask(url="https://api.example/v1/completions"), "changed: the endpoint"),
        (ask("Hi"), ask("Hi\n"), 'changed: a message of the user\n  recorded  "Hi"\n  now       "Hi\\n"'),
        (ask(), ask(more=[{"role": "user", "content": "So?"}]), 'added: a message of the user\n  "So?"'),
        (calls("ab", ["a1", "b2"]), calls("ab", ["b1", "a2"]), "changed: a tool's result"),
        (tools("a", "c"), tools("a", "b", "c"), "added: the tool `b`"),
        (tools("a", "b"), tools("a", "c"), "removed: the tool `b`\nadded: the tool `c`"),
        (tools("a"), ask(), "removed: the tool `a`"),
        (tools("a"), tools("a", description="Does."), "changed: `description` of the tool `a`"),
        (
            tools(*"abcde"),
            tools(),
            "removed: the tool `a`\nremoved: the tool `b`\nremoved: the tool `c`\nand",
        ),
        (ask(f"a{KEY}a"), ask("a"), "changed: a message of the user"),
        (ask(f"Use {KEY} now"), ask("Now Use x now"), "changed: a message of the user"),
        (ask(f"Key {KEY}"), ask("Key None, and the refund failed"), "changed: a message of the user"),
        (ask(f"{KEY} is set, {KEY}"), ask("No key is set, None"), "changed: a message of the user"),
        (get(f"https://h/bot/{KEY}"), get("https://h/bot//delete"), "changed: the path"),
        (get("https://h/a%2Fb"), get("https://h/a/b"), "changed: the path"),
        (ask("<redacted>"), ask("anything"), "changed: a message of the user"),
        (ask(password="a"), ask(password="b"), "changed: the field `password`"),
        (get(), get("https://h:8443/"), "changed: the host"),
        (get(), get("https://h/v1"), "changed: the path"),
        (get(), Request("DELETE", "https://h/"), "changed: the method"),
        (get("https://h/?key=color"), get("https://h/?key=size"), "changed: the query parameter `key`"),
        (get("https://h/?to=a&to=b"), get("https://h/?to=b&to=a"), "changed: the query parameter `to[0]`"),
        (get(accept="text/csv"), get(accept="text/html"), "changed: the header `accept`"),
        (
            get(body={}),
            get(body={"password": "abc"}),
            'added: the field `password`\n  "<redacted:credential>"',
        ),
        (upload(b"one", b"\xff"), upload(b"one", b"\xfe"), "changed: the body, which is binary"),
        (Request("CALL", "stub://f", {"a": 1}), Request("CALL", "stub://g", {"a": 1}), "changed: the stub"),
    ],
)
def test_what_is_a_difference(recorded, sent, detail):
    error = miss(player(recorded), sent)
    assert "differs from the recorded one" in error.message
    assert error.detail.startswith(detail) and not error.hint


def test_each_recording_plays_once_and_equal_ones_in_order():
    tape = player(ask("a"), get(), ask("b"), ask("a"))
    assert play(tape, ask("b"), ask("a"), ask("a"), get()) == [2, 0, 3, 1]
    assert "one more request to the model than was recorded" in miss(tape, ask("a")).message
    assert miss(tape, get("https://h/x?city=Oslo")).detail == "GET h/x"


def test_a_placeholder_does_not_take_the_request_of_another_recording():
    tape = player(get(f"https://h/users/{KEY}"), get("https://h/users/me"))
    assert play(tape, get("https://h/users/me"), get("https://h/users/")) == [1, 0]


def test_a_placeholder_stands_for_a_known_secret_of_any_shape_and_for_nothing_beside_it():
    def tape():
        recorded = Interaction(ask("Use <redacted:A_KEY>:<redacted:B_KEY>"), Response(body=[0]))
        return Player(Cassette([recorded]), (), Redactor({"A_KEY": "a1/b2:c3 d4&e5", "OTHER_KEY": KEY}))

    assert play(tape(), ask(f"Use a1/b2:c3 d4&e5:{KEY}")) == [0]
    assert "-admin" in miss(tape(), ask(f"Use a1/b2:c3 d4&e5:{KEY}-admin")).detail


def test_no_cassette_and_a_request_that_never_came():
    assert miss(Player(None, (), Redactor({})), ask()).message == "no cassette has been recorded"
    tape = player(ask(), Request("CALL", "stub://send_mail", {}))
    play(tape, ask())
    with pytest.raises(CaseError, match="a recorded call of a stub never came") as caught:
        tape.check_finished()
    assert (caught.value.kind, caught.value.detail) == ("cassette", "send_mail(…)")


def test_one_edit_reads_the_same_in_every_case():
    rules = "Check for a table before you book one. " * 20
    before, after = (
        f"{rules}You are the {word} of a small restaurant. {rules}" for word in ("host", "owner")
    )
    errors = [
        miss(
            player(ask("Other", "Other agent."), ask(user, before), ask(user, before, n=2)), ask(user, after)
        )
        for user in ("A table for two.", "Good evening!")
    ]
    assert errors[0].message == errors[1].message
    assert {error.detail for error in errors} == {
        "changed: the instructions\n"
        '  recorded  "…You are the host of a small…"\n'
        '  now       "…You are the owner of a small…"'
    }


def test_a_difference_shows_no_secret_and_skips_placeholders():
    recorded = ask(f"The key is {KEY}, and then some more words come, then cats")
    error = miss(player(recorded), ask("The key is None, and then some more words come, then dogs"))
    assert "cats" in error.detail and "None" not in error.detail
    tape = Player(Cassette([Interaction(ask("a"), Response())]), (), Redactor({"A_KEY": KEY}))
    assert '"<redacted:A_KEY>"' in miss(tape, ask(KEY)).detail


def test_credentials_are_learned_on_replay_too():
    redactor = Redactor({})
    tape = Player(Cassette([Interaction(get(), Response(), "http")]), (), redactor)
    tape.play(get(authorization="Bearer opensesame"), "http")
    assert redactor.text("opensesame") == "<redacted:credential>"


def test_volatile_text_is_left_aside_and_nothing_else():
    def tape():
        return player(ask(f"Run 12 with {KEY}, s={KEY}", n=12), get("https://h/7?t=8"), volatile=[r"\d+"])

    assert play(tape(), ask("Run 345 with 9, s=", n=12), get("https://h/70?t=80")) == [0, 1]
    assert "Walk" in miss(tape(), ask("Walk 345 with 9, s=", n=12)).detail
    assert "`n`" in miss(tape(), ask("Run 12 with 9, s=", n=13)).detail
    assert play(player(ask(f"s={KEY}!x b"), volatile=[r"s=\S+"]), ask("s=1 b")) == [0]


@pytest.mark.parametrize(
    ("before", "after", "is_clock"),
    [
        ("2027-01-02", "2027-01-03", True),
        ("2027-01-02T10:00:01.5+00:00", "2027-01-02T10:07:44.25+00:00", True),
        ("Saturday, January 2, 2027 at 9:15 AM", "Monday, February 1, 2027 at 10:00 PM", True),
        ("02/01/2027", "03/01/2027", True),
        ("1798880000", "1798880099", True),
        ("0b1e7c3a-52f4-4c57-9d0e-1a2b3c4d5e6f", "f3a9d2c1-0000-4c57-8d0e-6f5e4d3c2b1a", False),
    ],
)
def test_the_suggested_volatile_list_works(before, after, is_clock):
    recorded, sent = ask(system=f"It is {before}. Be kind."), ask(system=f"It is {after}. Be kind.")
    hint = miss(player(recorded), sent).hint
    assert ("`now:`" in hint) == is_clock
    volatile = yaml.safe_load(re.search("`(volatile: .*)`", hint)[1])["volatile"]
    assert play(player(recorded, volatile=volatile), sent) == [0]


def test_another_order_points_to_a_set():
    error = miss(player(ask(system="Sell tea, milk.")), ask(system="Sell milk, tea."))
    assert error.detail.startswith("changed: the instructions") and "`set`" in error.hint


@pytest.mark.parametrize(
    "offer",
    [
        lambda names: {"tools": [{"function": {"name": name}} for name in names]},
        lambda names: {"tools": [{"name": name} for name in names]},
        lambda names: {"tools": [{"functionDeclarations": [{"name": name} for name in names]}]},
        lambda names: {"toolConfig": {"tools": [{"toolSpec": {"name": name}} for name in names]}},
    ],
)
def test_tools_may_come_in_any_order(offer):
    assert play(player(ask(**offer("ab"))), ask(**offer("ba"))) == [0]
    assert "stale" in miss(player(ask(**offer("ab"))), ask(**offer("ca"))).message


def test_a_time_that_is_a_number_can_only_be_fixed():
    hint = miss(player(get(body={"at": 1798880000})), get(body={"at": 1798880099})).hint
    assert "`now:`" in hint and "volatile" not in hint
