"""`agentbench diff` compares the cassettes of the working tree with those of a commit."""

import json
import subprocess

import pytest

from agentbench.channels import Interaction
from agentbench.channels.cassettes import Cassette, cassette_path, dumps
from agentbench.diffing.changes import changes_since
from agentbench.errors import UsageError
from agentbench.redaction import Redactor
from agentbench.reporting.changes import changes_markdown
from agentbench.wire import Reply, Request, ToolCall, chat


def git(root, *words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *words], cwd=root, check=True, capture_output=True)


def commit(root):
    for words in (["init"], ["add", "."], ["commit", "-m", "Record"]):
        git(root, *words)


def record(root, case, *replies, trial=1, id="1"):
    """Each reply is a text, or the arguments of parallel refunds."""
    request = Request("POST", "http://m/v1/chat/completions", {"model": "m", "messages": []})
    answers = [
        Reply(reply) if isinstance(reply, str) else Reply(calls=[ToolCall(id, "refund", it) for it in reply])
        for reply in replies
    ]
    interactions = [Interaction(request, chat.write_reply(answer, {})) for answer in answers]
    (path := cassette_path(root, "m", "shop", case, trial)).parent.mkdir(parents=True, exist_ok=True)
    about = {"model": "m", "suite": "shop", "case": case, "trial": trial}
    path.write_text(dumps(Cassette(interactions, about), Redactor({})), "utf-8")
    return path


def test_calls_come_first_and_wording_apart(project):
    root = project.root
    for case in ("amount", "early", "wording", "untouched"):
        record(root, case, "Sure?", ['{"amount": 5}'], "Done.")
    record(root, "ids", ['{"a": 1, "b": 2}', "{}"], "Done.")
    record(root, "trials", "One.", trial=1), record(root, "trials", "Two.", trial=2)
    gone = record(root, "gone", "Bye.")
    project.write("cassettes/vcr.1.json", "{}")
    commit(root)
    record(root, "amount", "Sure?", ['{"amount": "5"}'], "Done.")
    record(root, "early", ['{"amount": 5}'], "Sure?", "Done.")
    record(root, "wording", "Sure?", ['{"amount": 5}'], "Done!")
    record(root, "ids", ["{}", '{"b":2,"a":1}'], "Done.", id="2")
    record(root, "trials", "One.", trial=2), record(root, "trials", "Two.", trial=1)
    record(root, "new", "Hi."), gone.unlink()

    found = json.loads(project.cli("diff", "--json").out)
    changed = [(each["case"], each["calls_changed"]) for each in found["changed"]]
    assert changed == [("amount", True), ("early", True), ("wording", False)]
    assert (found["added"][0]["case"], found["removed"][0]["case"], found["unchanged"]) == ("new", "gone", 3)
    calls, wording = project.cli("diff", "HEAD").out.split("WORDING CHANGED (1)")
    assert '- turn 2: refund(amount=5)\n  + turn 2: refund(amount="5")' in calls
    assert "- Done.\n  + Done!" in wording
    assert "had no new recording" in wording

    gone.write_text("<<<<<<< ours\n")
    ran = project.cli("diff")
    assert ran.code == 2 and "merge-conflict marks" in ran.out and "CALLS CHANGED (2)" in ran.out


def test_markdown_fits_a_pull_request_and_text_stays_text(tmp_path):
    root = tmp_path / "nested project"
    for words in ("before", "after"):
        for number in range(150):
            record(root, f"<img> {number}", f"``` {words} " + "word " * 100)
        if words == "before":
            commit(tmp_path)
    text = changes_markdown(changes_since("HEAD", root), "HEAD")
    assert len(text) < 65_536 and "more, which" in text and text.endswith("</details>")
    assert "<img>" not in text and "````diff\n- ``` before" in text


def test_bad_input_says_what_to_do(project, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.root.parent))
    with pytest.raises(UsageError, match="no repository") as raised:
        changes_since("HEAD", project.root)
    assert "git init" in raised.value.hint
    commit(project.root)
    ran = project.cli("diff", "nope")
    assert ran.code == 2 and "does not know `nope`" in ran.out and "fetch it" in ran.out


def test_a_folder_without_cassettes_is_not_called_unchanged(project):
    project.write("notes.txt", "Hello")
    commit(project.root)
    assert "no cassette was found" in project.cli("diff").out
