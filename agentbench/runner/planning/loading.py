"""Loads suites, imports the code that they name, and reports all that is wrong before anything runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from agentbench.agents import AgentFactory
from agentbench.checks import Expectations
from agentbench.checks.keys.same_state import NO_CALLS
from agentbench.documents import Reader
from agentbench.errors import Position, UsageError
from agentbench.files import shown
from agentbench.intercept import guard_process
from agentbench.results import BASE
from agentbench.runner.jobs import Entry, SuiteInfo
from agentbench.runner.options import Options
from agentbench.runner.planning import log_rules, validation
from agentbench.runner.planning.agent_cache import AgentCache
from agentbench.runner.project import Project
from agentbench.runner.workspace import Workspace
from agentbench.suite import (
    Case,
    Problems,
    Suite,
    case_in,
    cases_of,
    fingerprint,
    invalid,
    load_suite,
    variants_of,
)


@dataclass(slots=True, eq=False)
class LoadedCase:
    entry: Entry
    factory: AgentFactory
    case: Callable[[], Case]  # a case from a row is built again, since 100,000 would not fit in memory


class Loader:
    """Turns suite files into cases. It runs the user's code, so only a guarded process may use it."""

    def __init__(self, workspace: Workspace, files_read: Mapping[Path, set[Path]], options: Options) -> None:
        self._workspace, self._agents, self._options = workspace, AgentCache(files_read), options
        self._variants = list(dict.fromkeys(options.variants)) or [BASE]
        self._checks: dict[int, tuple[object, str]] = {}
        self._suites: dict[str, SuiteInfo] = {}
        self._scales: dict[str, int | None] = {}  # These are the named criteria so far.

    def load(self, files: Sequence[Path], reader: Reader | None = None) -> list[LoadedCase]:
        """Load the cases of these suites. Raises InvalidInputError with all that is wrong."""
        reader, problems = reader or Reader(), Problems()
        loaded: list[LoadedCase] = []
        for file in files:
            with problems.collecting():
                suites, info = self._suite(file, reader, problems)
                for case, load in self._cases_of(suites, reader, problems):
                    try:
                        loaded.append(self._case(info, case, load))
                    except UsageError as error:
                        problems.add(error)
        for problem in reader.problems:
            problems.add(problem)
        problems.raise_any()
        return loaded

    def _cases_of(
        self, suites: list[Suite], reader: Reader, problems: Problems
    ) -> Iterable[tuple[Case, Callable[[], Case]]]:
        if not self._options.checks_logs:
            return chain(*(cases_of(suite, reader, problems) for suite in suites))
        problems.raise_any()
        case = log_rules.case_for_logs(suites[0])
        return [(case, lambda: case)]

    def load_extra_case(self, file: Path, data: dict[str, Any]) -> LoadedCase:
        """Load a case as if it stood in this suite, which is known to be valid."""
        (suite, *_), info = self._suite(file, Reader(), Problems())
        case = case_in(suite, data)
        return self._case(info, case, lambda: case)

    def _suite(self, file: Path, reader: Reader, problems: Problems) -> tuple[list[Suite], SuiteInfo]:
        """Return the suite in each of the chosen variants that it has."""
        project = self._workspace.project_of(file)
        guard_process(project.hosts)
        suite = replace(load_suite(file, reader, problems), needs_checks=self._options.needs_checks)
        position = suite.source.locate(("model",))
        info = SuiteInfo(
            project,
            suite.name,
            suite.path,
            suite.shown_path,
            suite.spec.model,
            position,
            suite.spec.concurrent,
            list(suite.spec.variants),
        )
        if not (first := self._suites.setdefault(suite.name, info)).path.samefile(file):
            problems.add(_same_name(first, suite.source.locate(("name",))))
        for name in suite.spec.model:
            with problems.collecting(lambda: position):
                project.model(name)
        variants = variants_of(suite, problems)
        return [variants[name] for name in self._variants if name in variants], info

    def _case(self, suite: SuiteInfo, case: Case, load: Callable[[], Case]) -> LoadedCase:
        problems, project = Problems(), suite.project
        where = "" if case.suite.variant == BASE else f" (in the variant `{case.suite.variant}`)"
        expectations = validation.expectations_of(case, problems)
        with problems.collecting():
            agent = self._agents.of(case)
            if self._options.checks_logs:
                flaws = log_rules.flaws_of(case, expectations, project)
            else:
                flaws = validation.flaws_of(case, expectations, agent.factory, project)
            for flaw in chain(flaws, validation.scale_flaws(expectations, self._scales)):
                problems.add(invalid([flaw], case.locate, where))
        problems.raise_any()
        shares = agent.factory.shared or case.option("fixture") is not None
        helpers = tuple(name for _, name in validation.helpers_of(case, expectations))
        has_recorded_stub = any(stub.recorded for stubs in case.stubs.values() for stub in stubs)
        code, files = self._agents.fingerprints(case, agent, tuple(map(project.fingerprint, helpers)))
        entry = Entry(
            suite=suite,
            agent=agent.info,
            name=case.name,
            variant=case.suite.variant,
            position=case.source.start,
            tags=case.tags,
            skip=None if self._options.ignores_skip else case.option("skip"),
            timeout=self._options.timeout or case.timeout,
            min_pass_rate=case.option("min_pass_rate"),
            serial=shares and not case.suite.spec.concurrent,
            helpers=helpers,
            references=tuple(calls for calls in expectations.references if calls != NO_CALLS),
            has_own_checks=case.has_own_checks,
            records=bool(project.hosts.record) or has_recorded_stub,
            case_fingerprint=case.fingerprint,
            agent_fingerprint=code,
            graders_fingerprint=self._graders(case, expectations, project),
            files_fingerprint=files,
        )
        return LoadedCase(entry, agent.factory, load)

    def _graders(self, case: Case, expectations: Expectations, project: Project) -> str:
        judge = dict(validation.helpers_of(case, expectations)).get(("judge_model",))
        marks = [project.fingerprint(judge)] if judge else []
        if expectations.functions:
            from agentbench.runner.planning.check_code import check_fingerprint

            marks += [check_fingerprint(check, self._checks) for check in expectations.functions.values()]
        return fingerprint(marks) if marks else ""


def _same_name(first: SuiteInfo, position: Position) -> UsageError:
    return UsageError(
        f"duplicate suite name `{first.name}`",
        position=position,
        hint=f"It is also the name of {shown(first.path)}. Give one of them another `name:`.",
    )
