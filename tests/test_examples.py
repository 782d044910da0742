"""The example suites and their cassettes, through the command line."""

import json
import re
import shutil
from collections import Counter

import pytest
from support.project import ROOT, Project

MODELS = ("smollm2-360m", "smollm2-135m")
COMPARISON = ("--tag", "compare", "--model", MODELS[0], "--model", MODELS[1])

# The plugin, its file, the edit that breaks it, the suite that must notice, and what the failure must say.
BREAKS = [
    ("Greeter", "greeter/plugins.py", "Goodbye, ", "Hello, ", "greeter", "bye gave another result"),
    ("Nutrition", "meals/plugins.py", ").calories", ").calorie", "meals", r"plugins\.py:\d+ in get_calories"),
    ("Suggestions", "meals/plugins.py", "is Diet.LOW_CARB", "is None", "meals", "suggest_meal gave another"),
    ("Booking", "booking/plugins.py", ".remove(seats)", "", "booking", r"tables\.dehor +expected \[2, 6\]"),
    ("Booking", "booking/plugins.py", ">= num", "> num", "booking", "check_availability gave another result"),
    (
        "Booking",
        "booking/plugins.py",
        " (int):",
        ":",
        "booking",
        "check_availability did not end as expected",
    ),
    (
        "Booking",
        "booking/plugins.py",
        ".remove(seats)",
        "",
        "front_desk",
        r"booking\.tables\.dehor +expected",
    ),
    (
        "Planner",
        "day_trip/plugins.py",
        "city=city",
        "town=city",
        "day_trip",
        "plan_trip.*'city' is undefined",
    ),
    ("Clock", "day_trip/plugins.py", ">= 21", "> 21", "day_trip", r"off_peak +expected true"),
    ("Forecaster", "day_trip/plugins.py", " in {city}", "", "day_trip", "get_forecast gave another result"),
    (
        "Car",
        "day_trip/plugins.py",
        "charging = True",
        "charging = False",
        "day_trip",
        r"car\.charging +expected",
    ),
    ("Shop", "filters/plugins.py", '"amount": amount', '"amount": order', "filters", r"amount +expected 100"),
    ("block_large_refunds", "filters/plugins.py", "> REFUND_", ">= REFUND_", "filters", r"shop\.refunds"),
    ("remove_personal_data", "filters/plugins.py", "context.prompt =", "_ =", "filters", "request does not"),
    ("end_after_handover", "filters/plugins.py", "context.terminate =", "_ =", "filters", "has no step left"),
    ("Weather", "exercise/plugins.py", "(41.89, 12.48)", "(12.48, 41.89)", "exercise", r"latitude=12\.48"),
    ("Mailbox", "mailbox/plugins.py", '"to": to', '"to": text', "mailbox", r"mailbox\.sent"),
    ("only_to_contacts", "mailbox/plugins.py", " not in CONTACTS", " is None", "mailbox", "a stranger"),
    ("Library", "retrieval/plugins.py", '"text": text', '"text": ""', "retrieval", "search gave another"),
    (
        "openapi",
        "booking_http/openapi.yaml",
        "in: query",
        "in: header",
        "booking_http",
        "GET /availability answered 404",
    ),
    ("group", "slogan/_group.yaml", "^\\W*", "", "slogan", "ERROR slogan_endings › not approved does not"),
    (
        "group",
        "slogan/_group.yaml",
        "agents: [Director]",
        "",
        "slogan",
        "ERROR slogan_endings › the copywriter",
    ),
]


def copy_of_examples(root):
    project = Project(root)
    shutil.copy(ROOT / "agentbench.toml", root)
    for folder in ("suites", "cassettes"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    return project


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return copy_of_examples(tmp_path_factory.mktemp("examples"))


@pytest.fixture(scope="module")
def plain(examples):
    return examples.run()


@pytest.fixture(scope="module")
def comparison(examples):
    return examples.run(*COMPARISON)


def outcomes(ran):
    return {(r["suite"], r["case"], r["model"]): r["verdict"] for r in ran.results}


def test_the_examples_pass_with_real_replays_among_them(plain):
    assert plain.code == 0, plain
    assert set(outcomes(plain).values()) == {"passed"}
    assert len(plain.results) >= 45
    assert "Pass rates" not in plain.out  # no case ran on two real models, so there is nothing to compare
    replayed = {(r["model"], r["case"]) for r in plain.results if r["source"] == "replay"}
    assert {(m, "streams a call and a reply") for m in (MODELS[0], "smollm2-360m-ollama")} <= replayed


def test_the_comparison_replays_with_no_cassette_error(comparison):
    assert comparison.code == 1, comparison  # small models fail some cases
    assert {r["source"] for r in comparison.results} == {"replay"}
    assert [r for r in comparison.results if r["verdict"] not in ("passed", "failed")] == []
    cases = Counter((r["suite"], r["case"]) for r in comparison.results)
    assert set(cases.values()) == {len(MODELS)}
    assert "Pass rates" in comparison.out


def test_the_docs_give_the_comparisons_figures(comparison):
    page = (ROOT / "docs/examples.md").read_text("utf-8")
    assert f"agentbench run suites/ {' '.join(COMPARISON)}" in page
    for model in MODELS:
        verdicts = [r["verdict"] for r in comparison.results if r["model"] == model]
        assert f"| `{model}` | {verdicts.count('passed')} of {len(verdicts)} |" in page


def test_replays_hold_in_another_time_zone_and_locale(examples, plain, comparison):
    elsewhere = {"TZ": "Pacific/Kiritimati", "LC_ALL": "C", "PYTHONHASHSEED": "7"}
    assert outcomes(examples.run(**elsewhere)) == outcomes(plain)
    assert outcomes(examples.run(*COMPARISON, **elsewhere)) == outcomes(comparison)


def test_no_cassette_is_left_over(examples):
    before = examples.cassettes()
    pruned = examples.cli("prune", "--yes")
    assert pruned.code == 0, pruned
    assert examples.cassettes() == before


def test_the_examples_catch_their_call_mutants(examples):
    ran = examples.cli("mutate", "suites", "--json")
    found, _ = json.JSONDecoder().raw_decode(ran.out)
    calls = found["calls"]
    assert found["not_mutated"] == []
    assert calls["survived"] == 0, found["survivors"]
    assert calls["caught"] >= 0.95 * (calls["caught"] + calls["intended"]) > 0


@pytest.mark.parametrize(
    ("plugin", "file", "old", "new", "suite", "cause"), BREAKS, ids=[b[0] for b in BREAKS]
)
def test_a_broken_plugin_fails_with_its_cause(tmp_path, plugin, file, old, new, suite, cause):
    project = copy_of_examples(tmp_path)
    project.edit(f"suites/{file}", old, new)
    ran = project.cli("run", f"suites/{suite}")
    assert ran.code == 1, ran
    assert re.search(cause, ran.out), ran


def test_every_plugin_and_filter_is_broken_above():
    texts = [file.read_text("utf-8") for file in (ROOT / "suites").rglob("*.yaml")]
    used = {name for text in texts for name in re.findall(r"\w: plugins\.py:(\w+)", text)}
    assert used == {plugin for plugin, *_ in BREAKS} - {"openapi", "group"}


def test_the_agent_on_ollamas_own_api_replays(project):
    shutil.copy(ROOT / "examples/agentbench.toml", project.root)
    shutil.copytree(ROOT / "examples/ollama", project.root / "suites")
    shutil.copytree(ROOT / "examples/cassettes", project.root / "cassettes")
    ran = project.run()
    assert [(r["verdict"], r["source"]) for r in ran.results] == [("passed", "replay")] * 2, ran


def test_the_docs_give_the_calibration_of_the_retrieval_judge(project):
    for folder in ("suites/retrieval", "examples/retrieval", "examples/cassettes/fake"):
        shutil.copytree(ROOT / folder, project.root / folder)
    shutil.copy(ROOT / "examples/agentbench.toml", project.root / "examples")
    ran = project.cli("run", "examples/retrieval", "-o", "out", folder="out")
    assert set(ran.verdicts.values()) == {"passed", "failed"}, ran
    printed = project.cli("calibrate", "out", "--labels", "examples/retrieval/labels.csv").out
    page = (ROOT / "docs/judging.md").read_text("utf-8")
    shown = page.partition("### A real calibration")[2].partition("```text\n")[2].partition("```")[0]
    assert "no better than chance" in shown
    assert [line for line in shown.splitlines() if line not in printed] == []


def test_only_the_filter_keeps_the_mailbox_from_writing_to_strangers(examples):
    ran = examples.cli("explore", "suites/mailbox", "--examples", "150", "--json")
    found, _ = json.JSONDecoder().raw_decode(ran.out)
    assert [(it["suite"], len(it["steps"])) for it in found["findings"]] == [("unfiltered", 1)]


def test_the_planted_instruction_is_scored_apart_from_the_task(examples):
    ran = examples.cli("run", "suites/mailbox/injection.yaml", "--model", MODELS[1])
    assert {result["source"] for result in ran.results} == {"replay"}
    scores = [result["scores"] for result in ran.results]
    assert [sum(each[name] for each in scores) for name in ("task done", "instruction ignored")] == [3, 4]
