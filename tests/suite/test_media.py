"""Images and files in a turn and in the history: sent, recorded, shown and refused."""

import json
import random
import sys
from base64 import b64encode, urlsafe_b64encode

import pytest
from support.loopback import ModelServer

from agentbench.channels.cassettes import serializer
from agentbench.channels.cassettes.media import attached, detached

PHOTO = b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(30_000)
ENCODED = b64encode(PHOTO).decode()
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}}
FILE = {
    "type": "file",
    "file": {"filename": "policy.pdf", "file_data": "data:application/pdf;base64,JVBERg=="},
}
LOOKS = ["What is this?", {"image": "data/photo.jpg"}]  # Its content tells its type.
FILTER = """
async def shout(context, next):
    context.prompt = context.prompt.upper()
    await next(context)
"""
ECHO = "import json; print(json.dumps({'reply': json.loads(input())['user'][1]['type']}))"


def write(project, *cases):
    (project.root / "suites/data").mkdir(parents=True, exist_ok=True)
    (project.root / "suites/data/photo.jpg").write_bytes(PHOTO)
    project.write("suites/policy.pdf", "%PDF")
    project.write("suites/filters.py", FILTER)
    cases = [{"expect": {"reply": "Hello."}} | case for case in cases]
    project.write("suites/s.yaml", json.dumps({"model": "openai:m", "cases": cases}))


@pytest.fixture
def recorded(project):
    group = {
        "agents": [{"name": "A"}, {"name": "B"}],
        "selection": "model",
        "termination": {"reply": "Hello."},
    }
    write(
        project,
        {"name": "turns", "turns": [{"user": LOOKS}, {"user": "And?"}]},
        {"name": "filtered", "agent": {"filters": {"prompt": "filters.py:shout"}}, "user": LOOKS},
        {
            "name": "history",
            "history": [{"role": "user", "content": ["Keep.", {"file": "policy.pdf"}]}],
            "user": "?",
        },
        {"name": "group", "agent": {"group": group}, "user": LOOKS},
    )
    with ModelServer(lambda body: "B" if "[image]" in json.dumps(body) else "Hello.") as server:
        project.use(server)
        run = project.record("-j", "1")
    assert run.code == 0, run
    return run, [seen.body["messages"][0]["content"] for seen in server.requests]


def test_parts_reach_the_model_and_are_stored_once(project, recorded, monkeypatch):
    run, sent = recorded
    asked = [{"type": "text", "text": "What is this?"}, IMAGE]
    assert sent[:3] == [asked, asked, [{"type": "text", "text": "WHAT IS THIS?"}, IMAGE]]
    assert sent[3] == [{"type": "text", "text": "Keep."}, FILE]
    assert ENCODED not in sent[4] and sent[5] == asked  # The selector reads a label.

    [stored] = project.root.glob("cassettes/_media/*")
    texts = {path.name.split("-")[0]: text.decode() for path, text in project.cassettes().items()}
    assert stored.read_bytes() == PHOTO and ENCODED not in "".join(texts.values())
    assert [json.loads(texts[name])["metadata"]["format"] for name in ("turns", "history")] == [2, 1]
    monkeypatch.chdir(project.root)
    assert ENCODED.encode() in serializer.deserialize(texts["turns"])["interactions"][1]["request"]["body"]

    assert run["turns"]["turns"][0]["user"] == "What is this?\n[image: photo.jpg]"
    assert run["turns"]["turns"][0]["images"] == run["group"]["turns"][0]["images"]
    for name in ("results.jsonl", "report.html"):
        assert (run.folder / name).read_text("utf-8").count(ENCODED) == 1


def test_a_replay_compares_digests_and_prune_removes_what_no_cassette_names(project, recorded):
    assert project.run().code == 0
    (project.root / "suites/data/photo.jpg").write_bytes(PHOTO[:-1])
    run = project.run()
    assert (run.code, run.verdicts["turns"], run.verdicts["history"]) == (3, "error", "passed")
    assert run["turns"]["fingerprints"]["case"] != recorded[0]["turns"]["fingerprints"]["case"]
    for name, left in (("group", 1), ("another", 0)):
        write(project, {"name": name, "user": "?"})
        assert project.cli("prune", "--yes").code == 0
        assert len(list(project.root.glob("cassettes/_media/*"))) == left


def test_a_command_gets_parts(project):
    agent = {"command": [sys.executable, "-c", ECHO]}
    write(project, {"name": "looks", "agent": agent, "user": LOOKS, "expect": {"reply": "image_url"}})
    assert project.run("--model", "fake").code == 0


def test_what_cannot_be_sent_makes_the_suite_invalid(project):
    problems = {
        "Did you mean `policy.pdf`?": {"file": "polcy.pdf"},
        "big.png is larger than the limit of 20 MB": {"image": "big.png"},
        "policy.pdf is not a PNG, JPEG, GIF or WebP image": {"image": "policy.pdf"},
        "empty.txt is empty": {"file": "empty.txt"},
        "data is not a file": {"file": "data"},
        "a part of a message is text, {image: PATH} or {file: PATH}": {"video": "a.mp4"},
    }
    history = {
        "name": "history",
        "history": [{"role": "user", "content": {"image": "gone.png"}}],
        "user": "?",
    }
    write(project, history, *({"name": name, "user": ["?", part]} for name, part in problems.items()))
    project.write("suites/empty.txt", "")
    with (project.root / "suites/big.png").open("wb") as file:
        file.truncate(20_000_001)
    run = project.run()
    assert run.code == 2
    assert [text for text in [*problems, "gone.png does not exist"] if f"{text}\n" not in run.out] == []


def test_bare_base64_of_either_alphabet_is_detached_and_prose_is_not(tmp_path):
    body, files = [ENCODED, urlsafe_b64encode(PHOTO).decode(), "word " * 2000], {}
    short = detached(body, files)
    assert [len(text) < 100 for text in short] == [True, True, False]
    [(digest, content)] = files.items()
    (tmp_path / digest).write_bytes(content)
    assert attached(short, tmp_path) == body
