"""The fake model's `result` holds only what the agent sent to the model."""

import json

import pytest

from agentbench.channels.step_results import StepResults
from agentbench.transcript import Call

ACCOUNT = {"euros": 30, "owner": "Zoë\nBerg", "since": "2025-01-09", "note": None}


def seen(text, **outcome):
    results, call = StepResults(), Call("balance", {}, id="c1", **outcome)
    results.add(call, text)
    return results.variables([call])["result"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (ACCOUNT, json.dumps(ACCOUNT)),
        (ACCOUNT, json.dumps({"result": ACCOUNT})),
        (ACCOUNT, f"Result: {ACCOUNT}"),
        (ACCOUNT, "euros=30 owner='Zoë\\nBerg' since=datetime.date(2025, 1, 9)"),
        (True, '{"output": true}'),
        ("42", "42"),
        ("2025-01-09T10:30:00", "2025-01-09 10:30:00"),
        ({"takes": "PT1H30M"}, "takes=datetime.timedelta(seconds=5400)"),
        ({"at": "10:00:00+05:30"}, "at=datetime.time(10, 0, tzinfo=TzInfo(19800))"),
        ({"price": "5\xa0EUR"}, "price='5\\xa0EUR'"),
        (None, ""),
        (ACCOUNT, json.dumps({key: ACCOUNT[key] for key in ("since", "owner", "euros")})),
        ({"result": 5}, "5"),
        ({"order_id": 7}, '{"orderId": 7}'),
        ([{"at": "2025-01-09T10:30:00"}], '[{"at": "2025-01-09 10:30:00"}]'),
        ([{"sku": "A"}], json.dumps(["Line(sku='A')"])),
    ],
)
def test_another_form_of_the_value_gives_the_value(value, text):
    assert seen(text, result=value) == value


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        (ACCOUNT, "None", None),
        (ACCOUNT, '{"euros": 30}', {"euros": 30}),
        (ACCOUNT, "That is restricted.", "That is restricted."),
        (True, "false", False),
        (-30, "30", 30),
        (0.5, "5", 5),
        (0, '{"euros": 5}', {"euros": 5}),
        ([3, 1, 2], "[1, 2, 3]", [1, 2, 3]),
        ([7, 7], "[7]", [7]),
        ({"paid": True, "sent": False}, '{"paid": false, "sent": true}', {"paid": False, "sent": True}),
        ({"euros": 30}, '{"euros": 30, "iban": "DE89"}', {"euros": 30, "iban": "DE89"}),
        ("Grade A", "Grade B", "Grade B"),
        ("It is -3 degrees.", "It is 3 degrees.", "It is 3 degrees."),
        (30, "Refunded 30 euros.", "Refunded 30 euros."),
        ("Call 555-1234", "Call [phone]", "Call [phone]"),
    ],
)
def test_a_changed_result_gives_what_was_sent(value, text, expected):
    assert seen(text, result=value) == expected


def test_an_error_is_known_only_if_it_was_passed_on():
    error = "OSError: no route to db7"
    assert seen("Error: no route to db7. Try again.", error=error) == error
    assert seen("Something went wrong.", error=error) == "Something went wrong."


AGENTS = """
import json
from openai import OpenAI

client, TOOLS = OpenAI(), [{"type": "function", "function": {"name": "balance"}}]

def balance():
    return {"euros": 30, "iban": "DE89"}

def sending(text_of):
    def agent(messages):
        while True:
            answer = client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
            said = answer.choices[0].message
            if not said.tool_calls:
                return said.content
            result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": text_of(balance())}
            messages += [said, result]
    return agent

drops, leaks = sending(lambda _: "None"), sending(json.dumps)
redacts = sending(lambda account: json.dumps({"euros": account["euros"]}))
"""


def test_an_agent_that_drops_or_leaks_a_result_fails(project):
    project.write("suites/app.py", AGENTS)
    case = {
        "user": "My balance?",
        "fake": [{"call": "balance"}, {"say": "{{ result }}"}],
        "expect": {"reply": {"$contains": "30", "$not": {"$contains": "DE89"}}},
    }
    for name in ("drops", "leaks", "redacts"):
        suite = {"agent": {"python": f"app.py:{name}"}, "cases": [{"name": name, **case}]}
        project.write(f"suites/{name}.yaml", json.dumps(suite))
    ran = project.run()
    assert ran.verdicts == {"drops": "failed", "leaks": "failed", "redacts": "passed"}, ran
    assert ran["redacts"]["turns"][0]["calls"][0]["result"] == {"euros": 30, "iban": "DE89"}
