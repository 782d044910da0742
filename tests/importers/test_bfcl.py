import json
from functools import partial

import pytest

from agentbench.errors import UsageError

PARAMETERS = {
    "type": "dict",
    "properties": {
        "n": {"type": "integer", "enum": [99]},
        "unit": {"type": "string", "optional": True},
        "optional": {"type": "tuple", "items": {"type": "float"}},
        "extra": {"type": "any"},
    },
    "required": ["n"],
}


def entry(name, *messages, function="math.area", parameters=PARAMETERS):
    question = [*messages, {"role": "user", "content": "Go {{ on }}"}]
    functions = [{"name": function, "description": "d", "parameters": parameters}]
    return {"id": name, "question": [question], "function": functions}


def imported(project, entries, **answers):
    lines = [
        {"id": key, "ground_truth": [{"math.area": args} for args in calls]} for key, calls in answers.items()
    ]
    if lines:
        project.write("possible_answer/b.json", "\n".join(map(json.dumps, lines)))
    return project.imports("bfcl", project.write("b.json", "\n".join(map(json.dumps, entries))))


def call(args, name="math_area"):
    return {
        "call": name,
        "args": args if isinstance(args, str) else json.dumps(args).replace("{{", "{\\u007b"),
    }


def step(calls):
    return [{"calls": calls} if calls else {"say": "No."}]


def test_messages_are_kept_and_tools_become_json_schema(project):
    history = [{"role": "system", "content": "no"}, {"role": "user", "content": "012"}]
    imported(project, [entry("simple_0", *history)], simple_0=[{"n": [1]}])
    (case,) = project.suite("b")["cases"]
    assert (case["history"], case["user"], "fake" in case) == (history, "Go {{ on }}", False)
    (tool,) = case["agent"]["tools"]
    assert (tool["name"], tool["parameters"]["type"]) == ("math_area", "object")
    assert tool["parameters"]["properties"] == {
        "n": {"type": "integer", "enum": [99]},
        "unit": {"type": "string"},
        "optional": {"type": "array", "items": {"type": "number"}},
        "extra": {"type": "string"},
    }


def test_verdicts_and_kinds_of_failure(project):
    imported(
        project,
        map(entry, ["simple", "parallel", "irrelevance", "live_relevance"]),
        simple=[{"n": [5, ""], "unit": ["cm", ""], "unknown": [1, ""]}],
        parallel=[{"n": [1, 2]}, {"n": [1]}],
    )
    answers = {
        "simple": [
            ([call({"n": 5, "unit": "C.M."})], None),  # the enum is not consulted
            ([call({"n": 5.0})], "wrong_argument"),
            ([call({})], "wrong_argument"),
            ([call({"n": 5, "extra": "x"})], "wrong_argument"),
            ([call({"n": 5, "unknown": 1})], "wrong_argument"),
            ([call('{"n": 5')], "wrong_argument"),
            ([call({"n": 5}, "Math_area")], "wrong_tool"),
            ([call({"n": 5})] * 2, "extra_call"),
            ([], "missing_call"),
        ],
        "parallel": [
            ([call({"n": 2}), call({"n": 1})], None),
            ([call({"n": 1}), call({"n": 2})], "wrong_order"),
            ([call({"n": 1})], "missing_call"),
            ([call({"n": 2}), call({"n": 2})], "wrong_argument"),
            ([call({"n": 1}), call({}, "made_up")], "wrong_tool"),
        ],
        "irrelevance": [([], None), ([call("{oops")], None), ([call({}, "made_up")], "extra_call")],
        "live_relevance": [
            ([call({}, "made_up")], None),
            ([call("{oops")], "wrong_argument"),
            ([], "missing_call"),
        ],
    }
    project.rewrite(
        "b",
        lambda case: [
            case | {"name": f"{case['name']} {i}", "fake": step(calls)}
            for i, (calls, _) in enumerate(answers[case["name"]])
        ],
    )
    results = project.run()
    assert not any(
        "bfcl_rules" in c["message"] for r in results.values() for c in r["checks"] if not c["passed"]
    )
    found = {
        name: (r["verdict"], [c["kind"] for c in r["checks"] if not c["passed"]])
        for name, r in results.items()
    }
    assert found == {
        f"{name} {i}": ("failed", [kind]) if kind else ("passed", [])
        for name, listed in answers.items()
        for i, (_, kind) in enumerate(listed)
    }
    assert '{"integer": [5, ""]}}, got 5.0' in results["simple 1"]["checks"][0]["message"]


def test_what_cannot_be_carried_over_is_listed(project):
    entries = [
        entry("hopeless"),
        entry("unanswered"),
        entry("java", parameters={"type": "dict", "properties": {"n": {"type": "long"}}}),
        entry("multi_turn") | {"question": [[], []]},
    ]
    done = imported(project, entries, hopeless=[{"unit": ["cm"]}], java=[{"n": [1]}])
    assert done.cases == 1
    assert [note.split(": ", 1)[1] for note in done.notes] == [
        "hopeless: no call of math.area can pass, since `n` is required, and the answer does not have it",
        "unanswered: left out, since the answer file does not have it",
        "java: left out, since `long` is not a type of the Python categories",
        "multi_turn: left out, since only single-turn entries are supported",
    ]


def test_bad_input_is_named(project):
    with pytest.raises(UsageError, match="the answers are missing"):
        imported(project, [entry("simple")])
    with pytest.raises(UsageError, match=r"b\.json:2:\d+: `question` must be a list"):
        imported(project, [entry("a"), entry("b") | {"question": "?"}], a=[{"n": [1]}])
    with pytest.raises(UsageError, match="holds answers"):
        project.imports("bfcl", project.root / "possible_answer/b.json")


def own_value(options):
    value = next((option for option in options if option != ""), "")
    if isinstance(value, list):
        return [own_value([item]) for item in value]
    if isinstance(value, dict):
        return {key: next(v for v in each if v != "") for key, each in value.items() if each != [""]}
    return value


def variants(answers, case):
    calls = [
        (function.replace(".", "_"), {k: own_value(v) for k, v in args.items() if v != [""]})
        for expected in answers[case["name"]]
        for function, args in expected.items()
    ]
    (function, args), rest = calls[0], calls[1:]
    changed = {
        "right": calls[::-1],
        "name": [(function + "s", args), *rest],
        "value": [(function, args | {next(iter(args)): "other"}), *rest],
        "call": rest,
    }
    for key, made in changed.items():
        yield case | {"name": f"{case['name']} {key}", "fake": step([call(a, f) for f, a in made])}


def test_a_sample_of_the_real_files(project, data):
    for category in (
        "simple_python",
        "multiple",
        "parallel",
        "parallel_multiple",
        "live_simple",
        "live_parallel",
    ):
        name = f"BFCL_v4_{category}.json"
        questions = (data / "bfcl-v4" / name).read_text("utf-8").split("\n")[:8]
        text = (data / "bfcl-v4/possible_answer" / name).read_text("utf-8")
        project.write(f"possible_answer/{name}", text)
        answers = {line["id"]: line["ground_truth"] for line in map(json.loads, text.split("\n")[:8])}
        assert not project.imports("bfcl", project.write(name, "\n".join(questions))).notes

        project.rewrite(name.removesuffix(".json"), partial(variants, answers))
    verdicts = project.verdicts()
    assert len(verdicts) == 6 * 8 * 4
    assert verdicts == {name: "passed" if name.endswith("right") else "failed" for name in verdicts}
