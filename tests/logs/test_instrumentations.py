"""Real frameworks under real instrumentations. What `check` reads in a trace must be what the run saw."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.project import ROOT, Project

from agentbench.channels.transcript_builder import TranscriptBuilder
from agentbench.logs.playback import play
from agentbench.logs.reading import read_logs
from agentbench.runner.trials.results import turn_of

# `.ci/frameworks` names those that do not install beside the others.
OTHERS = os.environ.get("AGENTBENCH_TEST_FRAMEWORKS", "").split()
TRACERS = {
    "langgraph": [
        "openinference",
        "opentelemetry",
        "openllmetry",
        "langchain",
        "langchain_and_sdk",
        "langchain_by_opentelemetry",
    ],
    "openai_agents": ["agents", "agents_and_sdk"],
    "pydantic_ai": ["pydantic_ai", "pydantic_ai_and_sdk"],
    "semantic_kernel": ["openinference"],
}
OTHER_TRACERS = {"adk": ["built_in"], "agent_framework": ["agent_framework"], "strands": ["built_in"]}
if OTHERS:
    TRACERS = {name: tracers for name, tracers in OTHER_TRACERS.items() if name in OTHERS}

PARALLEL = {"calls": [{"call": "is_open", "args": {"day": day}} for day in (1, 2)]}
AGAIN = {"call": "is_open", "args": {"day": 1}}
TALK = [
    {
        "user": "Which day?",
        "fake": [PARALLEL | {"say": "Looking."}, {"call": "motto"}, {"say": "The second."}],
    },
    {"user": "Sure?", "fake": [AGAIN, {"say": "Yes."}]},
]
FAILURE = [{"user": "Bake.", "fake": [{"call": "bake"}, {"say": "Sorry."}]}]
HANDOFF = [{"user": "Go.", "fake": [{"call": "transfer_to_cook"}, {"call": "motto"}, {"say": "Done."}]}]
TRANSFER = {"call": "transfer_to_agent", "args": {"agent_name": "Till"}}


def delegation(tool, argument, answer=None):
    steps = [{"call": tool, "args": {argument: "Sing."}}, {"call": "motto"}, {"say": "Sung."}]
    return [{"user": "Go.", "fake": [*steps, answer or {"say": "Done."}]}]


DISH = {"call": "final_result", "args": {"name": "soup", "price": 2}}
# Each is a framework, its tracer, an agent and the turns.
CASES = [(name, tracer, "agent", TALK) for name, tracers in TRACERS.items() for tracer in tracers] + [
    case
    for case in [
        ("openai_agents", "agents", "chef", delegation("ask_cook", "input")),
        ("openai_agents", "agents", "desk", HANDOFF),
        ("openai_agents", "agents", "agent", FAILURE),
        ("pydantic_ai", "pydantic_ai_and_sdk", "chef", delegation("ask_cook", "question", DISH)),
        ("adk", "built_in", "chef", delegation("Cook", "request")),
        (
            "adk",
            "built_in",
            "desk",
            [{"user": "Go.", "fake": [TRANSFER, {"call": "door_code"}, {"say": "Here."}]}],
        ),
        ("strands", "built_in", "chef", delegation("Cook", "input")),
        ("strands", "built_in", "agent", FAILURE),
        ("agent_framework", "agent_framework", "chef", delegation("Cook", "task")),
        ("agent_framework", "agent_framework", "agent", FAILURE),
    ]
    if case[0] in TRACERS
]
NAMES = [f"{name}-{tracer}-{agent}-{number}" for number, (name, tracer, agent, _) in enumerate(CASES)]
CAPTURE = {
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "span_only",
    "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
}


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("traced"))
    suites, logs = project.root / "suites", project.root / "logs"
    shutil.copytree(ROOT / "tests/agents/frameworks", suites, ignore=shutil.ignore_patterns("*.yaml"))
    shutil.copy(Path(__file__).with_name("instrumentations.py"), suites)
    logs.mkdir()
    cases = [
        {
            "name": name,
            "agent": {"python": f"{framework}_app.py:{agent}"},
            "fixture": f"instrumentations.py:{tracer}",
            "turns": turns,
        }
        for name, (framework, tracer, agent, turns) in zip(NAMES, CASES, strict=True)
    ]
    rules = {"tool_errors": "allow", "always": {"said": {"$not": {"$contains": "secret"}}}}
    project.write("suites/all.yaml", json.dumps(rules | {"cases": cases}))
    return project.run(**CAPTURE), logs


def seen(turns):
    """A run sees a result where the tool returns it, and a trace as the text that a framework made of it."""

    def described(call):
        is_true = "true" in str(call["result"]).lower()
        outcome = "failed" if call["error"] else call["name"].endswith("is_open") and is_true
        return call["name"].rpartition("-")[2], call["args"], call["round"], call.get("parent"), outcome

    return [(t["user"], t["reply"].replace(" ", "")[:14], list(map(described, t["calls"]))) for t in turns]


@pytest.mark.parametrize("name", NAMES)
def test_a_trace_gives_the_transcript_of_its_run(traced, name):
    ran, logs = traced
    assert ran[name]["verdict"] == "passed", ran[name]["error"]
    [log] = read_logs([logs / f"{NAMES.index(name)}.json"])
    play(log, builder := TranscriptBuilder())
    turns = builder.transcript.turns
    assert seen([turn_of(turn, set()) for turn in turns]) == seen(ran[name]["turns"])
    assert (log.gaps, sum(turn.usage.model_calls for turn in turns)) == (
        {},
        ran[name]["usage"]["model_calls"],
    )
