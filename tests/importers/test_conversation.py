import json

import pytest

from agentbench.checks import matches
from agentbench.errors import UsageError
from agentbench.importers.conversation import conversation_case
from agentbench.logs.conversations import read_conversation

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def calls(*arguments, name="weather"):
    texts = [args if isinstance(args, str) else json.dumps(args) for args in arguments]
    made = [{"id": str(i), "function": {"name": name, "arguments": text}} for i, text in enumerate(texts)]
    return {"role": "assistant", "content": None, "tool_calls": made}


def gives(text, call=0):
    return {"role": "tool", "tool_call_id": str(call), "content": text}


CHAT = {
    "tools": [
        {"type": "function", "function": {"name": "weather", "description": "Now.", "parameters": SCHEMA}}
    ],
    "messages": [
        {"role": "system", "content": "Be brief."},
        user("Oslo and Rome?"),
        calls({"city": "Oslo"}, {"city": "Rome"}) | {"content": "Looking."},
        gives("sun", 1),
        gives('{"rain": true}', 0),
        says("Rain, sun."),
    ],
}
RESPONSES = {
    "instructions": "Be brief.",
    "tools": [{"type": "function", "name": "weather", "description": "Now.", "parameters": SCHEMA}],
    "input": [
        user([{"type": "input_text", "text": "Oslo and Rome?"}]),
        {"type": "reasoning", "summary": []},
        {"type": "message", **says([{"type": "output_text", "text": "Looking."}])},
        {"type": "function_call", "call_id": "a", "name": "weather", "arguments": '{"city": "Oslo"}'},
        {"type": "function_call", "call_id": "b", "name": "weather", "arguments": '{"city": "Rome"}'},
        {"type": "function_call_output", "call_id": "a", "output": '{"rain": true}'},
        {"type": "function_call_output", "call_id": "b", "output": "sun"},
        says("Rain, sun."),
    ],
}
USES = [{"type": "tool_use", "id": c, "name": "weather", "input": {"city": c}} for c in ("Oslo", "Rome")]
ANTHROPIC = {
    "system": [{"type": "text", "text": "Be brief."}],
    "tools": [{"name": "weather", "description": "Now.", "input_schema": SCHEMA}],
    "messages": [
        user("Oslo and Rome?"),
        says([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Looking."}, *USES]),
        user(
            [
                {"type": "tool_result", "tool_use_id": "Oslo", "content": '{"rain": true}'},
                {"type": "tool_result", "tool_use_id": "Rome", "content": [{"type": "text", "text": "sun"}]},
            ]
        ),
        says([{"type": "text", "text": "Rain, sun."}]),
    ],
}


@pytest.mark.parametrize("body", [CHAT, RESPONSES, ANTHROPIC])
def test_the_three_formats_give_one_case(project, body):
    notes = project.imports("conversation", project.write("talk.json", body)).notes
    assert all("thinking was left out" in note for note in notes)
    made = [{"call": "weather", "args": {"city": city}} for city in ("Oslo", "Rome")]
    assert project.suite("talk")["cases"] == [
        {
            "name": "talk",
            "agent": {
                "instructions": "Be brief.",
                "tools": [{"name": "weather", "description": "Now.", "parameters": SCHEMA}],
            },
            "turns": [
                {
                    "user": "Oslo and Rome?",
                    "fake": [{"say": "Looking.", "calls": made}, {"say": "Rain, sun."}],
                    "expect": {
                        "calls": [{"weather": {"city": "Oslo"}}, {"weather": {"city": "Rome"}}],
                        "reply": {"$regex": r"\S"},
                    },
                }
            ],
            "stubs": {
                "weather": [
                    {"when": {"city": "Oslo"}, "returns": {"rain": True}},
                    {"when": {"city": "Rome"}, "returns": "sun"},
                ]
            },
        }
    ]


def test_lines_of_messages_or_of_conversations(project):
    talk = [user("Hi"), says("Hello")]
    one = project.write("one.jsonl", "\ufeff" + "\r\n".join(map(json.dumps, talk)) + "\r\n\r\n")
    many = project.write("many.jsonl", "\n".join(map(json.dumps, [talk, {"messages": talk}, [user("Hi")]])))
    done = project.imports("conversation", one, many)
    assert (done.cases, [case["name"] for case in project.suite("many")["cases"]]) == (
        3,
        ["many 1", "many 2"],
    )
    assert "line 3: left out" in done.notes[0]


def test_awkward_logs_pass_at_once_and_stay_data(project):
    odd = {"{{ k }}": "{{{ 7 * 7 }}}", "$gt": 1, "<<": {"a": "no"}, "when": "12:30\n ", "n": 1e-7}
    with_file = {"docs": [{"$file": "secret.txt"}], "n": 1}
    failure = {"type": "tool_result", "tool_use_id": "Oslo", "content": "down", "is_error": True}
    logs = {
        "syntax": [
            user("{{ a"),
            calls(odd, with_file),
            gives("{{ b }}"),
            gives(json.dumps(with_file), 1),
            says("{{ c"),
        ],
        "rejected": CHAT
        | {
            "messages": [
                user("?"),
                calls("{oops", {}, {"city": "A"}),
                *(gives(f"r{i}", i) for i in range(3)),
                says("."),
            ]
        },
        "failed": [user("?"), says(USES[:1]), user([failure]), says("Sorry.")],
        "ragged": [
            says("Welcome"),
            user("a"),
            user("b"),
            says("c"),
            says("d"),
            user("e"),
            calls({}),
            user("f"),
        ],
        "long": [user("?"), *[calls({}, name="call"), gives("")] * 12, says("")],
        "bare": [user("Hi"), says("Hello")],  # its agent has neither instructions nor tools
    }
    done = project.imports(
        "conversation", *(project.write(f"{name}.json", log) for name, log in logs.items())
    )
    results = project.run()
    assert {name: result["verdict"] for name, result in results.items()} == dict.fromkeys(logs, "passed")
    (turn,) = results["syntax"]["turns"]
    assert (turn["user"], turn["reply"]) == ("{{ a", "{{ c")
    assert [(c["args"], c["result"]) for c in turn["calls"]] == [
        (odd, "{{ b }}"),
        (with_file, json.dumps(with_file)),
    ]
    assert results["rejected"]["turns"][0]["calls"][2]["result"] == "r2"
    assert "down" in results["failed"]["turns"][0]["calls"][0]["error"]
    first, _ = results["ragged"]["turns"]
    assert (first["user"], first["reply"]) == ("a\n\nb", "c\n\nd")
    assert len([note for note in done.notes if "ragged" in note]) == 5


@pytest.mark.parametrize("args", [{"city": "Oslo"}, {"$gt": 1}, {"doc": [{"$file": "a"}]}])
def test_the_checks_notice_another_call(args):
    case = conversation_case("c", read_conversation([user("?"), calls(args), gives("ok"), says(".")], None))
    (pattern,) = case["turns"][0]["expect"]["calls"]
    others = [{}, args | {"more": 1}, {"city": "Rome"}, {"$gt": 2}, {"doc": [{"$file": "b"}]}]
    assert [each for each in [args, *others] if matches(pattern["weather"], each)] == [args]


PLUGIN = """
from agentbench import kernel_function

@kernel_function
def weather(city: str) -> str:
    raise RuntimeError("the real tool ran")
"""


@pytest.mark.parametrize("agent", ["plugins: {sky: sky.py}", "agent: {plugins: {sky: sky.py}}\ncases: []"])
def test_with_an_agent_its_tools_are_stubbed(project, agent):
    project.write("agents/sky.py", PLUGIN)
    done = project.imports(
        "conversation", project.write("talk.json", CHAT), agent=project.write("agents/a.yaml", agent)
    )
    assert "system prompt gives way" in done.notes[0]
    result = project.run()["talk"]
    assert (result["verdict"], result["turns"][0]["calls"][1]["result"]) == ("passed", "sun")


def test_an_outside_agent_gets_no_stubs_by_name(project):
    agent = project.write("a.yaml", "command: [node, agent.js]")
    done = project.imports("conversation", project.write("talk.json", CHAT), agent=agent)
    assert "stubs" not in project.suite("talk")["cases"][0]
    assert "real tools will run" in done.notes[1]


def test_secrets_are_not_written(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-51f0c2a9d7e84b63")
    done = project.imports(
        "conversation", project.write("t.json", [user("Use sk-51f0c2a9d7e84b63"), says("OK")])
    )
    assert "51f0c2" not in done.files[0].read_text()


@pytest.mark.parametrize(
    ("content", "message", "line"),
    [
        ("", "empty", 1),
        ('{"role": "user", "content": "a"}\n{"role": ', "not valid JSON", 2),
        ("[NaN]", "not a JSON number", 1),
        ("[" * 100_000, "too deep", 1),
        ({"log": []}, "not a conversation", 1),
        ([user("a"), {"role": "guest"}], "`role` cannot be", 7),
        ([user("a"), "b"], "must be a mapping", 6),
        ([user("a"), says(None) | {"tool_calls": [{"id": "1"}]}], "`function` is missing", 10),
        ([user("a")], "nothing here could be imported", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_its_place_and_nothing_is_written(project, content, message, line):
    with pytest.raises(UsageError, match=message) as raised:
        project.imports("conversation", project.write("good.json", CHAT), project.write("bad.json", content))
    (problem,) = getattr(raised.value, "problems", [raised.value])
    assert (problem.position.file, problem.position.line) == (str(project.root / "bad.json"), line)
    assert not project.out.exists()


def test_nothing_is_overwritten(project):
    file = project.write("talk.json", CHAT)
    (suite,) = project.imports("conversation", file).files
    assert project.imports("conversation", file).files == [suite]
    suite.write_text(commented := suite.read_text() + "# The same data.\n")
    project.imports("conversation", file)
    assert suite.read_text() == commented
    suite.write_text("mine")
    with pytest.raises(UsageError, match="would overwrite"):
        project.imports("conversation", project.write("new.json", CHAT), file)
    assert ([*project.out.iterdir()], suite.read_text()) == ([suite], "mine")


def test_files_of_one_name_get_a_suite_each_that_a_run_finds(project):
    files = [project.write(name, CHAT) for name in ("a/talk.json", "b/_Talk.json")]
    assert [path.name for path in project.imports("conversation", *files).files] == [
        "talk.yaml",
        "Talk-2.yaml",
    ]


def test_arrays_of_conversations_and_sharegpt_give_a_case_each(project):
    call = '{"name": "dim", "arguments": {"level": 2}}'
    talk = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    factory = [("human", "Dim."), ("function_call", call), ("observation", "ok"), ("gpt", "Done.")]
    hermes = [("human", "Dim."), ("gpt", f"<tool_call>{call}</tool_call>"), ("tool", "ok"), ("gpt", "Done.")]
    shared = [{"conversations": [{"from": a, "value": b} for a, b in said]} for said in (factory, hermes)]
    files = {"lists": [talk, talk], "bodies": {"data": [{"messages": talk}] * 2}, "shared": shared}
    assert (
        project.imports("conversation", *(project.write(f"{n}.json", v) for n, v in files.items())).cases == 6
    )
    results = project.run()
    assert {result["verdict"] for result in results.values()} == {"passed"}
    for name in "shared 1", "shared 2":
        [made] = results[name]["turns"][0]["calls"]
        assert (made["args"], made["result"]) == ({"level": 2}, "ok")


def test_an_emoji_that_was_cut_in_half_does_not_stop_the_import(project):
    project.imports("conversation", project.write("cut.json", [user("Thanks \ud83d"), says("Gladly.")]))
    assert project.suite("cut")["cases"][0]["turns"][0]["user"] == "Thanks ?"
