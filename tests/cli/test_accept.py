"""`accept` and `mutate --apply` write checks into suites, and change nothing else."""

import json
import os
import signal
from itertools import count

import pytest
from support.loopback import ModelServer

from agentbench.accepting.pins import candidates
from agentbench.checks import matches
from agentbench.documents import parse
from agentbench.documents.rewriting import rewritten
from agentbench.errors import Position
from agentbench.suite import editing
from agentbench.transcript import Call, Tool
from agentbench.wire import Reply, ToolCall

AGENT = """\
# The shop.
agent:
  tools:
    - {name: find, parameters: {type: object}, returns: found}
    - {name: refund, parameters: {type: object}, returns: done}
    - {name: mail, parameters: {type: object}, returns: sent}
"""
CASES = """\
read_only: [find]
always:
  calls: {never: [refund: {amount: {$gt: 100}}]}  # the limit
cases:
  - name: refunds  # the usual one
    user: Refund me.
    fake: [{call: find, args: {id: 1}}, {call: refund, args: {amount: 5}}, say: Done.]

  - name: two turns
    turns:
      - {user: Hello., fake: [say: Hi.]}
      - fake: [{call: mail, args: {to: "$ann"}}, say: Sent.]
        user: |
          Mail her.

  - name: rows
    each: [{n: 1}, {n: 2}]
    user: Refund {{ n }}.
    fake: [{call: refund, args: {amount: "{{ n }}"}}, say: Done.]
  - name: too much
    user: Refund all.
    fake: [{call: refund, args: {amount: 500}}, say: Done.]
  - name: unknown tool
    user: Go.
    fake: [{call: steal}, say: Done.]
  - name: out of steps
    user: Go.
    fake: [{call: find}]
  - name: outdated
    user: Refund me.
    fake: [{call: refund, args: {amount: 7}}, say: Done.]
    expect:
      calls:
        # what it did before
        exactly: [refund: {amount: 6}]  # six
        never: [mail]
      reply: Done.
"""


def cases(project):
    return {
        case["name"]: case for case in parse((project.root / "suites/s.yaml").read_text(), "s").data["cases"]
    }


def test_accept_pins_what_acts_and_never_an_error_or_a_broken_rule(project):
    file = project.write("suites/s.yaml", AGENT + CASES)
    file.chmod(0o640)
    ran = project.cli("accept", "suites")
    assert ran.code == 1 and "Changed 3 cases in 1 file." in ran.out, ran
    assert "+          - refund: {amount: 5}" in ran.out
    for reason in ("breaks a rule under `always`", "It went wrong", "It ended in an error"):
        assert reason in ran.out
    kept = [line for line in (AGENT + CASES).splitlines() if "Hello." not in line]
    lines = iter(file.read_text().splitlines())
    assert all(line in lines for line in kept) and file.stat().st_mode & 0o777 == 0o640
    assert [name for name, case in cases(project).items() if "expect" not in str(case)] == [
        "too much",
        "unknown tool",
        "out of steps",
    ]

    project.edit("suites/s.yaml", "reply: Done.", "reply: Bye.")
    out = project.cli("accept", "suites", "--failed").out
    assert "Changed 1 case" in out and "outdated still fails its `reply` check" in out
    project.edit("suites/s.yaml", "reply: Bye.", "reply: Done.")
    assert cases(project)["outdated"]["expect"]["calls"]["never"] == ["mail"]
    assert "# what it did before" in file.read_text() and "# six" in file.read_text()
    project.edit("suites/s.yaml", "{call: find, args: {id: 1}}", "{call: find}, {call: find}")
    project.edit("suites/s.yaml", 'args: {to: "$ann"}', "args: {to: bob}")
    failed = [name for name, verdict in project.run().verdicts.items() if verdict != "passed"]
    assert failed == ["two turns", "too much", "unknown tool", "out of steps"]


def test_accept_records_and_pins_only_what_the_trials_share(project):
    numbers = count()

    def model(body):
        arguments = json.dumps({"amount": 5, "note": next(numbers)})
        return "Done." if len(body["messages"]) > 1 else Reply(calls=[ToolCall("1", "refund", arguments)])

    project.write("suites/s.yaml", f"model: openai:m\n{AGENT}cases:\n  - {{name: a, user: Go.}}\n")
    assert "add --record" in project.cli("accept").out
    with ModelServer(model) as server:
        project.use(server)
        assert project.cli("accept", "--record", "--repeat", 2).code == 0
    assert len(server.requests) == 4
    assert cases(project)["a"]["expect"] == {"calls": [{"refund": {"$partial": {"amount": 5}}}]}
    assert project.run("--repeat", 2).code == 0


def test_mutate_suggests_one_expect_and_applies_it(project):
    steps = "[call: find, {call: refund, args: {amount: 5}}, say: Done.]"
    case = f"  - name: a  # kept\n    user: Go.\n    fake: {steps}\n"
    project.write(
        "suites/s.yaml", f"{AGENT}read_only: find\nalways: {{calls: {{never: [mail]}}}}\ncases:\n{case}"
    )
    ran = project.cli("mutate", "--apply")
    assert ran.out.count("\n    expect:") == 1 and "Changed 1 case" in ran.out, ran
    assert cases(project)["a"]["expect"].keys() == {"calls", "reply"}
    project.edit("suites/s.yaml", "[call: find, ", "[")
    after = json.loads(project.cli("mutate", "--json").out)
    assert (after["cases"], after["survived"]) == (1, 0)


@pytest.mark.parametrize(
    ("trials", "pinned"),
    [
        (["a1 b2", "a1 b2"], [{"a": {"n": "1"}}, {"b": {"n": "2"}}]),
        (["a1 b2", "b2 a1"], {"any_order": [{"a": {"n": "1"}}, {"b": {"n": "2"}}]}),
        (["a1 a2", "a2 a1"], {"any_order": [{"a": {"n": "1"}}, {"a": {"n": "2"}}]}),
        (["a1", "a2"], ["a"]),
        (["", "a1"], {"only": ["a"], "count": [{"call": "a", "times": {"$lte": 1}}]}),
    ],
)
def test_what_trials_share(trials, pinned):
    calls = [[Call(word[0], {"n": word[1]}) for word in trial.split()] for trial in trials]
    assert next(candidates(calls, [Tool("a"), Tool("b")], [])) == pinned


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1  # one", "a: 1  # one\nb: 2\n"),
        ("\ufeffa: é\r\n", "\ufeffa: é\r\nb: 2\r\n"),
        ("a: |\n  text\n\n# end\n", "a: |\n  text\nb: 2\n\n# end\n"),
        ("a: |+\n  text\n\n", "a: |+\n  text\n\nb: 2\n"),
        ("{\n  a: 1\n}\n", "{\n  a: 1,\n  b: 2\n}\n"),
        ("b:  # why\na: 1\n", "# why\nb: 2\na: 1\n"),
        ("b: [1,  # why\n  '#']  # not\n", "# why\nb: 2  # not\n"),
        ("<<: {b: 1}\n", "<<: {b: 1}\nb: 2\n"),
    ],
)
def test_a_value_is_written_in_the_files_own_layout(before, after):
    old = parse(before, "s.yaml").data
    assert rewritten(before, old, old | {"b": 2}, "s.yaml") == after


def edit_of(file, line=2):
    return editing.CaseEdit(Position(str(file), line, 5), "a", {("expect", "calls"): []})


def test_a_part_that_always_shares_is_not_edited(tmp_path):
    text = "cases:\n  - name: a\n    expect: &same {calls: [x]}\nalways: *same\n"
    (file := tmp_path / "s.yaml").write_text(text)
    [(_, reason)] = editing.edit_cases([edit_of(file)]).refused
    assert "alias" in reason and file.read_text() == text


def test_an_interruption_waits_until_every_file_is_written(tmp_path, monkeypatch):
    files = [tmp_path / "one.yaml", tmp_path / "two.yaml"]
    for file in files:
        file.write_text("cases:\n  - name: a\n")
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        editing.edit_cases(map(edit_of, files))
    assert sorted(tmp_path.iterdir()) == files
    assert all(file.read_text() == "cases:\n  - name: a\n    expect:\n      calls: []\n" for file in files)


def test_a_cases_own_broken_rule_is_never_accepted(project):
    steps = "[{call: refund, args: {amount: 5}}, say: Done.]"
    checks = [
        "{never: [refund]}",
        "{requires: [{call: refund, after: find}]}",
        "{exactly: [], never: ['{{ t }}']}",
    ]
    lines = [
        f"  - {{name: c{n}, each: [t: mail], user: Go., fake: {steps}, expect: {{calls: {calls}}}}}\n"
        for n, calls in enumerate(checks)
    ]
    file = project.write("suites/s.yaml", f"{AGENT}cases:\n{''.join(lines)}")
    ran = project.cli("accept", "suites", "--failed")
    assert ran.code == 1 and ran.out.count("It breaks its own rule") == 2, ran
    assert lines[0] + lines[1] in file.read_text()
    assert cases(project)["c2"]["expect"]["calls"] == {
        "exactly": [{"refund": {"amount": 5}}],
        "never": ["{{ t }}"],
    }


def test_mutate_prints_the_suggestions_that_only_one_variant_needs(project):
    variants = "variants: {other: {tools: [{name: find, returns: ''}]}}"
    case = "{name: a, user: Go., fake: [call: find, say: '{{ result }}'], expect: {calls: [find]}}"
    project.write("suites/s.yaml", f"{AGENT}{variants}\ncases: [{case}]")
    ran = project.cli("mutate", "--apply", "--variant", "base", "--variant", "other")
    assert "Only some of its models, variants or suites need this" in ran.out, ran


def test_an_argument_that_looks_like_an_include_is_pinned_as_data():
    [pinned, *_] = candidates([[Call("send", {"body": {"$file": "a.txt"}})]], [], [])
    assert '"$file":' not in json.dumps(pinned)
    assert matches(pinned[0]["send"], {"body": {"$file": "a.txt"}})
    assert not matches(pinned[0]["send"], {"body": {"$file": "b.txt"}})


def test_accept_says_when_trials_call_different_tools(project):
    names = iter(["refund", "mail"])

    def respond(body):
        is_first = body["messages"][-1]["role"] == "user"
        return Reply("", [ToolCall("1", next(names), "{}")]) if is_first else "Done."

    project.write("suites/shop.yaml", f"{AGENT}model: openai:m\ncases: [{{name: c, user: Go.}}]\n")
    with ModelServer(respond) as server:
        project.use(server)
        ran = project.cli("accept", "--record", "--repeat", "2")
    assert "shop › c called different tools in its trials" in ran.out, ran
