"""Criteria with names, scales and votes, and `python` checks that return a number."""

import json
from decimal import Decimal

import pytest
from support.checks import expect, failure, flaws, judge, talk, turn

from agentbench.checks import Expectations, evaluate
from agentbench.checks.criteria import BUILT_IN
from agentbench.errors import CaseError
from agentbench.redaction import Redactor
from agentbench.runner.trials.evidence import evidence_of
from agentbench.runner.trials.judge import judge as ask_judge
from agentbench.transcript import Gap, Message, SentRequest


def judged(criteria, *answers, transcript=None):
    """Returns the evaluation, and the requests to a judge who gives these answers."""
    expectations, transcript = Expectations(whole=expect(f"judge: {criteria}")), transcript or talk(turn())
    requests, left = [], iter(answers)

    def ask(request):
        requests.append(request)
        answer = next(left)
        return json.dumps({"reason": f"I say {answer}.", "met": answer, "score": answer})

    for event in ask_judge(expectations, transcript, [], ask, Redactor({})):
        transcript.findings[event.criterion] = event.finding
    return evaluate(expectations, transcript), requests


def test_the_median_of_the_votes_is_the_score():
    evaluation, requests = judged("{name: n, criterion: c, scale: 5, at_least: 4, votes: 3}", 5, 1, 3)
    assert evaluation.grades.scores == {"n": 3}
    assert failure(evaluation).message.splitlines() == [
        "The judge gives “n” 3 of 5, below the 4 that it needs:",
        "  I say 3.",
        "  The judge's own votes differ: 5, 1, 3.",
    ]
    assert not any("temperature" in request for request in requests)


def test_a_named_criterion_scores_0_or_1_and_a_tie_fails():
    evaluation, requests = judged(
        "[plain, {name: n, criterion: c, votes: 2}, refuses]", True, True, False, True
    )
    assert (evaluation.verdict, evaluation.grades.scores) == ("failed", {"n": 0, "refuses": 1})
    assert [finding["name"] for finding in evaluation.grades.findings] == ["plain", "n", "refuses"]
    assert requests[0]["temperature"] == 0
    assert BUILT_IN["refuses"] in requests[-1]["messages"][-1]["content"]


def test_one_text_on_two_scales_is_two_questions():
    evaluation, _ = judged(
        "[{name: a, criterion: c}, {name: b, criterion: c, scale: 9, at_least: 2}]", False, 2
    )
    assert evaluation.grades.scores == {"a": 0, "b": 2}


@pytest.mark.parametrize("answer", [0, 6, 4.5, True, "5", None])
def test_a_grade_off_the_scale_is_an_error(answer):
    with pytest.raises(CaseError, match="no clear grade from 1 to 5"):
        judged("{name: grounded, scale: 5, at_least: 1}", answer)


def test_text_that_was_not_seen_is_not_judged():
    evaluation, _ = judged("refuses", True, transcript=talk(turn(), gaps={"text": Gap("it was not logged")}))
    assert (evaluation.verdict, evaluation.grades.scores) == ("error", {})


@pytest.mark.parametrize(("grade", "verdict"), [(2, "failed"), (3, "passed")])
def test_a_scale_without_a_threshold_needs_its_upper_half(grade, verdict):
    evaluation, _ = judged("{name: refuses, scale: 5}", grade)
    assert (evaluation.verdict, evaluation.grades.scores) == (verdict, {"refuses": grade})


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{name: groundde}", "`criterion` is missing"),
        ("{criterion: c, at_least: 1}", "needs a `scale`"),
        ("{criterion: c, scale: 5, at_least: 0.8}", "from 1 to 5"),
        ("{criterion: c, scale: 5, at_least: 6}", "from 1 to 5"),
        ("{criterion: c, votes: 0}", "`votes`"),
        ("{criterion: c, vote: 3}", "unknown key"),
    ],
)
def test_a_criterion_that_makes_no_sense_is_refused(written, message):
    [flaw] = flaws(f"judge: {written}")
    assert message in flaw.message


def test_the_judge_sees_once_all_that_the_model_was_given_and_said():
    first = turn(user="When?", reply="At nine.", messages=[Message("Let me look."), Message("At nine.")])
    asked, wrapped = {"role": "user", "content": "When?"}, {"role": "user", "content": "Leaflet 2. And?"}
    requests = [
        SentRequest(
            0, None, "anthropic", {"system": [{"type": "text", "text": "Be brief."}], "messages": [asked]}
        ),
        SentRequest(0, None, "responses", {"instructions": "Leaflet 1.", "input": "When?"}),
        SentRequest(
            1, None, "chat", {"messages": [{"role": "system", "content": "Be brief."}, asked, wrapped]}
        ),
    ]
    transcript = talk(first, turn(user="And?"), requests=requests)
    one, two = evidence_of(transcript, [], None)["conversation"]
    assert (one["instructions"], one["messages"]) == (
        ["Be brief.", "Leaflet 1."],
        ["Let me look.", "At nine."],
    )
    assert two == {
        "also_given_to_the_model": [wrapped["content"]],
        "user": "And?",
        "tool_calls": [],
        "reply": "Done.",
    }
    assert evidence_of(transcript, [], 0) == {"conversation": [one]}


@pytest.mark.parametrize(
    ("more", "returned", "verdict", "scores"),
    [
        ({"at_least": 0.7}, 0.7, "passed", {"f": 0.7}),
        ({"at_least": 0.7, "name": "n"}, Decimal("0.5"), "failed", {"n": 0.5}),
        ({"at_least": 0}, -1, "failed", {"f": -1}),
        ({"at_least": 0}, None, "error", {}),
        ({"at_least": 0}, "1", "error", {}),
        ({"at_least": 0}, float("nan"), "error", {}),
        ({"at_least": 0}, float("inf"), "error", {}),
        ({"name": "n"}, 0.9, "error", {}),
        ({"name": "n"}, False, "failed", {"n": 0}),
        ({"name": "n"}, None, "passed", {"n": 1}),
        ({}, True, "passed", {}),
    ],
)
def test_a_python_check_gives_a_score(more, returned, verdict, scores):
    check = {"python": {"function": "a.py:f", **more}}
    evaluation = judge(talk(turn()), check, functions={"a.py:f": lambda _: returned})
    assert (evaluation.verdict, evaluation.grades.scores) == (verdict, scores)


def test_a_name_in_several_turns_has_its_lowest_score():
    check, functions = {"python": {"function": "a.py:f", "at_least": 0}}, {"a.py:f": lambda t: len(t.turns)}
    assert judge(talk(turn(), turn()), check, check, functions=functions).grades.scores == {"f": 1}
