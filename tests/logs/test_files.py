import gzip
import io
import json
import zipfile

import pytest
from logs.samples import ASKS, DONE, GIVES, TALK, USER, lines

from agentbench.errors import UsageError
from agentbench.logs import files
from agentbench.logs.finding import find_logs
from agentbench.logs.reading import read_logs

LOG = lines(TALK, TALK)


@pytest.fixture
def folder(tmp_path):
    def read(contents, exclude=()):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return list(read_logs(find_logs([tmp_path], exclude, tmp_path / "rules.yaml").logs))

    return read


def zipped():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jsonl", LOG)
    return data.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "content", [LOG, json.dumps([TALK, TALK], indent=1).encode()], ids=["lines", "whole"]
)
@pytest.mark.parametrize(
    "name", ["a.jsonl.gz", "a.jsonl.1", "a.log-20270101", "out", ".old/a.json", ".a.txt"]
)
def test_a_log_is_read_under_any_name(folder, name, content, pack):
    assert [len(log.calls) for log in folder({name: pack(content)})] == [1, 1]


@pytest.mark.parametrize("content", [b"", b"\n", b"[]\n", gzip.compress(b"", mtime=0)])
def test_an_empty_log_is_passed_over_with_a_note(folder, tmp_path, content):
    assert [len(log.calls) for log in folder({"a.jsonl": content, "a.jsonl.1": LOG})] == [1, 1]
    found = find_logs([tmp_path / "a.jsonl"], (), tmp_path / "rules.yaml")
    assert (found.logs, "1 file with no content" in found.notes[0]) == ([], True)


def test_a_log_that_starts_with_blank_lines_is_read(folder):
    assert len(folder({"a.jsonl": b"\n" * 500 + LOG})) == 2


UNREADABLE = {
    "a.zip": zipped(),
    "cut.jsonl.gz": gzip.compress(LOG)[:-12],
    "bad.gz": gzip.compress(LOG)[:10] + b"\xff" * 20,
    "app.log": b"starting\n" * 200_000 + b"INFO " + LOG,
    "a.csv": b"role,content\nuser,Hi\nassistant,Hello",
    "chat.md": b"**User:** Hi\n**Assistant:** Hello",
    "manifest.json": b'{"exported": 1}',
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_what_may_be_a_log_is_an_error_until_it_is_excluded(folder, name):
    assert isinstance(folder({f"day/{name}": UNREADABLE[name]})[-1], UsageError)
    assert folder({}, [name]) == folder({}, ["day/"]) == folder({}, [f"*{name[-3:]}"]) == []


def test_what_is_plainly_no_log_is_passed_over(folder):
    others = {"notes.txt": b"Monday's conversations", "a.png": b"\0", "._a.jsonl": b"\0", ".gitkeep": b""}
    others |= {
        ".git/a.json": b"{}",
        "env/pyvenv.cfg": b"",
        "env/a.json": b"{}",
        "suite.yaml": b"cases: [role: assistant]",
    }
    assert folder(others | {"out/run.json": b"{}", "out/results.jsonl": b"{}"}) == []
    assert len(folder({"out/a.jsonl": LOG})) == 2


def test_the_limit_holds_for_unpacked_data(folder, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    long = [USER, DONE | {"content": "a" * 2000}]
    packed = {"a.json.gz": json.dumps(long, indent=1).encode(), "b.jsonl.gz": lines(TALK, long, TALK)}
    found = folder({name: gzip.compress(data) for name, data in packed.items()})
    assert [isinstance(each, UsageError) and "limit" in each.message for each in found] == [
        True,
        False,
        True,
        False,
    ]


def said(text, **fields):
    return lines(USER | {"content": text} | fields, DONE | fields) + b"\n"


@pytest.mark.parametrize(
    "names",
    [
        ("a.log.10.gz", "a.log.2", "a.log"),
        ("a.jsonl-20270101", "a.jsonl-20270102.gz", "a.jsonl"),
        ("9/a", "10/a", "10/b"),
    ],
)
def test_a_session_goes_on_in_the_next_file(folder, names):
    [log] = folder({name: said(name, session_id="s") for name in names})
    assert tuple(turn.user for turn in log.turns) == names


def test_times_order_the_files_of_a_session(folder):
    times = {"a": "2027-01-02T00:00:01Z", "b": "2027-01-01T23:59:59Z"}
    [log] = folder({name: said(name, session_id="s", timestamp=time) for name, time in times.items()})
    assert [turn.user for turn in log.turns] == ["b", "a"]


@pytest.mark.parametrize("key", ["sessionId", "chat_id", "ConversationID", "thread"])
@pytest.mark.parametrize("place", [dict, lambda fields: {"metadata": fields}])
def test_sessions_stay_apart(folder, key, place):
    found = folder({"a.jsonl": said("a", **place({key: 0})) + said("b", **place({key: 1}))})
    assert [log.id for log in found] == ["0", "1"]


@pytest.mark.parametrize("wrap", [list, lambda rows: {"messages": rows}])
def test_sessions_stay_apart_in_an_array(folder, wrap):
    rows = [each | {"session_id": id} for each in (USER, DONE) for id in "ab"]
    found = folder({"a.json": json.dumps(wrap(rows), indent=1).encode()})
    assert [(log.id, len(log.turns)) for log in found] == [("a", 1), ("b", 1)]


SYSTEM = {"role": "system", "content": "Be kind."}


@pytest.mark.parametrize(
    "content",
    [
        said("a", ticket=1) + said("b", ticket=2),
        said("a", context={"case": "x"}) + said("b", context={"case": "y"}),
        lines(USER | {"user_id": 1}, DONE, USER | {"user_id": 2}, DONE),
        lines(SYSTEM | {"time": 1}, USER, DONE, SYSTEM | {"time": 2}, USER, DONE),
        said("a", session_id="s") + said("b"),
    ],
)
def test_messages_are_not_joined_on_a_guess(folder, content):
    assert "`session_id`" in folder({"a.jsonl": content})[-1].hint


def begun(**fields):
    return lines(*(each | {"thread": 1} | fields for each in (SYSTEM, USER, DONE))) + b"\n"


@pytest.mark.parametrize(
    ("contents", "turns"),
    [
        ({"a.jsonl": begun(), "b.jsonl": begun()}, [1, 1]),
        ({"a.jsonl": begun(user_id=1) + begun(user_id=2)}, [1, 1]),
        ({"a.jsonl": begun() + begun(), "b.jsonl": begun()}, [3]),
    ],
)
def test_an_id_that_is_used_again_joins_nothing(folder, contents, turns):
    assert [len(log.turns) for log in folder(contents)] == turns


def test_the_fields_of_a_message_do_not_split_a_conversation(folder):
    messages = enumerate([USER, ASKS, GIVES, DONE, USER, DONE])
    logged = [each | {"id": n, "turn": n // 4, "timestamp": n // 4, "user_id": "ann"} for n, each in messages]
    assert [len(log.turns) for log in folder({"a.jsonl": lines(*logged), "b.jsonl": said("b")})] == [2, 1]
