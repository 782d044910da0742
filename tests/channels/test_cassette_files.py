import json
import os
import re
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentbench.channels import Interaction
from agentbench.channels.cassettes import Cassette, cassette_path, dumps, find_cassettes, load, loads
from agentbench.errors import CaseError
from agentbench.files import MAX_FILE_BYTES, write_whole
from agentbench.redaction import Redactor
from agentbench.wire import Event, Reply, Request, Response, ToolCall, chat

KEY = "sk-proj-Zq81xLm4Tt09aBcD"
URL = "https://api.example/v1/chat/completions"
METADATA = {"model": "m", "suite": "s", "case": "c", "trial": 1}
INSTRUCTIONS = "You are the host of a restaurant. " * 30


def written(*interactions, metadata=METADATA):
    return dumps(Cassette(list(interactions), metadata), Redactor({"OPENAI_API_KEY": KEY}))


def asked(body, response=None):
    return Interaction(Request("POST", URL, body), response or Response(), "model")


def talk(turns, instructions=INSTRUCTIONS):
    said = [{"role": "user", "content": f"Turn {turn}. " * 10} for turn in range(turns)]
    system = {"role": "system", "content": instructions}
    return [asked({"model": "m", "messages": [system, *said[: turn + 1]]}) for turn in range(turns)]


def exactly(value):
    return json.dumps(value, sort_keys=True)


MARKERS = ["extends", "fields", "items", "copy", "add", "set", "json", "base64", "events", "shared", "data"]
TEXTS = st.sampled_from(["", "\r\n=======", "\ud83d", "é\u2028", "x" * 300, "x" * 300 + "y", "x" * 250])
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0]) | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(MARKERS), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(VALUES, max_size=4))
def test_any_json_comes_back_as_it_was(values):
    bodies = values + [{"same": INSTRUCTIONS, "items": values[n:], "set": v} for n, v in enumerate(values)]
    events = [Event(value, "name") for value in values]
    text = written(
        *(asked(body, Response(body=body)) for body in bodies), asked(None, Response(events=events))
    )
    *plain, stream = loads(text.encode(), "x").interactions
    assert exactly([i.request.body for i in plain]) == exactly(bodies)
    assert exactly([i.response.body for i in plain]) == exactly(bodies)
    assert exactly([[e.name, e.data] for e in stream.response.events]) == exactly(
        [["name", v] for v in values]
    )


@pytest.mark.parametrize("body", [b"\x89PNG\xff\x00", "a=1&b=%C3%A9", "line\r\nline", None])
def test_other_bodies_come_back_with_status_and_latency(body):
    recorded = Interaction(Request("PUT", "https://h/x", body), Response(201, body, seconds=1.25), "http")
    cassette = loads(written(recorded), "x")
    assert cassette.interactions == [recorded]
    assert cassette.metadata == METADATA | {"generator": "agentbench", "format": 1}


def test_writing_what_was_read_changes_no_byte():
    login = Request("POST", "https://me:pw@h/?key=" + KEY, {"password": "opensesame"})
    text = written(*talk(3), Interaction(login, Response(), "http"))
    assert dumps(loads(text, "x"), Redactor({})) == text


@pytest.mark.parametrize(
    "conversation",
    [
        talk,
        lambda n: [i for pair in zip(talk(n), talk(n, "Another agent. " * 99), strict=True) for i in pair],
        lambda n: [talk(turn + 1, f"It is 10:{turn}.")[-1] for turn in range(n)],
        lambda n: [asked({"messages": [{"content": INSTRUCTIONS + "step " * 50 * i}]}) for i in range(n)],
    ],
    ids=["one agent", "two agents", "changing instructions", "a growing prompt"],
)
def test_size_grows_in_step_with_the_conversation(conversation):
    text = written(*conversation(60))
    assert len(text) < 3.3 * len(written(*conversation(20)))
    assert loads(text, "x").interactions == conversation(60)


def test_a_prompt_edit_changes_one_line():
    before, after = written(*talk(9)), written(*talk(9, INSTRUCTIONS + "Smile."))
    assert sum(a != b for a, b in zip(before.splitlines(), after.splitlines(), strict=True)) == 1


def test_a_stream_takes_a_line_for_each_event():
    events = [Event({"id": "chatcmpl-1", "choices": [{"delta": {"content": f"w{n}"}}]}) for n in range(50)]
    text = written(asked({}, Response(events=[*events, Event("[DONE]")])))
    assert text.count("chatcmpl-1") == 1 and len(text.splitlines()) < 80


def test_no_planted_secret_is_written():
    headers = {"authorization": "Bearer planted-1a", "x-odd": "planted-2b", "accept": "text/csv"}
    request = Request("POST", "https://u:planted-3c@h/?sig=planted-4d", {"password": "planted-5e"}, headers)
    answer = {"set-cookie": "s=planted-6f", "location": "/next?access_token=planted-7g"}
    text = written(
        asked({"messages": [{"role": "tool", "content": f"{KEY} planted-1a planted-4d planted-8h"}]}),
        Interaction(request, Response(200, {"refresh_token": "planted-8h"}, answer), "http"),
        Interaction(Request("CALL", "stub://f", {"a": KEY}), Response(body={"raises": f"bad {KEY}"}), "stub"),
        asked(b"\xff" + KEY.encode()),
    )
    assert "planted" not in text and KEY not in text and "text/csv" in text
    assert loads(text, "x").interactions[-1].request.body == b"\xff<redacted:OPENAI_API_KEY>"


def test_arguments_of_models_and_stubs_are_not_redacted_by_name():
    arguments = {"password": "opensesame"}
    reply = chat.write_reply(Reply(calls=[ToolCall("1", "login", json.dumps(arguments))]), {})
    stub = Interaction(Request("CALL", "stub://f", {"api_key": "abc"}), Response(body={"returns": 1}), "stub")
    sent_on = Interaction(Request("POST", "https://h/", arguments), Response(), "http")
    model, http, stored = loads(written(asked({}, reply), sent_on, stub), "x").interactions
    assert model.response.body == reply.body and stored == stub
    assert http.request.body == {"password": "<redacted:credential>"}


def test_a_secret_split_across_interleaved_deltas_is_not_written():
    def chunk(index, text):
        delta = {"tool_calls": [{"index": index, "function": {"arguments": text}}]}
        return Event({"choices": [{"delta": delta, "logprobs": {"bytes": list(text.encode())}}]})

    events = [chunk(index, letter) for letter in f'"{KEY}"' for index in (0, 1)]
    [stored] = loads(written(asked({}, Response(events=events))), "x").interactions
    choices = [event.data["choices"][0] for event in stored.response.events]
    pieces = [choice["delta"]["tool_calls"][0]["function"]["arguments"] for choice in choices]
    assert "".join(pieces[::2]) == "".join(pieces[1::2]) == '"<redacted:OPENAI_API_KEY>"'
    assert not any(choice["logprobs"] for choice in choices)
    assert events[2].data["choices"][0]["logprobs"] == {"bytes": [ord("s")]}


def test_a_secret_split_across_json_lines_is_not_written():
    lines = "".join(json.dumps({"response": piece}) + "\n" for piece in (KEY[:12], KEY[12:]))
    text = written(asked({}, Response(200, lines, {"content-type": "application/x-ndjson"})))
    assert KEY[:12] not in text and KEY[12:] not in text


def test_a_missing_file_is_none_and_crlf_and_bom_are_fine(tmp_path):
    assert load(tmp_path / "c.json") is None
    write_whole(tmp_path / "c.json", "\ufeff" + written(*talk(2)).replace("\n", "\r\n"))
    assert load(tmp_path / "c.json").interactions == talk(2)


@pytest.mark.parametrize(
    ("damage", "problem", "hint"),
    [
        (lambda t: t.replace("\n", "\n<<<<<<< HEAD\n", 1), "merge-conflict marks at line 2", "one side"),
        (lambda t: t.replace('"format": 1', '"format": 99'), "newer format 99", "Upgrade"),
        (lambda t: t[:200], "not valid JSON", "record"),
        (lambda t: "", "not valid JSON", "record"),
        (lambda t: "[]", "wrong shape", "record"),
        (lambda t: '{"interactions": []}', "'metadata' is missing", "record"),
        (lambda t: t.replace("200", '"200"'), "wrong shape", "record"),
        (lambda t: t.replace('"extends": 0', '"extends": -1'), "does not come before", "record"),
        (lambda t: t.replace("[0, 2]", "[0, 9]"), "does not have", "record"),
        (lambda t: t.replace('"kind": "model"', '"kind": "x"'), "no kind", "record"),
        (lambda t: "[" * 100_000, "nested too deeply", "record"),
        (lambda t: t.encode("utf-16"), "not UTF-8", "record"),
        (lambda t: "version https://git-lfs.github.com/spec/v1\n", "LFS pointer", "git lfs pull"),
    ],
)
def test_a_damaged_file_is_named_with_what_to_do(tmp_path, damage, problem, hint):
    write_whole(tmp_path / "c.json", damage(written(*talk(2))))
    with pytest.raises(CaseError, match=rf"c\.json .*{problem}") as caught:
        load(tmp_path / "c.json")
    assert caught.value.kind == "unreadable" and hint in caught.value.hint


def test_limits_are_refused(tmp_path, monkeypatch):
    write_whole(tmp_path / "c.json", "")
    os.truncate(tmp_path / "c.json", MAX_FILE_BYTES + 1)
    with pytest.raises(CaseError, match="limit of 100 MB"):
        load(tmp_path / "c.json")
    with pytest.raises(CaseError, match="nested too deeply"):
        written(asked(json.loads("[" * 700 + "]" * 700)))
    monkeypatch.setattr("agentbench.channels.cassettes.deltas.MAX_EXPANDED_BYTES", 1000)
    with pytest.raises(CaseError, match="expand past the limit"):
        loads(written(*talk(30)), "x")


def test_a_path_is_readable():
    path = cassette_path(Path("root"), "openai:gpt-4o", "Booking", "Café for 4?", 2, "judge")
    expected = r"root/cassettes/openai-gpt-4o/booking/cafe-for-4-[0-9a-f]{16}\.2\.judge\.json"
    assert re.fullmatch(expected, path.as_posix())


def test_different_names_never_share_a_file():
    names = ["a", "A", "a ", "a.", "a/b", "a-b", "..", "", "CON", "nul.txt", "日本", "中国", "\ud83d", "\0"]
    names += ["é", unicodedata.normalize("NFD", "é"), "x" * 999, "x" * 999 + "y"]
    keys = {(*three, 1, "") for n in names for three in ((n, "s", "c"), ("m", n, "c"), ("m", "s", n))}
    keys |= {("m", "s", "c", trial, part) for trial in (1, 2, 11) for part in names}
    paths = {cassette_path(Path(), *key).as_posix() for key in keys}
    assert len(paths) == len(keys)
    for path in paths:
        assert re.fullmatch(r"cassettes(/[a-z0-9_-]+){3}[a-z0-9_.-]+", path) and len(path) < 170
        assert not re.search(r"/(con|nul)[/.]", path)


def test_a_find_cassettes_lists_our_files_only(tmp_path):
    ours, damaged = (cassette_path(tmp_path, "m", "s", case, 1) for case in "ab")
    assert list(find_cassettes(tmp_path)) == []
    write_whole(ours, written())
    write_whole(damaged, "<<<<<<< HEAD\n" + written())
    write_whole(ours.with_name("vcr.json"), json.dumps({"interactions": [], "metadata": METADATA}))
    write_whole(ours.with_name("by-our-serializer.json"), written(metadata={}))
    write_whole(ours.with_name("folder.json") / "notes.yaml", written())
    assert list(find_cassettes(tmp_path)) == [(ours, load(ours).metadata), (damaged, None)]
