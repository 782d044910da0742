"""Collects a suite file, making a test of each of its cases on each model."""

import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from agentbench.errors import UsageError
from agentbench.pytest_plugin.failing import Failure, failure_of, misuse
from agentbench.pytest_plugin.options import NOT_LIVE, NOTE, mode_of
from agentbench.pytest_plugin.suite_runner import SuiteRunner, runner_of
from agentbench.redaction import Redactor
from agentbench.reporting.failures import explain, explain_usage
from agentbench.reporting.text import one_line, safe
from agentbench.results import Result
from agentbench.runner import Job, Selection, jobs_for
from agentbench.runner.journal.gate import Gate
from agentbench.runner.planning.selection import require_variants
from agentbench.runner.recording import modes

_FILES = pytest.StashKey[list[Path]]()


def require_known_variants(session: pytest.Session) -> None:
    try:
        require_variants(session.config.getoption("agentbench_variant"), (), session.stash.get(_FILES, []))
    except UsageError as error:
        raise pytest.UsageError(one_line(f"{error.message}. {error.hint}")) from None


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        option, redactor = self.config.getoption, None
        self.session.stash.setdefault(_FILES, []).append(self.path)
        selection = Selection(option("agentbench_model"), repeat=option("agentbench_repeat"))
        try:
            runner = runner_of(self.path, self.session)
            redactor = runner.harness.redactor
            jobs = list(jobs_for(runner.harness.load([self.path]), selection))
        except UsageError as error:
            raise self.CollectError((redactor or Redactor(os.environ)).text(explain_usage(error))) from None
        for (entry, side), trials in groupby(jobs, lambda job: (job.entry, job.key.side)):
            # pytest takes a name's first bracket to be closed at its end.
            is_bare = side == "fake" and ("[" not in entry.name or entry.name.endswith("]"))
            name = one_line(redactor.text(entry.name if is_bare else f"{entry.name}[{side}]"))
            name = name.replace("::", ":\\:")  # pytest would read it as two names
            id = f"{self.nodeid}::{name}"  # or `--lf` would not know a name with brackets again
            yield CaseItem.from_parent(self, name=name, nodeid=id, runner=runner, jobs=list(trials))


class CaseItem(pytest.Item):
    """Runs all the trials of a case on one model, since its `min_pass_rate` is over all of them."""

    def __init__(self, *, runner: SuiteRunner, jobs: list[Job], **node: Any) -> None:
        super().__init__(**node)
        self._runner, self._jobs, self._entry = runner, jobs, jobs[0].entry
        for tag in self._entry.tags:
            self.add_marker(runner.mark_for(tag))
        if self._entry.skip:
            self.add_marker(pytest.mark.skip(reason=one_line(self._entry.skip)))
        if self._entry.serial and self.config.pluginmanager.has_plugin("xdist"):
            self.add_marker(pytest.mark.xdist_group("agentbench-serial"))

    def reportinfo(self) -> tuple[Path, int, str]:
        start = self._entry.position
        return Path(start.file), start.line - 1, self.name

    def runtest(self) -> None:
        redactor = self._runner.harness.redactor
        try:
            results, notes = self._runner.run(self._jobs)
        except UsageError as error:
            self.session.shouldfail = redactor.text(error.message)
            raise misuse(error, redactor) from None
        gate = Gate(len(self._jobs))
        for result in results:
            gate.add(result)
            if modes.stops_the_run(result):
                self.session.shouldfail = one_line(result["error"] or "")
        notes += [*gate.notes, *self._entry.agent.notes]
        if mode_of(self.config) == "live" and not self._jobs[0].has_cassette:
            notes.append(NOT_LIVE)
        self.user_properties += [(NOTE, one_line(redactor.text(note))) for note in notes]
        if gate.exit_code:
            raise self._failure(sorted(results, key=lambda result: result["trial"]))
        for result in results:
            self.add_report_section("call", "stdout", safe(result.get("output", "")))
            self.user_properties += [(NOTE, one_line(note)) for note in result.get("notes", ())]

    def _failure(self, results: list[Result]) -> Failure:
        wrong, flags = [result for result in results if result["verdict"] != "passed"], self._flags()
        texts = [explain(result, flags=flags) for result in wrong]
        if len(results) > 1:
            texts.append(f"{len(results) - len(wrong)} of {len(results)} trials passed.\n")
        return failure_of(wrong[0], "\n".join(texts))

    def _flags(self) -> list[str]:
        """List the options that `agentbench run` needs to get the same result."""
        option = self.config.getoption
        flags = ["--model"] * bool(option("agentbench_model")) + ["--live"] * (mode_of(self.config) == "live")
        return flags + (["--timeout", f"{seconds:g}"] if (seconds := option("agentbench_timeout")) else [])
