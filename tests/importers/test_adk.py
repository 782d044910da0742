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


@pytest.mark.parametrize(
    ("reference", "near", "far"),
    [
        ("店は毎朝七時半に開きます。", "店は毎朝七時半には開きます。", "今日は雨です。"),
        ("ร้านเปิดเจ็ดโมงเช้า", "ร้านเปิดเจ็ดโมงเช้าค่ะ", "วันนี้ฝนตก"),
        ("दिल मिल", "मिल दिल", "दाल माल"),
    ],
)
def test_rouge_in_scripts_without_spaces_or_with_vowel_signs(reference, near, far):
    wanted = {"$rouge1": {"at_least": 0.8, "text": reference}}
    assert matches(wanted, near)
    assert not matches(wanted, far)


def test_only_a_turn_that_lists_no_calls_forbids_them_and_assumptions_are_listed(project):
    turns = [{"query": "Hi", "reference": "Hello"}, {"query": "Bye", "expected_tool_use": []}]
    notes = "\n".join(project.imports("adk", project.write("a.json", turns)).notes)
    first, second = project.suite("a")["cases"][0]["turns"]
    assert "calls" not in first["expect"]
    assert second["expect"] == {"calls": []}
    assert all(words in notes for words in ("default criteria", "1 names no calls", "2 has no reference"))


def test_ignore_args_and_other_spellings_of_match_type(project):
    criterion = {"threshold": 1, "matchType": "in-order", "ignoreArgs": True, "novel": 1}
    project.write("test_config.json", {"criteria": {"tool_trajectory_avg_score": criterion}})
    cases = {"eval_cases": [{"eval_id": "c", "conversation": [TURN]}]}
    assert "not carried over: novel" in project.imports("adk", project.write("a.json", cases)).notes[0]
    assert project.suite("a")["cases"][0]["turns"][0]["expect"] == {"calls": {"in_order": ["ship"]}}
