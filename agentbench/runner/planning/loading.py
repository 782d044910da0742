"""Loads suites into entries, and reports all that is wrong before anything runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentbench.channels import Channel, Hosts, Routes, Script
from agentbench.documents import Reader
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.intercept import routing
from agentbench.runner.jobs import Entry
from agentbench.runner.planning import validation
from agentbench.runner.planning.agent_cache import Subjects
from agentbench.runner.project import Project
from agentbench.suite import Case, Problems, Suite, case_in, cases_of, invalid, load_suite


def load_entries(files: Sequence[Path], project_of: Callable[[Path], Project]) -> list[Entry]:
    reader, problems, subjects = Reader(), Problems(), Subjects()
    entries: list[Entry] = []
    suites: dict[str, Suite] = {}
    for file in files:
        project = project_of(file)
        with problems.collecting(), _offline(project):
            suite = load_suite(file, reader, problems)
            if (first := suites.setdefault(suite.name, suite)) is not suite:
                problems.add(same_name(suite, first))
            for name in suite.spec.model:
                with problems.collecting(lambda: suite.source.locate(("model",))):  # noqa: B023 - used at once
                    project.model(name)
            for case, load in cases_of(suite, reader, problems):
                try:
                    entries.append(_entry(case, load, project, subjects))
                except UsageError as error:
                    problems.add(error)
    for problem in reader.problems:
        problems.add(problem)
    problems.raise_any()
    return entries


def entry_for(file: Path, data: dict[str, Any], project: Project) -> Entry:
    """For a case that is not in the suite's file. The suite is known to be valid."""
    with _offline(project):
        suite = load_suite(file, Reader(), Problems())
        case = case_in(suite, data)
        return _entry(case, lambda: case, project, Subjects())


def _entry(case: Case, load: Callable[[], Case], project: Project, subjects: Subjects) -> Entry:
    problems = Problems()
    expectations = validation.expectations_of(case, problems)
    with problems.collecting():
        subject = subjects.of(case)
        for flaw in validation.flaws_of(case, expectations, subject.factory, project):
            problems.add(invalid([flaw], case.locate))
    problems.raise_any()
    shares = subject.factory.shared or case.option("fixture") is not None
    serial = shares and not case.suite.spec.concurrent
    helpers = tuple(name for _, name in validation.helpers_of(case, expectations))
    records = bool(project.hosts.record) or any(
        stub.recorded for stubs in case.stubs.values() for stub in stubs
    )
    skip = case.option("skip")
    mark = subjects.fingerprint_in(case, subject, tuple(map(project.fingerprint, helpers)))
    return Entry(
        project, case.suite, case.name, case.tags, skip, serial, helpers, records, subject, mark, load
    )


@contextmanager
def _offline(project: Project) -> Iterator[None]:
    """While the user's modules are imported, they reach nothing but `allow_hosts`."""
    with routing(idle_channel(project)):
        yield


def idle_channel(project: Project) -> Channel:
    channel = Channel(Routes(hosts=Hosts(allow=project.hosts.allow)), Script(), None)
    channel.ended = True
    return channel


def same_name(suite: Suite, first: Suite) -> UsageError:
    return UsageError(
        f"duplicate suite name `{suite.name}`",
        position=suite.source.locate(("name",)),
        hint=f"It is also the name of {shown(first.path)}. Give one of them another `name:`.",
    )
