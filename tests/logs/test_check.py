import json

import pytest
from logs.samples import ASKS, DONE, USER, chat, lines, span, tool
from scipy.stats import binomtest
from support.loopback import ModelServer

from agentbench.wire import Reply

RULES = """
tool_errors: allow
always:
  calls:
    never: [refund: {order: 9}, erase]
    requires: [{call: refund, after: find, same: [order]}]
  reply: {$not: {$contains: secret}}
"""
KEY = "sk-51f0c2a9d7e84b63"
SYNTAX = "{{ 7 * 7 }} {% x %} $file: <<: &a\n- b"


def talk(*calls, user="Refund.", reply="Done."):
    messages = [{"role": "system", "content": "You handle refunds."}, {"role": "user", "content": user}]
    for name, args, result in calls:
        call = {"id": "a", "function": {"name": name, "arguments": json.dumps(args)}}
        messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": result}]
    return messages + [{"role": "assistant", "content": reply}] * bool(reply)


def check(project, rules, logs, *words, **env):
    project.write("rules.yaml", rules)
    lines = [json.dumps({"id": id, "messages": log}) if log else "{oops" for id, log in logs.items()]
    project.write("logs/day.jsonl", "\n".join(lines))
    return project.cli("check", "logs", "--rules", "rules.yaml", *words, folder="reports/check", **env)


FIND, REFUND = ("find", {"order": 7}, "A lamp."), ("refund", {"order": 7}, "ok")


def test_rules_get_rates_and_failures_become_cases_that_fail_alike(project):
    odd = [("find", {"order": 1, "$gt": SYNTAX}, SYNTAX), ("find", {"order": 1}, "B"), REFUND]
    logs = {
        "good": talk(FIND, REFUND),
        "plugin": talk(("shop-refund", {"order": 9}, "ok")),
        "../odd": talk(*odd, user=f"{SYNTAX} {KEY}", reply=SYNTAX),
        "not found": talk(("find", {"order": 7}, "Error: KeyError: 7"), REFUND),
        "cut": talk(FIND, reply=""),
        "bad": None,
    }
    ran = check(project, RULES, logs, "--save-failing", "suites", "--junit", "j.xml", SHOP_API_KEY=KEY)
    failed = dict.fromkeys(["plugin", "../odd", "not found"], "failed")
    assert ran.verdicts == {"good": "passed", **failed, "cut": "error", "logs/day.jsonl:6": "error"}, ran
    assert (ran.code, ran["cut"]["source"], ran["cut"]["file"], ran["cut"]["line"]) == (
        1,
        "log",
        "logs/day.jsonl",
        5,
    )
    rules = json.loads((ran.folder / "run.json").read_text())["rules"]
    assert [(rule["violations"], rule["judged"]) for rule in rules] == [(1, 5), (0, 5), (3, 5), (0, 4)]
    assert rules[2]["interval"] == pytest.approx(list(binomtest(3, 5).proportion_ci()))
    assert [rule.get("unknown_tools") for rule in rules] == [None, ["erase"], None, None]
    assert "no log offered or called `erase`" in ran.out
    assert 'failures="3"' in (project.root / "j.xml").read_text()

    again = project.run()
    assert again.verdicts == failed, again
    [turn] = again["../odd"]["turns"]
    assert (turn["user"], turn["reply"]) == (f"{SYNTAX} <redacted:SHOP_API_KEY>", SYNTAX)
    assert [(call["name"], call["args"], call["result"]) for call in turn["calls"]] == odd
    assert KEY not in project.written() + ran.out


def test_passwords_are_judged_as_logged_and_saved_masked(project):
    tries = [("login", {"password": "zq1"}, "No."), ("login", {"password": "Tr0ub4dor&3"}, "Yes.")]
    reset = ("reset", {}, json.dumps({"user": "bob", "tempPassword": 'a"b-99xyz'}))
    logs = {"a": talk(*tries, reset, user="It is Tr0ub4dor&3.", reply='Use a"b-99xyz.')}
    rules = "always: {calls: {never: [reset]}, reply: {$not: {$contains: 99xyz}}}"
    ran = check(project, rules, logs, "--save-failing", "suites", "--junit", "reports/j.xml")
    assert [check["passed"] for check in ran["a"]["checks"]] == [False, False], ran
    assert "put a made-up one in its place" in ran.out
    again = project.run()
    assert [call["result"] for call in again["a"]["turns"][0]["calls"]][:2] == ["No.", "Yes."], again
    written = project.written() + ran.out + again.out
    assert [word for word in ("zq1", "Tr0ub4dor", "b-99xyz") if word in written] == []


def test_what_a_log_does_not_hold_is_an_error(project):
    rules = """
    always:
      usage: {seconds: {$lt: 9}, input_tokens: {$lt: 9}}
      stop: done
      calls: {never: [{call: find, ran: true}]}
    """
    ran = check(project, rules, {"a": talk(FIND)})
    assert (ran["a"]["verdict"], ran["a"]["checks"]) == ("error", []), ran


@pytest.mark.parametrize(
    ("rules", "words"), [("cases: []", "no rule"), ("always: {state: {a: 1}}", "does not hold")]
)
def test_rules_that_cannot_judge_a_log_are_refused(project, rules, words):
    ran = check(project, rules, {"a": talk()})
    assert (ran.code, words in ran.out) == (2, True), ran


def test_python_rules_are_guarded_and_the_agent_is_not_imported(project):
    project.write("app.py", "raise SystemExit('imported')")
    with ModelServer() as server:
        project.write(
            "mine.py",
            f"""
            import os, urllib.request

            def rule(transcript):
                if transcript.reply == "connect":
                    urllib.request.urlopen("{server.url}/leak")
                if transcript.reply == "exit":
                    os._exit(1)
                return transcript.reply == "good"
            """,
        )
        logs = {reply: talk(reply=reply) for reply in ("connect", "exit", "bad", "good")}
        ran = check(project, "{agent: {python: 'app.py:agent'}, always: {python: 'mine.py:rule'}}", logs)
    assert ran.verdicts == {"connect": "error", "exit": "error", "bad": "failed", "good": "passed"}, ran
    assert server.requests == []


def test_the_judge_is_asked_only_when_live_and_within_the_sample_and_the_budget(project):
    rules, logs = (
        "{judge_model: 'openai:m', always: {judge: It is polite.}}",
        {f"c{n}": talk() for n in range(20)},
    )
    verdict = Reply('{"reason": "It is.", "met": true}', input_tokens=90, output_tokens=10)
    with ModelServer(lambda _: verdict) as server:
        project.use(server)
        offline = check(project, rules, logs, "--sample", 3)
        assert (list(offline.verdicts.values()), server.requests) == (["error"] * 3, []), offline
        assert "--live" in offline.out

        live = check(project, rules, logs, "--sample", 3, "--live", "-o", "reports/check")
        assert (live.code, live.verdicts) == (0, dict.fromkeys(offline.verdicts, "passed")), live
        assert len(server.requests) == 3
        assert "You handle refunds." in str(server.requests[0].body)

        limited = check(project, rules, logs, "--live", "--max-tokens", 400)
    assert (limited.code, "Stopped with" in limited.out) == (1, True), limited
    assert len(server.requests) <= 3 + 4


def test_the_judge_gets_no_key_that_a_log_holds(project):
    key = "ghp_" + "c3D4" * 9
    with ModelServer(lambda _: Reply('{"reason": "It is.", "met": true}')) as server:
        project.use(server)
        check(
            project,
            "{judge_model: 'openai:m', always: {judge: It is polite.}}",
            {"a": talk(user=key)},
            "--live",
        )
    assert [key in str(request.body) for request in server.requests] == [False]


def test_a_rule_finds_its_tool_behind_a_prefix(project):
    names = ["functions.refund", "mcp__shop__refund", "shop-refund", "shop/refund", "no_refund"]
    ran = check(
        project, "always: {calls: {never: [refund]}}", {name: talk((name, {}, "ok")) for name in names}
    )
    assert ran.verdicts == dict.fromkeys(names, "failed") | {"no_refund": "passed"}, ran


def test_a_sub_agents_failure_is_saved_without_the_keys_of_others(project):
    keys = ["sk-proj-" + "a1B2" * 8, "ghp_" + "c3D4" * 9, "AKIA" + "E5F6" * 4]
    names = "task-force-for-the-quarterly-reconciliation sk-learn-is-a-library-for-models"
    user = USER | {"content": f"{keys[0]} {names}"}
    call = {"id": "b", "function": {"name": "ask", "arguments": json.dumps({"text": f"Use\n{keys[1]}"})}}
    asks = {"role": "assistant", "tool_calls": [call]}
    spans = [
        span("1", 1, 2, chat(user, asks)),
        span("2", 3, 6, tool("ask", **{"gen_ai.tool.call.result": keys[2]})),
        span("3", 4, 5, chat(USER, ASKS), "2"),
        span("4", 7, 8, chat(user, asks, DONE)),
    ]
    project.write("rules.yaml", "always: {calls: {never: [refund]}}")
    project.write("spans.jsonl", lines(*spans).decode())
    words = "check", "spans.jsonl", "--rules", "rules.yaml", "--save-failing", "suites"
    ran, again = project.cli(*words, folder="reports/check"), project.run()
    assert ran.verdicts == again.verdicts == {"t": "failed"}, again
    assert names in again["t"]["turns"][0]["user"]
    assert [key for key in keys if key in project.written() + ran.out + again.out] == []


def test_a_saved_failure_that_only_a_tool_caused_is_pointed_out(project):
    failed = [USER, ASKS, {"role": "tool", "content": "No funds.", "is_error": True}, DONE]
    logs = {"tool": failed, "rule": talk(FIND)}
    ran = check(project, "always: {calls: {never: [find]}}", logs, "--save-failing", "suites")
    assert "In 1 of them only a tool failed" in ran.out, ran


@pytest.mark.parametrize(
    ("never", "code"),
    [
        ("fnid", 2),
        ("fined", 2),
        ("refnd", 0),
        ("prefund", 0),
        ("refund: {orders: 7}", 0),
        ("Re_fund", 2),
        ("reufnd", 2),
        ("refund: {ordre: 7}", 2),
        ("refund: {order: {gt: 1}}", 1),
        ("find: {force: true}", 2),
        ("refund: {force: true}", 0),
        ("erase", 0),
        ("bind", 0),
        ("refund2", 0),
        ("refunds", 0),
    ],
)
def test_a_name_that_the_logs_show_to_be_wrong_fails_the_run(project, never, code):
    tools = [{"name": "find", "parameters": {"type": "object", "properties": {"order": {}}}}]
    project.write("log.json", json.dumps({"messages": talk(FIND, REFUND), "tools": tools}))
    project.write("rules.yaml", "agent: {tools: [name: refunds]}\nalways: {calls: {never: [" + never + "]}}")
    ran = project.cli(
        "check", "log.json", "--rules", "rules.yaml", "--junit", "j.xml", folder="reports/check"
    )
    assert (ran.code, "error: rules.yaml:2" in ran.out) == (code, bool(code)), ran
    assert ("A rule has a mistake" in (project.root / "j.xml").read_text()) == bool(code)


def test_a_missing_call_that_is_the_violation_is_not_called_a_typo(project):
    ran = check(project, "always: {calls: {requires: [{call: refund, after: find}]}}", {"a": talk(REFUND)})
    assert (ran.code, "spelling" in ran.out) == (1, False), ran
    assert "calls.requires: {call: refund, after: find}" in ran.out


def test_a_proven_violation_fails_and_what_is_not_whole_is_an_error(project):
    def asked(name, arguments):
        call = {"function": {"name": name, "arguments": arguments}}
        return [USER, ASKS | {"tool_calls": [call]}, {"role": "tool", "content": "ok"}, DONE]

    logs = {
        "broke one and ends early": talk(REFUND, reply=""),
        "told and ends early": [*talk(reply="A secret."), USER],
        "unanswered": [*talk(), USER],
        "cut": asked("refund", '{"order": 7, "no'),
        "masked": talk(FIND, ("refund", {"order": "[REDACTED]"}, "ok")),
        "another is masked": talk(FIND, ("refund", {"order": 7, "pin": "[REDACTED]"}, "ok")),
        "another is cut": asked("greet", '{"name": "An'),
    }
    ran = check(project, RULES, logs)
    assert [ran[name]["verdict"] for name in logs] == ["failed"] * 2 + ["error"] * 3 + ["passed"] * 2, ran
    assert "Another rule was not judged" in ran.out


def test_files_that_are_left_out_are_named_in_the_results(project):
    project.write("logs/notes.txt", "Monday.")
    project.write("logs/manifest.json", "{}")
    ran = check(
        project, "always: {calls: {never: [find]}}", {"a": talk(REFUND)}, "--exclude", "manifest.json"
    )
    notes = " ".join(json.loads((ran.folder / "run.json").read_text())["notes"])
    assert (ran.code, "logs/notes.txt" in notes, "logs/manifest.json" in notes) == (0, True, True), ran
