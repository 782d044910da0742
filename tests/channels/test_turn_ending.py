"""Which of a turn's cut-off replies count against it."""

import pytest

from agentbench.channels import events
from agentbench.channels.transcript_builder import TranscriptBuilder
from agentbench.channels.turn_ending import Choice, mark_answers, stop_of
from agentbench.transcript import Call, Message, Turn
from agentbench.wire import Event, ModelError, Reply, Response, chat, gemini


def stop(reply, said, stops, calls=()):
    turn = Turn("Hi", reply=reply, calls=list(calls))
    turn.messages = [Message(text, round) for round, text in enumerate(said, 1)]
    mark_answers(turn, [(None, reply)], len(said) + 1)
    return stop_of(
        turn, {round: [Choice(*each)] for round, each in enumerate(zip(said, stops, strict=True), 1)}
    )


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


def from_chat(choices):
    each = [{"message": {"content": text}, "finish_reason": finish} for text, finish in choices]
    return chat.read_reply(Response(200, {"choices": each}))


def from_a_stream(choices):
    chunks = []
    for index, (text, finish) in enumerate(choices):
        chunks += [{"index": index, "delta": {"content": piece}} for piece in (text[:4], text[4:])]
        chunks.append({"index": index, "finish_reason": finish})
    return chat.read_reply(Response(200, events=[Event({"choices": [chunk]}) for chunk in chunks]))


def from_gemini(choices):
    reasons = {"stop": "STOP", "length": "MAX_TOKENS"}
    each = [{"content": {"parts": [{"text": text}]}, "finishReason": reasons[end]} for text, end in choices]
    return gemini.read_reply(Response(200, {"candidates": each}))


def play(reply, *replies):
    builder = TranscriptBuilder()
    builder.add(events.TurnStarted("Hi"))
    for said in replies:
        builder.add(events.ReplyReceived(events.ModelRequest({}), said, stop=said.stop or "done"))
    builder.add(events.AnswersGiven([(None, reply)]))
    builder.add(events.TurnEnded(reply))
    return builder


@pytest.mark.parametrize("read", [from_chat, from_a_stream, from_gemini])
@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("cut", "reply", "later", "expected"),
    [
        ("Bring an", "It is sunny.", [], "done"),
        ("", "It is sunny.", [], "done"),
        ("It is", "Best: It is sunny.", [], "done"),
        ("Bring an", "It is sunny.", [Reply("Y", finish="length")], "done"),
        ("Bring an", "Bring an", [], "length"),
        ("Bring an", "Bring an", [Reply("Take that one.")], "length"),
        ("Bring an", "Bring an / It is sunny.", [], "length"),
        ("It is sunny. *So*", "It is sunny. So", [], "length"),
    ],
)
def test_the_choices_count_that_the_agent_answers_with(read, order, cut, reply, later, expected):
    both = read(list(order([("It is sunny.", "stop"), (cut, "length")])))
    assert play(reply, both, *later).turn.stop == expected


@pytest.mark.parametrize("finish", ["error", "weird"])
@pytest.mark.parametrize("reply", ["It is sunny.", "Bring an"])
def test_a_choice_with_an_unknown_ending_matters_only_if_it_is_used(finish, reply):
    builder = play(reply, from_chat([("It is sunny.", "stop"), ("Bring an", finish)]))
    assert ("stop" in builder.transcript.gaps) == (reply == "Bring an")


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(("reply", "expected"), [("It is sunny.", "done"), ("Other words", "filtered")])
def test_a_refused_choice_counts_in_any_position(order, reply, expected):
    messages = order([{"content": "It is sunny."}, {"content": None, "refusal": "Other words"}])
    body = {"choices": [{"message": message, "finish_reason": "stop"} for message in messages]}
    assert play(reply, chat.read_reply(Response(200, body))).turn.stop == expected


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(("reply", "expected"), [("It is sunny.", "done"), ("Bring an", "length")])
def test_a_spoken_choice_counts_in_any_position(order, reply, expected):
    spoken = order([("It is sunny.", "stop"), ("Bring an", "length")])
    each = [{"message": {"audio": {"transcript": text}}, "finish_reason": end} for text, end in spoken]
    assert play(reply, chat.read_reply(Response(200, {"choices": each}))).turn.stop == expected


@pytest.mark.parametrize("reply", ["It is sunny.", "Bring an"])
def test_a_choice_with_an_error_matters_only_if_it_is_used(reply):
    whole = {"message": {"content": "It is sunny."}, "finish_reason": "stop"}
    broken = {"message": {"content": "Bring an"}, "error": {"message": "Overloaded"}}
    builder = play(reply, chat.read_reply(Response(200, {"choices": [whole, broken]})))
    assert ("stop" in builder.transcript.gaps) == (reply == "Bring an")


def test_a_stream_is_cut_short_if_any_choice_is():
    with pytest.raises(ModelError):
        from_a_stream([("It is sunny.", "stop"), ("Bring an", None)])


def test_a_cut_is_noticed_if_the_server_numbers_its_chunks_as_choices():
    pieces = [("Bring", None), (" an", None), ("", "length")]
    assert play("Bring an", from_chat(pieces)).turn.stop == "length"
