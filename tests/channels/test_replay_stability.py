"""A fresh recording replays, and only a real change makes it stale."""

import json

import pytest
from support.loopback import ModelServer

from agentbench.channels import Interaction
from agentbench.channels.cassettes import Cassette, Player, dumps
from agentbench.errors import CaseError
from agentbench.redaction import Redactor
from agentbench.wire import Event, Reply, Request, Response, ToolCall

FILE = Request("GET", "https://files.example/words.bin")


def ask(text="Hi", **fields):
    body = {"model": "m", "messages": [{"role": "user", "content": text}], **fields}
    return Request("POST", "https://api.example/v1/chat/completions", body)


def player(*interactions, volatile=(), folder=None):
    return Player(Cassette(list(interactions)), volatile, Redactor({}), folder)


def schema(**keys):
    return ask(tools=[{"type": "function", "function": {"name": "f", "parameters": keys}}])


@pytest.mark.parametrize(
    ("recorded", "same", "changed"),
    [
        (schema(required=["a", "b"]), schema(required=["b", "a"]), schema(required=["a"])),
        (schema(items={"enum": [1, "x"]}), schema(items={"enum": ["x", 1]}), schema(items={"enum": [1]})),
        (ask(metadata={"user_id": "a"}), ask(metadata={"user_id": "b"}), ask(metadata={"tier": "b"})),
        (ask(user="a", stop=["x", "y"]), ask(user="b", stop=["x", "y"]), ask(user="a", stop=["x"])),
    ],
)
def test_the_order_of_sets_and_the_users_id_do_not_count(recorded, same, changed):
    tape = player(Interaction(recorded, Response(body="answer")))
    with pytest.raises(CaseError, match="stale"):
        tape.play(changed, "model")
    assert tape.play(same, "model").body == "answer"


def test_answers_hold_this_runs_id_also_when_a_stream_cuts_it():
    said = "T-1111 on 2027-01-01, not T-11112"
    pieces = [Event({"delta": {"text": text}}) for text in ("Take T-", "11", "11.")]
    tape = player(
        Interaction(ask("ticket=T-1111 at 2027-01-01"), Response(body={"text": said})),
        Interaction(ask("Again."), Response(events=pieces)),
        volatile=[r"ticket=\S+", r"\d{4}-\d\d-\d\d"],
    )
    whole = tape.play(ask("ticket=T-98765 at 2027-02-02"), "model")
    assert whole.body == {"text": "T-98765 on 2027-01-01, not T-11112"}
    streamed = tape.play(ask("Again."), "model")
    assert "".join(event.data["delta"]["text"] for event in streamed.events) == "Take T-98765."


def test_a_download_need_not_come_but_a_call_of_an_api_must():
    moved = Response(302, headers={"location": "/blob?id=1"})
    target = Request("GET", "https://files.example/blob?id=1")
    player(Interaction(FILE, moved, "http"), Interaction(target, Response(), "http")).check_finished()
    for request in target, Request("GET", "https://h.example/orders"), Request("POST", FILE.url):
        with pytest.raises(CaseError, match="never came"):
            player(Interaction(request, Response(), "http")).check_finished()


def test_a_download_is_played_from_the_cassette_of_the_case_that_made_it(tmp_path):
    first = Cassette([Interaction(FILE, Response(body="words"), "http")])
    (tmp_path / "first.json").write_text(dumps(first, Redactor({})))
    assert player(folder=tmp_path).play(FILE, "http").body == "words"
    with pytest.raises(CaseError, match="stale"):
        player(folder=tmp_path).play(Request("GET", "https://files.example/other.bin"), "http")
    with pytest.raises(CaseError, match="no cassette"):
        Player(None, (), Redactor({}), tmp_path).play(FILE, "http")


def test_another_cassette_lends_neither_data_nor_a_file_that_changes(tmp_path):
    order = Request("GET", "https://shop.example/orders/1.json")
    for words in "old", "new":
        recorded = [Interaction(FILE, Response(body=words), "http"), Interaction(order, Response(), "http")]
        (tmp_path / f"{words}.json").write_text(dumps(Cassette(recorded), Redactor({})))
    for request in order, FILE:
        with pytest.raises(CaseError, match="stale"):
            player(folder=tmp_path).play(request, "http")


@pytest.mark.parametrize(
    ("old", "new", "comes_back"),
    [
        ("<Cart at 0x7f72eedebbc0>", "<Cart at 0x7f72aa00bbc0>", True),
        ("/tmp/tmpab_d3xyz/a.txt", "/tmp/tmp9qrstuvw/a.txt", True),
        ("order_3fa85f64", "order_9b1deb4d", True),
        ("Pay 10000000.", "Pay 20000000.", False),
    ],
)
def test_generated_text_gets_a_hint(old, new, comes_back):
    with pytest.raises(CaseError) as caught:
        player(Interaction(ask(old), Response())).play(ask(new), "model")
    assert ("volatile" in caught.value.hint) is comes_back


def test_a_difference_that_will_come_back_does_not_ask_for_a_recording(project):
    project.write("suites/ids.py", "import uuid, agentbench\nnew = agentbench.kernel_function(uuid.uuid4)")
    case = {"name": "mints", "user": "Go.", "expect": {"calls": ["uuid4"]}}
    suite = {"model": "openai:m", "agent": {"plugins": {"ids": "ids.py:new"}}, "cases": [case]}
    project.write("suites/s.yaml", json.dumps(suite))
    calls = Reply(calls=[ToolCall("a", "uuid4", "{}")])
    with ModelServer(faults=[calls]) as server:
        project.use(server)
        assert project.record().code == 0
    ran = project.run()
    assert ran.code == 3
    assert "volatile" in ran.out
    assert "agentbench record" not in ran.out
