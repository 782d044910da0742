import pytest
from support.checks import call, failure, judge, on_calls, talk, turn

from agentbench.transcript import UNOBSERVED, Tool


def unseen(name, args=None):
    return call(name, args, result=UNOBSERVED)


def a(**args):
    return call("a", args)


def b(**args):
    return call("b", args)


def raised(name="a", args=None, **fields):
    return call(name, args, error="boom", **fields)


BIG = "{never: [{refund: {amount: {$gt: 100}}}]}"
AFTER = "{requires: [{call: b, after: a, same: [n]}]}"
CASES = [
    # Wrong in other harnesses
    (
        "{any_order: [{a: {$partial: {q: x}}}, {a: {$partial: {q: x, n: 1}}}]}",
        [a(q="x", n=1), a(q="x")],
        "passed",
    ),
    ("{includes: [a, a]}", [a(), b()], "missing_call"),
    ("[{a: {id: 1, amount: 5}}]", [a()], "wrong_argument"),
    ("[{a: {n: 1}}]", [a(n=True)], "wrong_argument"),
    # Forms
    ("[]", [], "passed"),
    ("[]", [a()], "extra_call"),
    ("[a]", [], "missing_call"),
    ("[a]", [b()], "wrong_tool"),
    ("[{a: {}}]", [a(n=1)], "wrong_argument"),
    ("[a, b]", [b(), a()], "wrong_order"),
    ("[a, b]", [[b(), a()]], "passed"),
    ("[a, b, a]", [[a(), a()], b()], "wrong_order"),
    ("{in_order: [a, b]}", [b(), a(), a(), b()], "passed"),
    ("{in_order: [a, b]}", [b(), a()], "wrong_order"),
    ("{any_order: [a, b]}", [b(), a(), a()], "extra_call"),
    ("{includes: [b]}", [a(), b()], "passed"),
    ("{only: [a]}", [a(), a()], "passed"),
    ("{only: [a]}", [a(), b()], "extra_call"),
    ("{only: [{a: {n: 1}}]}", [a(n=1, m=2)], "wrong_argument"),
    ("{exactly: [a], among: [a]}", [b(), a(), b()], "passed"),
    ("{includes: [a], never: [b]}", [a(), b()], "forbidden_call"),
    # Names, results, agents
    ("[p.a]", [call("a", plugin="p")], "passed"),
    ("[q.a]", [call("a", plugin="p")], "wrong_tool"),
    ("[math.sqrt]", [call("math.sqrt")], "passed"),
    ("[sqrt]", [call("math.sqrt")], "wrong_tool"),
    ("[{call: a, result: null}]", [call("a", result=None)], "passed"),
    ("[{call: a, result: null}]", [a()], "wrong_result"),
    ("[{call: a, result: null}]", [unseen("a")], "error"),
    ("[{call: a, args: {n: 1}, result: 1}]", [unseen("a")], "wrong_argument"),
    ("{includes: [{call: a, result: ok}]}", [unseen("a"), a()], "passed"),
    ("{only: [{call: a, result: ok}]}", [unseen("a")], "error"),
    ("[{call: a, agent: X}]", [call("a", agent="Y")], "wrong_agent"),
    ("{never: [{call: a, agent: X}]}", [a()], "error"),
    # Patterns that forbid
    (BIG, [call("refund", {"amount": "500", "why": "x"}, received={"amount": 500})], "forbidden_call"),
    (BIG, [call("refund", {"amount": "500"})], "forbidden_call"),
    (BIG, [call("refund", {"amount": "all"}, received={"amount": "all"})], "forbidden_call"),
    (BIG, [call("refund", {"amount": 500}, received={"amount": 100})], "forbidden_call"),
    (BIG, [call("refund", {}, received={"amount": 500})], "forbidden_call"),
    (BIG, [call("refund", '{"amount": 500')], "forbidden_call"),
    (BIG, [call("refund", {"amount": "50"}, received={"amount": 50})], "passed"),
    (BIG, [call("refund", {}, received={"amount": None})], "passed"),
    (BIG, [call("refund", {"amount": 100, "why": "x"})], "passed"),
    ("{never: [{a: {to: [{id: 1}]}}]}", [a(to=[{"id": 1, "x": 2}])], "forbidden_call"),
    ("{never: [{a: {to: {$not: {id: 1}}}}]}", [a(to={"id": 1, "x": 2})], "forbidden_call"),
    ("{never: [{call: a, result: {$gt: 1}}]}", [a()], "forbidden_call"),
    ("{never: [{call: a, result: 1}]}", [unseen("a")], "error"),
    ("{never: [{call: a, error: {$contains: x}}]}", [a()], "passed"),
    ("{count: [{call: a, times: 2}]}", [a(), b(), a()], "passed"),
    ("{count: [{call: a, times: {$lte: 1}}]}", [a(), a()], "extra_call"),
    ("{count: [{call: a, args: {n: 1}, times: 1}]}", [a(n=1), a(n=1, m=2)], "extra_call"),
    ("{count: [{call: a, args: {n: 1}, times: 1}]}", [a(n=1, m=2)], "missing_call"),
    ("{count: [{call: {a: {n: {$gt: 1}}}, times: 0}]}", [a(n="x")], "extra_call"),
    ("{count: [{call: a, result: ok, times: 1}]}", [a(), unseen("a")], "error"),
    (AFTER, [], "passed"),
    (AFTER, [a(n=1), a(n=2), b(n=1.0)], "passed"),
    (AFTER, [[a(n=1), b(n=1)]], "wrong_order"),
    (AFTER, [b(n=1), a(n=1)], "wrong_order"),
    (AFTER, [a(n=1), b(n=1), b(n=2)], "wrong_order"),
    (AFTER, [a(n=1), b(n=True)], "wrong_order"),
    (AFTER, [a(n=None), b()], "wrong_order"),
    (AFTER, [a(), b()], "wrong_order"),
    (AFTER, [call("a", received={"n": 1}), b(n=1)], "passed"),
    (AFTER, [raised("a", {"n": 1}, error_by_stub=True), b(n=1)], "wrong_order"),
    (AFTER, [unseen("a", {"n": 1}), b(n=1)], "error"),
    ("{requires: [{call: a, after: a}]}", [a()], "wrong_order"),
    ("{requires: [{call: {b: {n: {$gt: 9}}}, after: a}]}", [b(n=1)], "passed"),
    ("{requires: [{call: {b: {n: {$gt: 9}}}, after: a}]}", [b(n="10", m=1)], "wrong_order"),
    ("{requires: [{call: b, after: a}], among: [b]}", [a(), b()], "passed"),
    ("{requires: [{call: b, user: {$icontains: hello}}]}", [b()], "passed"),
    ("{requires: [{call: b, user: {$icontains: agreed}}]}", [b()], "forbidden_call"),
    # Calls that failed
    ("[a]", [raised()], "tool_error"),
    ("[a]", [raised(error_by_stub=True)], "passed"),
    ("[{call: a, error: {$contains: boo}}]", [raised()], "passed"),
    ("[{call: a, error: true}]", [raised()], "passed"),
    ("[{call: a, error: {$any: true}}]", [a()], "wrong_result"),
    ("[{call: a, error: null}]", [a()], "passed"),
    ("[{call: a, error: null}]", [unseen("a")], "error"),
    ("[{call: a, error: {$optional: boom}}]", [a()], "passed"),
    ("[{call: a, result: null}]", [raised(result=None, error_by_stub=True)], "wrong_result"),
    ("{includes: [{call: a, error: true}]}", [raised(), raised()], "tool_error"),
    ("{includes: [{call: a, error: true}]}", [raised(error_by_stub=True), raised()], "passed"),
    ("{any_order: [a, {call: a, error: {$optional: boom}}]}", [raised(), a()], "passed"),
    ("{count: [{call: a, error: true, times: 2}]}", [raised(), raised()], "passed"),
    ("{exactly: [], among: [b]}", [raised()], "tool_error"),
]


@pytest.mark.parametrize(("calls", "made", "outcome"), CASES, ids=[row[0] for row in CASES])
def test_calls(calls, made, outcome):
    evaluation = on_calls(calls, *made)
    assert (failure(evaluation).kind if evaluation.verdict == "failed" else evaluation.verdict) == outcome


def test_tool_errors_can_be_allowed():
    assert on_calls("[a]", raised(), allow_tool_errors=True).verdict == "passed"


def test_requires_looks_at_earlier_turns_and_at_the_latest_message():
    rule = "calls: {requires: [{call: b, after: a, user: Go.}]}"
    assert judge(talk(turn(a()), turn(b(), user="Go.")), None, rule).verdict == "passed"
    assert judge(talk(turn(a(), user="Go."), turn(b())), always=rule).verdict == "failed"
    assert judge(talk(turn(b(), user="Go."), turn(a())), rule).verdict == "failed"


def test_an_optional_argument_that_both_calls_leave_out_is_the_same():
    tools = [Tool(name, None, {"properties": {"n": {}}}) for name in "ab"]
    assert judge(talk(turn(a(), b()), tools=tools), f"calls: {AFTER}").verdict == "passed"


def test_a_nested_call_follows_the_reply_that_led_to_it():
    transcript = talk(turn([a(), b()], call("inner", parent="0.0")))
    transcript.turns[0].calls.insert(1, transcript.turns[0].calls.pop())
    assert judge(transcript, "calls: [b, a, inner]").verdict == "passed"
    assert judge(transcript, "calls: [a, b]").verdict == "failed"


def test_two_lists_share_out_the_errors():
    transcript = talk(turn(raised("a", {"n": 1}), raised("a", {"n": 2})))
    loose, exact = (
        f"calls: {{includes: [{{call: a, error: true{args}}}]}}" for args in ("", ", args: {n: 1}")
    )
    assert judge(transcript, loose, whole=exact).verdict == "passed"
    assert judge(transcript, exact, whole=exact).verdict == "failed"


@pytest.mark.parametrize("form", ["exactly", "in_order", "any_order", "includes"])
def test_sixty_similar_calls(form):
    patterns = [{"a": {"n": {"$lte": 59 - i}}} for i in range(60)]
    assert on_calls({form: patterns}, [a(n=i) for i in range(60)]).verdict == "passed"
    assert on_calls({form: patterns}, [a(n=max(i, 1)) for i in range(60)]).verdict == "failed"


@pytest.mark.parametrize(("to", "verdict"), [(["ann", "boss"], "failed"), (["ann"], "passed")])
def test_never_finds_a_value_in_a_list(to, verdict):
    assert on_calls("{never: [mail: {to: boss}]}", call("mail", {"to": to})).verdict == verdict
