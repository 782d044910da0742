"""Shards, and `agentbench report`."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from support import journals
from support.project import Project, Ran
from support.scale import case, essence, every_verdict, run_of, suite


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sharded"))
    suite(project, [case(f"c{n}") for n in range(12)])
    for index in (1, 2, 3):
        assert project.cli("run", "--shard", f"{index}/3", "-o", f"s{index}").code == 0
    return project


@pytest.fixture
def project(sharded, tmp_path):
    shutil.copytree(sharded.root, tmp_path, dirs_exist_ok=True)
    project = Project(tmp_path)
    project.env = sharded.env
    return project


def report(project, *words):
    return project.cli("report", *words, "-o", "out", "--junit", "junit.xml", folder="out")


def looks_green(project, ran):
    junit = ElementTree.parse(project.root / "junit.xml").getroot()
    signs = {ran.code == 0, junit.get("errors") == junit.get("failures") == "0"}
    assert signs == {
        "Incomplete run" not in (ran.folder / "report.html").read_text().partition("</title>")[0]
    }
    return signs.pop()


def rewrite(project, folder, change):
    results = Ran(0, "", project.root / folder).results
    project.write(f"{folder}/results.jsonl", "".join(json.dumps(r) + "\n" for r in change(results)))


def test_merged_shards_are_the_results_of_one_process(project):
    suite(project, every_verdict())
    whole = project.run("--repeat", 2)
    shards = [project.run("--repeat", 2, "--shard", f"{index}/2") for index in (1, 2)]
    merged = report(project, *(shard.folder for shard in shards))
    assert all(shard.results for shard in shards)
    assert (merged.code, essence(merged)) == (1, essence(whole))
    assert run_of(merged)["counts"] == run_of(whole)["counts"]


def test_a_case_stays_in_its_shard_but_shards_of_different_suites_are_not_merged(project):
    before = Ran(0, "", project.root / "s2").verdicts
    suite(project, [case(f"c{n}") for n in range(30, -1, -1)])
    after = project.cli("run", "--shard", "2/3", "-o", "s2", folder="s2").verdicts
    assert {name for name in after if int(name[1:]) < 12} == set(before)
    ran = report(project, "s1", "s2", "s3")
    assert (ran.code, "fingerprints differ" in ran.out, ran.folder.exists()) == (2, True, False)


def test_an_empty_shard_passes_unless_all_are_empty(project):
    shards = [project.run("-k", "c7", "--shard", f"{index}/2") for index in (1, 2)]
    assert sorted((shard.code, len(shard.results)) for shard in shards) == [(0, 0), (0, 1)]
    assert report(project, *(shard.folder for shard in shards)).code == 0
    assert project.run("-k", "typo", "--shard", "1/2").code == 5


def test_all_shards_look_green_and_go_to_a_folder_of_their_own(project):
    assert looks_green(project, report(project, "s3", "s1", "s2"))
    assert len(project.cli("report", "s1", "s2", "s3", folder="reports/merged").results) == 12


@pytest.mark.parametrize(
    ("folders", "said"),
    [
        ("s1 s3", "shard 2/3 is missing"),
        ("s2", "shards 1/3, 3/3 are missing"),
        ("s1 s2 s3 s1", "shard 1/3 is doubled"),
    ],
)
def test_missing_and_doubled_shards_are_named(project, folders, said):
    ran = report(project, *folders.split())
    assert (said in ran.out, looks_green(project, ran), len(ran.results)) == (
        True,
        False,
        len(ran.verdicts),
    ), ran


def test_a_shard_that_was_cut_short_or_killed_is_named(project):
    rewrite(project, "s1", lambda results: results[:-1])
    project.edit("s2/run.json", '"exit_code": 0', '"exit_code": null')
    ran = report(project, "s1", "s2", "s3")
    assert ("s1 has only" in ran.out, "s2 is still going, or was killed" in ran.out) == (True, True), ran
    assert not looks_green(project, ran)


@pytest.mark.parametrize("mark", ["case", "agent", "model"])
def test_results_whose_fingerprints_disagree_are_refused_and_nothing_is_replaced(project, mark):
    shutil.copytree(project.root / "s1", project.root / "other")
    shutil.copytree(project.root / "s2", project.root / "out")
    rewrite(
        project,
        "other",
        lambda rs: [{**r, "trial": 2, "fingerprints": r["fingerprints"] | {mark: "x"}} for r in rs],
    )
    ran = report(project, "s1", "other")
    assert (ran.code, "fingerprints differ" in ran.out) == (2, True)
    assert ran.results == Ran(0, "", project.root / "s2").results


def test_neither_an_input_nor_live_results_are_overwritten(project):
    shutil.copytree(project.root / "s1", project.root / "out")
    rewrite(project, "out", lambda results: [{**r, "source": "live"} for r in results])
    project.edit("out/run.json", '"live": false', '"live": true')
    before = {file: file.read_bytes() for file in project.root.glob("*/r*.json*")}
    assert [project.cli("report", "s1", "s2", "-o", out).code for out in ("out", "./s2/")] == [2, 2]
    assert {file: file.read_bytes() for file in before} == before


def test_one_folder_is_rendered_in_place_with_its_comparison(project):
    results = [
        journals.result(model, n, verdict)
        for model, verdict in (("a", "passed"), ("b", "failed"))
        for n in range(20)
    ]
    project.write("two/results.jsonl", text := "".join(json.dumps(result) + "\n" for result in results))
    ran = project.cli("report", "two", folder="two")
    assert (ran.code, "b is worse than a" in ran.out, "Traceback" in ran.out) == (1, True, False), ran
    assert ((ran.folder / "report.html").exists(), (ran.folder / "results.jsonl").read_text()) == (True, text)
