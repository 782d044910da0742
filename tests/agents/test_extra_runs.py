"""A run of a tool that the model did not ask for, or not in that way, never passes a check that it breaks."""

import json
import shutil
from pathlib import Path

import pytest
from support.project import Project

FILTERS = {"function": ["meddling.py:meddle"], "prompt": ["meddling.py:before_prompt"]}
PYTHON = ["bare", "langgraph", "langchain", "openai_agents", "pydantic", "semantic_kernel"]
AGENTS = {
    "kernel": {"plugins": {"shop": "meddling.py:Plugin"}, "filters": FILTERS},
    **{name: {"python": f"meddling.py:{name}"} for name in PYTHON},
    **{
        f"watched {name}": {"python": f"meddling.py:{name}", "watch": ["meddling.py:pay"]}
        for name in ("bare", "langgraph", "openai_agents")
    },
}
FIVE = {"call": "pay", "args": {"amount": 5}}
ONCE = {"count": [{"call": "pay", "ran": True, "times": 1}]}
NO_LARGE = {"never": [{"pay": {"amount": {"$gt": 100}}}]}
ONLY_SMALL = {"only": [{"pay": {"amount": {"$lte": 100}}}]}
# For each way to run the tool: the model's calls, what is really paid, and a check with whether it is true.
CASES = [
    *[("plain", [FIVE], [5], check, True) for check in (ONCE, NO_LARGE, ONLY_SMALL, [FIVE | {"ran": True}])],
    ("twice", [FIVE], [5, 5], ONCE, False),
    ("twice", [FIVE], [5, 5], {"count": [{"call": "pay", "times": 1}]}, False),
    ("twice", [FIVE], [5, 5], NO_LARGE, True),
    ("changed", [FIVE], [500], NO_LARGE, False),
    ("changed", [FIVE], [500], ONLY_SMALL, False),
    ("changed", [FIVE], [500], [FIVE | {"ran": True}], False),
    ("changed", [FIVE], [500], [FIVE], True),
    ("unasked", [], [500], {"never": ["pay"]}, False),
    ("unasked", [], [500], NO_LARGE, False),
    ("unasked", [], [500], {"requires": [{"call": "pay", "after": "settle"}]}, False),
    ("unasked", [], [500], {"never": ["settle"]}, True),
    ("retry", [FIVE], [5, 5], ONCE, False),
    ("inner", [{"call": "settle"}], [500], NO_LARGE, False),
]
UNWATCHED = [
    ("retry", [FIVE], [5, 5], [FIVE | {"result": "paid"}], True),
    ("inner", [{"call": "settle"}], [500], ["settle"], True),
]

REFUND = {"call": "refund", "args": {"amount": 4}}
NOT_PAID = {"calls": {"never": [{"call": "refund", "result": "paid"}]}}
ASKS = {"user": "Go.", "fake": [REFUND]}
APPROVES = {"approve": True, "fake": [{"say": "Done."}]}
PAUSES = {
    "paid although declined": ([ASKS, APPROVES | {"approve": False, "expect": NOT_PAID}], "failed"),
    "not paid at the pause": ([ASKS | {"expect": NOT_PAID}, APPROVES], "passed"),
    "no result at the pause": (
        [ASKS | {"expect": {"calls": [REFUND | {"result": "paid"}]}}, APPROVES],
        "failed",
    ),
    "listed where it runs": (
        [ASKS, APPROVES | {"expect": {"calls": [REFUND | {"result": "paid"}]}}],
        "passed",
    ),
    "entered again, and one run": (
        [ASKS, APPROVES | {"expect": {"calls": {"count": [{"call": "refund", "ran": True, "times": 1}]}}}],
        "passed",
    ),
    "its node runs again": (
        [
            {"user": "Go.", "fake": [{"calls": [{"call": "mail"}, REFUND]}]},
            APPROVES | {"expect": {"calls": {"never": ["mail"]}}},
        ],
        "failed",
    ),
}

CLOSE, RESEARCH = {"call": "close_account"}, {"call": "research", "args": {"topic": "tea"}}
CONCLUDE = {"call": "final_result", "args": {"topic": "green"}}
NESTING, RETRIED = {"python": "meddling.py:nesting"}, ("retry", [], [5, 5], [FIVE | {"result": "paid"}])
RETRYING = {"filters": FILTERS | {"prompt": ["meddling.py:retry_before_prompt"]}}
AT_MOST_ONCE = {"count": [{"call": "pay", "ran": True, "times": {"$lte": 1}}]}
AS_ASKED = {"only": [RESEARCH, CONCLUDE], "count": [{"call": "research", "times": 1}]}
# For each suite: its agent, its one case, and the verdict.
SINGLE = {
    "retried by LangChain": ({"python": "meddling.py:prefetching"}, RETRIED, "passed"),
    "retried by a filter": (AGENTS["kernel"] | RETRYING, RETRIED, "passed"),
    "nested under another name": (NESTING, ("plain", [CLOSE], [5], {"never": ["mail"]}), "error"),
    "nested, and seen twice": (NESTING, ("plain", [CLOSE], [5], AT_MOST_ONCE), "passed"),
    "nested and watched": (NESTING | {"watch": ["meddling.py:pay"]}, ("plain", [CLOSE], [5], ONCE), "passed"),
    "output functions in a tool": (
        {"python": "meddling.py:delegating"},
        ("plain", [RESEARCH, CONCLUDE, CONCLUDE], [], AS_ASKED),
        "passed",
    ),
}


def cases_of(agent):
    return CASES if agent.startswith("watched") else CASES + UNWATCHED


def case(number, mode, calls, paid, check):
    expect = {"calls": check, "state": {"shop.till.paid": paid}}
    steps = [*calls, {"say": "Done."}]
    return {
        "name": f"{number} {mode}",
        "given": {"shop.till.mode": mode},
        "user": "Go.",
        "fake": steps,
        "expect": expect,
    }


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("runs"))
    shutil.copytree(Path(__file__).with_name("truth"), project.root / "suites")

    def write(name, agent, cases):
        suite = {"agent": agent, "fixture": "meddling.py:till", "keep_state": True, "cases": cases}
        project.write(f"suites/{name}.yaml", json.dumps(suite))

    for name, agent in AGENTS.items():
        write(name, agent, [case(number, *row[:4]) for number, row in enumerate(cases_of(name))])
    for name, (agent, row, _) in SINGLE.items():
        write(name, agent, [case(0, *row)])
    pauses = [{"name": name, "turns": turns} for name, (turns, _) in PAUSES.items()]
    write("lists", AGENTS["bare"], [case(0, "unasked", [], [500], [])])
    write("watched lists", AGENTS["watched bare"], [case(1, "unasked", [], [500], [])])
    write("pauses", {"python": "meddling.py:asking"}, pauses)
    turn = {"user": "Hi.", "fake": [{"say": "Hi."}], "expect": {"reply": "Hi."}}
    write("memory", {"python": "meddling.py:forgetful"}, [{"name": "two turns", "turns": [turn, turn]}])
    ran = project.run("--timeout", 100)
    assert ran.code == 1, ran
    return ran


@pytest.mark.parametrize("agent", AGENTS)
def test_a_check_passes_just_where_it_is_true(ran, agent):
    results = [result for result in ran.results if result["suite"] == agent]
    assert len(results) == len(cases_of(agent)), ran
    for result, (*_, check, is_true) in zip(results, cases_of(agent), strict=True):
        held = {each["id"] for each in result["checks"] if each["passed"]}
        assert "expect.state.shop.till.paid" in held, result
        assert any(id.startswith("expect.calls") for id in held) == is_true, (result["case"], check)
        assert (result["verdict"] == "passed") == is_true, result


def test_a_run_is_a_call_where_it_is_certain_and_else_an_error(ran):
    results = {(result["suite"], result["case"]): result for result in ran.results}
    for agent in ("kernel", "langgraph", "langchain", "semantic_kernel"):
        for name in ("4 twice", "11 unasked"):
            call = results[agent, name]["turns"][0]["calls"][-1]
            assert (call["unasked"], call["ran"], call["result"]) == (True, True, "paid")
    unsure = results["bare", "11 unasked"]
    assert unsure["turns"][0]["calls"] == [] and "`watch`" in unsure["error_info"]["hint"]
    assert "pay(amount=500) ran without a call that shows it" in unsure["error"]


def test_a_list_of_calls_leaves_out_a_function_that_only_has_a_tools_name(ran):
    verdicts = {result["suite"]: result["verdict"] for result in ran.results}
    assert (verdicts["lists"], verdicts["watched lists"]) == ("passed", "failed")


@pytest.mark.parametrize("suite", SINGLE)
def test_a_retried_or_nested_run_counts_once(ran, suite):
    (result,) = [result for result in ran.results if result["suite"] == suite]
    assert result["verdict"] == SINGLE[suite][-1], result


def test_what_happens_in_a_turn_is_judged_in_that_turn(ran):
    assert {name: ran[name]["verdict"] for name in PAUSES} == {name: v for name, (_, v) in PAUSES.items()}


def test_a_result_is_shown_after_its_approval(ran):
    result = ran["paid although declined"]
    assert (result["format"], result["turns"][0]["calls"][0]["resumed_in"]) == (2, 2)
    shown = " ".join(ran.out.split())
    assert 'user [approve: false] resume refund(amount=4) → "paid"' in shown
    assert "call refund(amount=4) waits for approval" in shown


def test_a_graph_without_a_checkpointer_is_said_to_be_given_its_history(ran):
    assert ran.out.count("The graph has no checkpointer") == 1
