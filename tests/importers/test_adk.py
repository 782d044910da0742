import copy

import pytest

from agentbench.checks import matches
from agentbench.errors import UsageError

CALL = {"name": "ship", "args": {"order": 4, "$note": None}}
TURN = {
    "invocationId": "x",
    "userContent": {"parts": [{"text": "Ship it"}, {"inlineData": {"data": "AA=="}}], "role": "user"},
    "finalResponse": {"parts": [{"text": "Hm.", "thought": True}, {"text": "Shipped."}]},
    "intermediateData": {
        "invocationEvents": [{"author": "a", "content": {"parts": [{"functionCall": CALL}]}}]
    },
}
SHIP = {"ship": {"$eq": CALL["args"]}}


def test_todays_format_in_camel_case(project):
    cases = [
        {"evalId": "one", "conversation": [TURN], "sessionInput": {"appName": "a", "state": {"vip": True}}},
        {"evalId": "one", "conversation": [TURN], "sessionInput": {"appName": "a", "state": {}}},
        {"evalId": "two", "conversationScenario": {"startingPrompt": "Hi"}},
    ]
    done = project.imports("adk", project.write("shop.evalset.json", {"evalCases": cases}))
    first, second = project.suite("shop")["cases"]
    reply = {"$rouge1": {"at_least": 0.8, "text": "Shipped."}}
    assert first["turns"] == [{"user": "Ship it", "expect": {"calls": [SHIP], "reply": reply}}]
    assert second["name"] == "one-2"
    notes = "\n".join(done.notes)
    assert "one: not carried over: inlineData, sessionInput\n" in notes
    assert "one: not carried over: inlineData\n" in notes
    assert "two: left out" in notes


def test_the_criteria_beside_the_file_are_followed(project):
    criteria = {"tool_trajectory_avg_score": {"threshold": 1, "match_type": "ANY_ORDER"}, "safety_v1": 0.8}
    project.write("test_config.json", {"criteria": criteria})
    done = project.imports(
        "adk", project.write("a.json", {"eval_cases": [{"eval_id": "c", "conversation": [TURN]}]})
    )
    assert project.suite("a")["cases"][0]["turns"][0]["expect"] == {"calls": {"includes": [SHIP]}}
    assert "`safety_v1` was not carried over" in done.notes[0]


def test_a_fault_has_its_line(project):
    with pytest.raises(UsageError, match=r"a\.json:5:2: `query` is missing"):
        project.imports("adk", project.write("a.json", [{"query": "Hi"}, {"reference": "Hello"}]))


def test_rouge():
    wanted = {"$rouge1": {"at_least": 0.8, "text": "I have set device_2 to off."}}
    assert matches(wanted, "OK, I set Device 2 to OFF")
    assert not matches(wanted, "I cannot set that to off.")
    assert not matches(wanted, "off " * 7)
    assert not matches({"$not": wanted}, None)


def test_real_sets_pass_with_an_agent_that_behaves_and_fail_with_others(project, data):
    def variants(case):
        for fault in ("none", "argument", "call", "reply"):
            turns = copy.deepcopy(case["turns"])
            for turn in turns:
                calls = [
                    {"call": n, "args": dict(a)} for each in turn["expect"]["calls"] for n, a in each.items()
                ]
                turn["fake"] = [*calls, {"say": turn["expect"]["reply"]["$rouge1"]["text"]}]
            steps = turns[-1]["fake"]
            if fault == "argument":
                steps[0]["args"][next(iter(steps[0]["args"]))] = "other"
            elif fault == "call":
                del steps[0]
            elif fault == "reply":
                steps[-1] = {"say": "Sorry, that did not work."}
            yield {"name": f"{case['name']} {fault}", "turns": turns}

    done = project.imports("adk", *(data / "adk").glob("*.json"))
    assert set(project.verdicts().values()) == {"error"}  # the fake is never made from the answers
    for file in done.files:
        project.rewrite(file.stem, variants)
    verdicts = project.verdicts()
    assert len(verdicts) == 16
    assert verdicts == {name: "passed" if name.endswith("none") else "failed" for name in verdicts}
