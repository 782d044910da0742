"""Suites, cassettes and results that an earlier release wrote still open whole."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from support.project import ROOT, Project, Ran

SAMPLES = ROOT / "tests" / "release_samples"
RUNS = ["fake", "models", "http"]


@pytest.fixture
def samples(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    return project


def released(name):
    return Ran(0, "", SAMPLES / "results" / name)


def run_record(name):
    return json.loads((released(name).folder / "run.json").read_text("utf-8"))


def outcomes(results):
    """Keep what a user would notice of each trial: its verdict, checks, calls and replies."""
    return {
        (result["suite"], result["case"], result["model"]): (
            result["verdict"],
            result["source"],
            [(check["id"], check["passed"]) for check in result["checks"]],
            [(call["name"], call["args"], call["result"]) for t in result["turns"] for call in t["calls"]],
            [turn["reply"] for turn in result["turns"]],
        )
        for result in results
    }


@pytest.mark.parametrize("name", RUNS)
def test_the_suites_and_cassettes_give_the_results_that_they_gave(samples, name):
    run = run_record(name)
    ran = samples.cli(*run["command"][1:-1], "again", folder="again")
    assert ran.code == run["exit_code"], ran
    assert outcomes(ran.results) == outcomes(released(name).results)


@pytest.mark.parametrize("name", RUNS)
def test_the_results_are_reported_whole(samples, name):
    ran = samples.cli("report", f"results/{name}", "--junit", "junit.xml", folder=f"results/{name}")
    results = released(name).results
    assert "Traceback" not in ran.out
    assert len(ElementTree.parse(samples.root / "junit.xml").findall(".//testcase")) == len(results)
    page = (ran.folder / "report.html").read_text("utf-8")
    texts = [text for r in results for text in (r["case"], *(turn["user"] for turn in r["turns"]))]
    assert [text for text in texts if json.dumps(text, ensure_ascii=False) not in page] == []


def test_the_results_compare_as_they_did(samples):
    ran = samples.cli("compare", "results/models", "--json")
    now = json.loads(ran.out)
    then = json.loads((SAMPLES / "results/models/comparison.json").read_text("utf-8"))
    for part in ("models", "pairs"):
        figures = [key for key in then[part][0] if key not in ("suites", "statement", "interval")]
        assert [[row[key] for key in figures] for row in now[part]] == [
            [row[key] for key in figures] for row in then[part]
        ]


def test_a_new_run_pairs_with_a_released_one_case_by_case(samples):
    samples.cli("run", "suites/greeter", "--model", "smollm2-360m", "-o", "again")
    pairs = json.loads(samples.cli("compare", "results/models", "again", "--json").out)["pairs"]
    [pair] = [pair for pair in pairs if "360m" in pair["a"] and "360m" in pair["b"]]
    assert (pair["cases"], pair["edited"], pair["difference"]) == (5, [], 0)


def test_the_judges_cassette_replays_until_its_criterion_or_conversation_changes(samples):
    words = "run", "judged/helpers.yaml", "-k", "judges"
    assert samples.cli(*words).verdicts == {"a model judges the reply": "passed"}
    samples.edit("judged/helpers.yaml", "is a greeting", "is a farewell")
    assert samples.cli(*words).code == 3
    samples.edit("judged/helpers.yaml", "is a farewell", "is a greeting")
    samples.edit("judged/helpers.yaml", "Say hello to Grace", "Say hi to Grace")
    assert samples.cli(*words).code == 3
