import pytest
from support.checks import call, expect, failure, judge, on_calls, talk, turn

from agentbench.checks import Expectations, evaluate
from agentbench.transcript import Transcript


def test_the_smallest_difference_against_the_closest_call():
    far = call("make_booking", {"num_people": 2, "preference": "indoor"})
    near = call("make_booking", {"num_people": "4", "preference": "dehor"})
    check = failure(on_calls("{includes: [{make_booking: {num_people: 4, preference: dehor}}]}", far, near))
    assert check.message == (
        'make_booking was called with other arguments:\n  num_people   expected 4 (number), got "4" (text)'
    )


@pytest.mark.parametrize(
    ("calls", "made", "message"),
    [
        (
            "[{a: {to: {city: Rome}, when: now}}]",
            [call("a", {"to": {"city": "Roma"}, "x": 1})],
            """a was called with other arguments:
  to.city   expected "Rome", got "Roma"
  when      expected "now", but it is absent
  x         not expected, got 1""",
        ),
        ("[a]", [call("b", {"n": 1})], "a was expected, but b was called:\n  b(n=1)"),
        ("[a, b]", [], "a was not called.\n  also not found: b"),
        ("[a, a]", [call("a")], "a was called once, but is expected twice:\n  no call is left for a"),
        (
            "[a, b]",
            [call("b"), call("a")],
            "The calls came in another order:\n  expected   a, b\n  got        b, a",
        ),
        (
            "{never: [{a: {n: 5}}]}",
            [call("a", {"n": "5"}, received={"n": 5})],
            'a was called, which `never` forbids:\n  a(n="5")\n  the tool received a(n=5)',
        ),
        (
            "{requires: [{call: b, after: {call: a, result: true}, same: [n]}]}",
            [call("a", {"n": 1}, result=False), call("b", {"n": 2})],
            """b did not follow a fitting call of a. The closest differs:
  result   expected true, got false
  n        1 in a, 2 in b""",
        ),
        (
            "{count: [{call: a, times: {$gt: 1}}]}",
            [call("a")],
            "a was called once, expected more than 1:\n  a()",
        ),
    ],
)
def test_calls(calls, made, message):
    assert failure(on_calls(calls, *made)).message == message


def test_a_tool_error_shows_where_it_raised():
    check = failure(on_calls("[a]", call("a", error="KeyError: 3", trace="shop.py:12 in a\n  stock[3]")))
    assert "a() → KeyError: 3\n  shop.py:12 in a\n    stock[3]" in check.message
    assert check.path == ("turns", 0, "tool_errors")


@pytest.mark.parametrize("matcher", ["x" * 5000 + "right" + "y" * 5000, {"$not": {"$icontains": "WRONG"}}])
def test_long_text_is_cut_around_the_difference(matcher):
    message = failure(judge(talk(turn(reply="x" * 5000 + "wrong" + "y" * 5000)), {"reply": matcher})).message
    assert "xwrongy" in message
    assert len(message) < 250


def test_a_matcher_that_cannot_apply_says_so():
    message = failure(judge(talk(turn(reply="5")), "reply: {$gt: 1}")).message
    assert message.endswith('expected more than 1, got "5" (text), to which that cannot apply')


def test_the_closest_call_may_be_one_that_a_looser_pattern_took():
    made = call("a", {"town": "Bath", "days": 2}), call("a", {"town": "Rome", "days": 3})
    check = failure(on_calls("[{a: {town: Bath, days: 1}}, a]", *made))
    assert check.message == "a was called with other arguments:\n  days   expected 1, got 2"


def test_a_count_that_finds_no_call_shows_the_closest_one():
    counted = expect("{calls: {count: [{call: a, args: {n: 1}, result: true, times: 1}]}}")
    made = Transcript([turn(call("a", {"n": 1}, result=False))])
    [check] = evaluate(Expectations(whole=counted), made).checks
    assert check.message == "a gave another result:\n  result   expected true, got false"


def test_a_pause_is_not_called_unanswered_if_its_answer_was_an_error():
    waiting, answering = turn(), turn()
    waiting.stop, answering.reply = "paused", None
    evaluation = evaluate(Expectations(), talk(waiting, answering))
    assert (evaluation.verdict, evaluation.checks) == ("error", [])
