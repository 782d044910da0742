import sys

import pytest
from support.checks import call, failure, judge, talk, turn

from agentbench.transcript import Finding, Message, Usage


def said(*agents):
    return [Message(f"{agent} {i}", i, agent, final=True) for i, agent in enumerate(agents)]


def conversation():
    first = turn(call("a"), reply="One", state={"x": 1}, request={"n": 1}, messages=said("A", "B", "A"))
    second = turn(reply="Two", state={"x": None}, request={"n": 2}, messages=[Message("…"), *said("B")])
    first.usage, second.usage = Usage(2, 10, 1, 0.1), Usage(1, 20, None, 0.2)
    first.findings = {"polite": Finding(True, "")}
    return talk(first, second, findings={"polite": Finding(False, "It was curt.")})


@pytest.mark.parametrize(
    ("text", "in_first_turn", "in_case", "always"),
    [
        ("reply: One", "passed", "failed", "failed"),
        ("reply: Two", "failed", "passed", "failed"),
        ("reply: {$len: 3}", "passed", "passed", "passed"),
        ("calls: [a]", "passed", "passed", "passed"),
        ("state: {x: null}", "failed", "passed", "passed"),
        ("state: {gone: null}", "failed", "failed", "failed"),
        ("state: {gone: {$not: 1}}", "failed", "failed", "failed"),
        ("state: {gone: {$optional: 1}}", "passed", "passed", "passed"),
        ("request: {n: 1}", "passed", "passed", "passed"),
        ("request: {n: 2}", "failed", "failed", "failed"),
        ("speakers: [A, B, A]", "passed", "failed", "failed"),
        ("replies: {A: A 2, B: B 0}", "failed", "passed", "passed"),
        ("replies: {C: {$not: x}}", "failed", "failed", "failed"),
        ("usage: {model_calls: 3, tool_calls: 1, input_tokens: 30}", "failed", "passed", "passed"),
        ("usage: {cost: {$lte: 0.3}}", "passed", "passed", "passed"),
        ("usage: {output_tokens: {$not: 5}}", "passed", "error", "error"),
        ("stop: max_rounds", "failed", "failed", "failed"),
        ("judge: polite", "passed", "failed", "failed"),
        ("judge: unasked", "error", "error", "error"),
    ],
)
def test_a_key_at_each_level(text, in_first_turn, in_case, always):
    assert judge(conversation(), text).verdict == in_first_turn
    assert judge(conversation(), whole=text).verdict == in_case
    assert judge(conversation(), always=text).verdict == always


@pytest.mark.parametrize("text", ["request: {n: 1}", "speakers: {$not: [A]}", "usage: {cost: {$lt: 1}}"])
def test_what_was_not_observed_is_an_error_even_beside_a_failure(text):
    evaluation = judge(talk(turn(usage=Usage(1, cost=None))), "reply: other", whole=text)
    assert (evaluation.verdict, evaluation.error.kind) == ("error", "unobserved")
    assert evaluation.error_check.path[:2] == ("expect", text.split(":")[0])
    assert [check.passed for check in evaluation.checks] == [False]


def test_a_limit_fails_unless_it_is_expected():
    def limited():
        return talk(turn(stop="max_rounds"), turn())

    assert failure(judge(limited(), "reply: Done.")).path == ("turns", 0, "stop")
    assert judge(limited(), "stop: max_rounds").verdict == "passed"
    assert judge(limited(), "stop: max_iterations").verdict == "failed"
    assert judge(limited(), whole="stop: {$not: max_iterations}").verdict == "failed"
    assert judge(limited(), always="stop: {$not: max_iterations}").verdict == "passed"
    assert judge(talk(turn(stop="max_rounds")), whole="stop: max_rounds").verdict == "passed"


def test_nothing_passes_unjudged():
    assert judge(talk(turn())).verdict == "error"
    assert judge(talk(turn()), "{}").verdict == "error"
    assert judge(talk(), always="calls: []").verdict == "error"
    assert judge(talk(turn()), "calls: []", "calls: []").verdict == "error"


def test_an_unfinished_turn_keeps_the_checks_before_it():
    transcript = talk(turn(), turn(call("a", error="x"), reply=None))
    evaluation = judge(transcript, "calls: []", "calls: []", whole="calls: []", always="reply: Done.")
    assert evaluation.verdict == "error"
    assert [(check.passed, check.turn) for check in evaluation.checks] == [(True, 1), (True, 1)]


def test_paths_are_unique_and_the_same_for_pass_and_failure():
    def checks(*made):
        rules = "calls: {includes: [a, b], never: [c, d]}"
        return judge(talk(turn(*made), turn()), rules, always="reply: Done.").checks

    good, bad = checks(call("a"), call("b")), checks(call("a"), call("d"))
    assert [check.path for check in good] == [check.path for check in bad]
    assert len({check.path for check in good}) == len(good) == 5
    assert bad[0].at == ("turns", 0, "expect", "calls", "includes", 1)


def asserts(transcript):
    raise AssertionError("too dear")


async def waits(transcript):
    return True


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (lambda transcript: None, "passed"),
        (lambda transcript: transcript.reply == "One" and len(transcript.turns) == 1, "passed"),
        (lambda transcript: False, "failed"),
        (asserts, "failed"),
        (lambda transcript: pytest.fail("no"), "failed"),
        (lambda transcript: pytest.skip("no"), "error"),
        (lambda transcript: 1, "error"),
        (lambda transcript: [], "error"),
        (lambda transcript: 1 / 0, "error"),
        (lambda transcript: sys.exit(0), "error"),
        (lambda: True, "error"),
        (waits, "error"),
    ],
)
def test_python(function, verdict):
    assert judge(conversation(), "python: a.py:f", functions={"a.py:f": function}).verdict == verdict


def test_python_cannot_touch_other_checks():
    functions = {"a.py:f": lambda transcript: transcript.turns[0].calls.clear()}
    assert judge(conversation(), "python: a.py:f", whole="calls: []", functions=functions).verdict == "failed"


def test_a_crash_shows_the_users_frames_only():
    error = judge(conversation(), "python: f", functions={"f": lambda transcript: 1 / 0}).error
    assert "test_verdict.py" in error.detail
    assert "python_checks.py" not in error.detail
