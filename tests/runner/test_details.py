"""What results hold for a reader: instructions, tools, history, reasoning, and each step's time."""

import json

import pytest
from support.loopback import ModelServer

from agentbench.runner.trials.details import MOST_VERSIONS, add_details
from agentbench.transcript import ModelCall, Turn
from agentbench.wire import Response, anthropic, bedrock, chat, gemini, responses
from agentbench.wire.formats import instructions_of

SECRET = "sk-test-4f9a8b7c6d5e4f3a2b1c"
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
TOOLS = '''
import time
from agentbench import kernel_function

class Desk:
    @kernel_function
    def look_up(self, guest: str):
        """Finds a guest."""
        time.sleep(0.01)
        return guest
'''
HISTORY = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": PIXEL}}]}]


def respond(body):
    call = {"id": "a", "type": "function", "function": {"name": "look_up", "arguments": '{"guest": "Ada"}'}}
    asks = {"content": "One moment.", "reasoning_content": "I should look.", "tool_calls": [call]}
    message = {"content": "Found."} if body["messages"][-1]["role"] == "tool" else asks
    usage = {"prompt_tokens": 30, "completion_tokens": 5}
    return Response(body={"choices": [{"message": message}], "usage": usage})


def write(project, first):
    agent = {"instructions": f"Be brief. {SECRET}", "plugins": {"desk": "desk.py:Desk"}}
    cases = [
        {"name": name, "history": HISTORY, "user": user, "expect": {"reply": "Found."}}
        for name, user in (("first", first), ("second", "Ada?"))
    ]
    project.write("suites/s.yaml", json.dumps({"model": "openai:m", "agent": agent, "cases": cases}))


def test_what_repeats_is_stored_once_redacted_and_outlives_a_resume(project):
    project.write("suites/desk.py", TOOLS)
    write(project, "Ada?")
    with ModelServer(respond) as server:
        project.use(server)
        run = project.record("-j", "1")
        first, second = run.results
        assert run.code == 0 and SECRET not in project.written()
        assert not {"shared", "images"} & second.keys()
        asked, answered = second["model_calls"]
        assert first["shared"][asked["instructions"]].startswith("Be brief. <redacted")
        [tool] = first["shared"][asked["tools"]]
        assert (tool["description"], tool["parameters"]["required"]) == ("Finds a guest.", ["guest"])
        [said] = first["shared"][second["history"]]
        assert [first["images"][digest] for digest in said["images"]] == [PIXEL]
        assert (asked["reasoning"], asked["input_tokens"], answered["round"]) == ("I should look.", 30, 2)
        assert not {"instructions", "tools"} & answered.keys()
        assert second["call_seconds"]["c1"] >= 0.01

        write(project, "Is Ada here?")
        kept, _ = project.cli("record", "suites", "--resume", run.folder, folder=run.folder).results
    assert (kept["case"], kept["shared"], kept["images"]) == ("second", first["shared"], first["images"])


def test_instructions_that_grow_with_the_talk_are_not_all_kept():
    calls = [ModelCall(n, None, None, {}, "Remember. " * n) for n in range(1, 100)]
    add_details(result := {}, [Turn("Hi", model_calls=calls)], [])
    assert (len(result["model_calls"]), len(result["shared"])) == (99, MOST_VERSIONS)


@pytest.mark.parametrize(
    ("wire", "body"),
    [
        (chat, {"messages": [{"role": "developer", "content": "Be brief."}, {"role": "user"}]}),
        (responses, {"instructions": "Be brief.", "input": "Hi"}),
        (anthropic, {"system": [{"type": "text", "text": "Be brief."}], "messages": [7]}),
        (bedrock, {"system": [{"text": "Be brief."}, {"cachePoint": {}}]}),
        (gemini, {"systemInstruction": {"parts": [{"text": "Be brief."}]}}),
    ],
)
def test_each_format_has_its_place_for_instructions(wire, body):
    assert instructions_of(wire, body) == "Be brief."
