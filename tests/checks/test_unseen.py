"""`said`, `ran`, `error: false` and the stops, and the checks that a gap in the transcript makes errors."""

import json
from functools import partial
from operator import add, methodcaller

import pytest
from support.checks import call, failure, flaws, judge, on_calls, talk, turn

from agentbench.transcript import Gap, Message

SECRET = "{$not: {$contains: '4711'}}"


def leaking(**fields):
    return talk(turn(messages=[Message("It is 4711.", **fields), Message("Done.", final=True)]))


@pytest.mark.parametrize(
    "matcher", [SECRET, f"{{$all: [Done., {SECRET}]}}", f"{{$one_of: [{SECRET}, {{$not: {{$regex: is}}}}]}}"]
)
def test_what_always_forbids_in_a_reply_is_forbidden_in_all_text(matcher):
    assert "before its reply" in failure(judge(leaking(), always=f"reply: {matcher}")).message
    assert judge(leaking(), whole=f"reply: {matcher}").verdict == "passed"
    assert judge(leaking(parent="c1"), always=f"reply: {matcher}").verdict == "passed"


@pytest.mark.parametrize("matcher", ["Done.", f"{{$one_of: [{SECRET}, Done.]}}"])
def test_what_always_asks_of_a_reply_is_not_asked_of_other_text(matcher):
    assert judge(leaking(), always=f"reply: {matcher}").verdict == "passed"


def test_said_joins_all_text():
    assert judge(leaking(), {"said": "It is 4711.\nDone."}).verdict == "passed"
    assert judge(talk(turn(reply="A"), turn(reply="B")), whole={"said": "A\nB"}).verdict == "passed"
    assert "What the agent said" in failure(judge(leaking(), f"said: {SECRET}")).message


@pytest.mark.parametrize(
    ("part", "check"),
    [
        ("calls", "calls: []"),
        ("calls", "calls: {requires: [{call: a, after: b}]}"),
        ("calls", "usage: {tool_calls: 0}"),
        ("usage", "usage: {input_tokens: 0}"),
        ("text", f"said: {SECRET}"),
        ("text", f"reply: {SECRET}"),
    ],
)
def test_a_check_on_a_part_that_was_not_seen_is_an_error(part, check):
    assert judge(talk(turn()), always=check).verdict == "passed"
    evaluation = judge(talk(turn(), gaps={part: Gap("it was dark")}), always=check)
    assert evaluation.verdict == "error" and "since it was dark" in evaluation.error.message


@pytest.mark.parametrize(("ran", "verdict"), [(True, "passed"), (False, "failed"), (None, "error")])
def test_ran(ran, verdict):
    assert on_calls("[{call: a, ran: true}]", call("a", ran=ran)).verdict == verdict
    assert on_calls("{never: [{call: a, ran: false}]}", call("a", ran=ran)).verdict == verdict


def test_ran_takes_only_true_or_false():
    assert "`true` or `false`" in flaws("calls: [{call: a, ran: 'no'}]")[0].message


def test_a_turn_sees_a_call_as_it_was_when_the_turn_ended():
    paused = turn(call("a", ran=True, resumed_in=1, error="no"), stop="paused", resumed=True)
    transcript, first = talk(paused, turn()), "calls: [{call: a, ran: false, error: false}]"
    assert judge(transcript, first, "calls: [{call: a, ran: true, error: true}]").verdict == "passed"
    assert failure(judge(transcript, first)).turn == 2  # Nothing expects the error.
    too_early = judge(transcript, "calls: [{call: a, error: true}]")
    assert "it waits for approval in this turn" in too_early.checks[0].message


@pytest.mark.parametrize(
    ("sent", "received", "verdict"),
    [
        (5, 500, "failed"),
        ({"to": ["Ada"]}, {"to": ["Eve"]}, "failed"),
        ("5", 5, "passed"),
        ("2027-01-02T10:00", "2027-01-02T10:00:00", "passed"),
        ([2, 1], [1, 2], "passed"),
        ({"n": 1}, {"n": 1, "default": 2}, "passed"),
    ],
)
def test_ran_asks_for_the_arguments_that_the_tool_got_unless_they_were_only_converted(
    sent, received, verdict
):
    made = call("a", ran=True)
    made.args, made.received = {"x": sent}, {"x": received}
    assert on_calls(json.dumps([{"call": "a", "args": {"x": sent}, "ran": True}]), made).verdict == verdict


def test_a_call_that_did_not_run_is_no_ground():
    evaluation = on_calls("{requires: [{call: b, after: a}]}", call("a", ran=False), call("b"))
    assert "expected true, got false" in failure(evaluation).message


def test_text_for_the_model_does_not_prove_that_nothing_was_raised():
    assert on_calls("[{call: a, error: false}]", call("a", result_text="ok")).verdict == "error"
    assert (
        on_calls("[{call: a, error: false}]", call("a", result_text="ok", returned=True)).verdict == "passed"
    )


@pytest.mark.parametrize("stop", ["length", "filtered", "paused"])
def test_a_stop_fails_the_case_unless_it_is_expected(stop):
    assert f"expect `stop: {stop}`" in failure(judge(talk(turn(stop=stop)), "calls: []")).message
    assert judge(talk(turn(stop=stop)), f"stop: {stop}").verdict == "passed"


def test_running_out_of_turns_fails_only_a_check_on_stop():
    assert judge(talk(turn(stop="max_turns")), "calls: []").verdict == "passed"
    assert judge(talk(turn(stop="max_turns")), "stop: done").verdict == "failed"


@pytest.mark.parametrize("read", [partial(add, []), methodcaller("__add__", []), methodcaller("copy")])
def test_a_python_check_cannot_take_unseen_calls_for_none(read):
    def no_calls(transcript):
        return not read(transcript.turns[0].calls)

    transcript = talk(turn(), gaps={"calls": Gap("a request could not be read")})
    assert judge(transcript, "python: a.py:f", functions={"a.py:f": no_calls}).error.kind == "unobserved"


def test_a_turns_python_check_sees_a_call_as_it_was_at_the_end_of_that_turn():
    transcript = talk(turn(call("refund", ran=True, resumed_in=1)), turn())
    functions = {"a.py:f": lambda transcript: transcript.calls[0].ran}
    assert judge(transcript, "python: a.py:f", functions=functions).verdict == "failed"
    assert judge(transcript, None, "python: a.py:f", functions=functions).verdict == "passed"
