"""Which of a turn's cut-off replies count against it."""

import pytest

from agentbench.channels.turn_ending import mark_answers, stop_of
from agentbench.transcript import Call, Message, Turn


def stop(reply, said, stops, calls=()):
    turn = Turn("Hi", reply=reply, calls=list(calls))
    turn.messages = [Message(text, round) for round, text in enumerate(said, 1)]
    mark_answers(turn, [(None, reply)], len(said) + 1)
    return stop_of(turn, dict(enumerate(stops, 1)))


@pytest.mark.parametrize(
    ("reply", "stops", "expected"),
    [
        ("It is sunny.", ["done", "length"], "done"),
        ("It is sunny.", ["length", "length"], "length"),
        ("It is sunny.", ["done", "filtered"], "filtered"),
        ("Y", ["done", "length"], "length"),
        ("Something else.", ["done", "length"], "length"),
    ],
)
def test_a_cut_off_reply_after_the_answer_does_not_count(reply, stops, expected):
    assert stop(reply, ["It is sunny.", "Y"], stops) == expected


def test_text_beside_a_call_is_no_whole_answer():
    assert stop("Let me look.", ["Let me look.", "It"], ["done", "length"], [Call("look", {}, 1)]) == "length"
