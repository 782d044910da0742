import json
import os
from pathlib import Path

import pytest
from support.loopback import ModelServer, Silence, Status
from support.scale import asked, case, like_the_fake, lines_in, marks, resume, started, suite, until

from agentbench.results import new_run, read_lines
from agentbench.runner.journal import folder as module
from agentbench.runner.journal.folder import Journal
from agentbench.runner.planning.source_files import SourceFiles


@pytest.fixture
def server(project):
    with ModelServer(like_the_fake) as server:
        project.use(server)
        yield server


def test_after_kill_9_every_trial_is_there_once_and_none_is_paid_for_again(project, server):
    suite(project, [case(f"c{n}") for n in range(12)], model="openai:m")
    journal = project.root / "out/results.jsonl"
    for flag, answered in (("-o", 7), ("--resume", 6)):
        before = (
            {json.loads(line)["case"] for line in journal.read_text().splitlines()[:-1]}
            if flag != "-o"
            else set()
        )
        server.requests.clear()
        server.faults += [None] * answered + [Silence()] * 2
        with started(project, "run", "--live", "-j", 2, flag, "out"):
            until(lambda: not server.faults)
        assert before.isdisjoint(asked(server))
        finished = [json.loads(line)["case"] for line in journal.read_text().splitlines()]
        with journal.open("a") as file:
            file.write('{"suite": "s", "case": "torn')
    server.requests.clear()
    ran = resume(project, "out", "--live")
    assert (ran.code, len(ran.results), len(ran.verdicts)) == (0, 12, 12), ran
    assert len(finished) >= 4
    assert sorted(asked(server)) == sorted([name for name in ran.verdicts if name not in finished] * 2)


def test_after_an_edit_just_what_changed_runs_and_what_was_paid_for_can_come_back(project, server):
    suite(project, [case("stays"), case("edited"), case("gone"), case("outage")], model="openai:m")
    server.faults += [None] * 6 + [Status(500, {"x-should-retry": "false"})]
    ran = project.run("--live", "-j", 1)
    assert ran["outage"]["verdict"] == "error"

    suite(project, [case("new"), case("stays"), case("edited", "nap"), case("outage")], model="openai:m")
    server.requests.clear()
    ran = resume(project, ran.folder, "--live")
    assert (ran.code, sorted(ran.verdicts)) == (0, ["edited", "new", "outage", "stays"]), ran
    assert set(asked(server)) == {"new", "edited", "outage"}

    suite(project, [case("stays"), case("edited"), case("gone")], model="openai:m")
    server.requests.clear()
    ran = resume(project, ran.folder, "--live")
    assert (ran.code, sorted(ran.verdicts), server.requests) == (0, ["edited", "gone", "stays"], []), ran


def test_live_results_are_not_put_aside_or_overwritten_by_a_slip(project, server):
    suite(project, [case("a"), case("b")])
    suite(project, [case("c")], "other")
    live = ["--model", "openai:m", "--live"]
    ran = project.run(*live)
    before = ran.results
    for words in (["suites", "--resume"], ["suites/s.yaml", *live, "--resume"], ["suites", *live, "-o"]):
        slip = project.cli("run", *words, ran.folder)
        assert (slip.code, "holds live results" in slip.out, ran.results) == (2, True, before), slip
    assert resume(project, ran.folder, *live[:2], command="record").code == 0
    assert len(project.cassettes()) == 3


def test_a_change_of_the_agents_code_runs_all_again_and_an_earlier_failure_still_fails(project):
    suite(project, [case("a"), case("b", reply="other")])
    folder = project.run().folder
    assert (resume(project, folder).code, len(marks(project, "quick"))) == (1, 2)
    project.edit("suites/tools.py", '"done"', '"other"')
    assert resume(project, folder).verdicts == {"a": "failed", "b": "passed"}


def test_just_the_cases_run_again_whose_code_judge_or_cassette_changed(project, server):
    code = {
        "suites/checks.py": "def fine(transcript): pass",
        "suites/setup.py": "def around(): yield",
        "suites/made.py": "from tools import Tools\nmade = Tools()",
        "suites/late.py": "from tools import Tools\ndef later():\n    from app import (  # (a)\n  a as b)",
        "app/a.py": "from . import deep",
        "app/deep.py": "",
        "app/unused.py": "",
    }
    for name, text in code.items():
        project.write(name, text)
    project.write("agentbench.toml", '[models.judge]\nmodel = "openai:j"')
    cases = [
        case("stays"),
        case("check", expect={"python": "checks.py:fine"}),
        case("fixture", fixture="setup.py:around"),
        case("instance", agent={"plugins": {"tools": "made.py:made"}}),
        case("helper", agent={"plugins": {"tools": "late.py:Tools"}}),
        case("judge", expect={"judge": "It is kind."}, skip="only its fingerprint matters"),
        case("cassette"),
    ]
    suite(project, cases, model="openai:m", judge_model="judge")
    project.record()
    before = project.run()
    marks_before = {result["case"]: result["fingerprints"]["case"] for result in before.results}
    for name in code.keys() - {"app/a.py"}:
        project.write(name, code[name] + "\n# edited")
    project.edit("agentbench.toml", "openai:j", "openai:k")
    [cassette] = project.root.glob("cassettes/*/*/cassette-*")
    cassette.write_text(cassette.read_text().replace("call_1", "call_2"))
    for file in [project.root / "suites/tools.py", *project.cassettes()]:
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    project.root = project.root.rename(project.root.with_name(f"{project.root.name}-moved"))
    project.env["MARKS"] = str(project.root / "marks")

    ran = resume(project, f"reports/{before.folder.name}")
    again = {result["case"] for _, result in read_lines(ran.folder / "superseded.jsonl")}
    assert (ran.code, again) == (0, marks_before.keys() - {"stays"}), ran
    assert {result["case"]: result["fingerprints"]["case"] for result in ran.results} == marks_before


def test_an_edit_of_a_file_that_a_case_or_its_import_read_runs_it_again(project):
    suite(project, [case("reads", "nap"), case("does not")])
    for name in ("prompt.txt", "data.txt", "unread.txt"):
        project.write(name, "old")
    project.write("backend/.env", "CRM_API_KEY=sk-old-1234567\n")
    project.edit("suites/tools.py", "class Tools:", "open('prompt.txt'), open('backend/.env')\nclass Tools:")
    project.edit("suites/tools.py", "time.sleep(0.3)", "Path('data.txt').read_text()")
    folder = project.run().folder

    def runs_after_edit(name, text="new"):
        project.write(name, text)
        assert resume(project, folder).code == 0
        return len(marks(project, "nap")), len(marks(project, "quick"))

    assert runs_after_edit("unread.txt") == (1, 1)
    assert runs_after_edit("backend/.env", "CRM_API_KEY=sk-new-7654321\n") == (1, 1)
    assert runs_after_edit("data.txt") == (2, 1)
    assert runs_after_edit("prompt.txt") == (3, 2)


def test_there_must_have_been_a_run_though_it_need_have_no_result(project):
    suite(project, [case("a")])
    assert resume(project, "typo").code == 2
    project.write("suites/tools.py", "import os\nos.kill(os.getpid(), 9)")
    assert project.cli("run", "-o", "out").code != 0
    suite(project, [case("a")])
    assert resume(project, "out", "-o", "other").code == 2
    assert (resume(project, "out", "-o", "out").code, lines_in(project, "out")) == (0, 1)


@pytest.mark.parametrize("writes", range(4))
def test_a_crash_while_resuming_loses_no_result(tmp_path, monkeypatch, writes):
    def line(name):
        fields = dict.fromkeys(("suite", "model", "trial", "source", "verdict", "checks", "turns"), "")
        return json.dumps({**fields, "case": name}) + "\n"

    def names(file):
        return [result["case"] for _, result in read_lines(tmp_path / file)]

    def go_on():
        wanted = ["stays", "returns"]
        with Journal(tmp_path) as journal:
            journal.resume(new_run([], 2), lambda r: r["case"] in wanted and not wanted.remove(r["case"]))

    def dying(*arguments, left=iter(range(writes)), write=module.write_whole, **options):  # noqa: B008
        if next(left, None) is None:
            raise OSError(os.strerror(28))
        write(*arguments, **options)

    (tmp_path / "results.jsonl").write_text(line("stays") + line("goes"))
    (tmp_path / "superseded.jsonl").write_text(line("returns") + line("old"))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
        patch.setattr(module, "write_whole", dying)
        go_on()
    go_on()
    assert names("results.jsonl") == ["stays", "returns"]
    assert set(names("superseded.jsonl")) >= {"goes", "old"}


def test_agentbenchs_own_code_is_no_part_of_an_agents_fingerprint():
    """Otherwise each upgrade would make a resumed group chat pay again."""
    assert not SourceFiles().digests([], [Journal])
    assert Path(case.__code__.co_filename) in SourceFiles().digests([], [case])
