"""Imports and fingerprints each distinct agent of a run once, however many cases use it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from agentbench.agents import AgentFactory, agent_factory_of
from agentbench.errors import UsageError
from agentbench.runner.jobs import AgentInfo
from agentbench.runner.planning.files_read import digest
from agentbench.runner.planning.source_files import SourceFiles
from agentbench.suite import Case, fingerprint


@dataclass(frozen=True, slots=True, eq=False)
class LoadedAgent:
    factory: AgentFactory
    info: AgentInfo
    fingerprint: str
    sources: frozenset[Path]


class AgentCache:
    """Loads each distinct agent once.

    `files_read` has, for each source file, the files that were read while its code ran.
    """

    def __init__(self, files_read: Mapping[Path, set[Path]]) -> None:
        self._agents: dict[object, LoadedAgent | UsageError] = {}
        self._fingerprints: dict[object, tuple[str, str]] = {}
        self._sources, self._files_read = SourceFiles(), files_read

    def of(self, case: Case) -> LoadedAgent:
        own = case.spec.agent
        key = (case.suite, (fingerprint(own), case.folder(("agent",))) if own else None)
        if key not in self._agents:
            try:
                self._agents[key] = self._load(replace(case, named=frozenset()))
            except UsageError as error:
                self._agents[key] = error
        if isinstance(agent := self._agents[key], UsageError):
            raise agent.with_traceback(None)
        return agent

    def fingerprints(self, case: Case, agent: LoadedAgent, helpers: tuple[str, ...]) -> tuple[str, str]:
        """Return fingerprints of the code that a validated case runs, and of the data that this code read.

        The first covers the agent, fixtures, checks, and the models that judge or play the user. A fixture or
        a check often shares a file with the agent, which is why they stay out of the case's own fingerprint.
        """
        if (key := (agent, case.named, helpers)) not in self._fingerprints:
            code = self._sources.digests(case.named)
            sources = agent.sources.union(code)
            data = {file for source in sources for file in self._files_read.get(source, ())} - sources
            self._fingerprints[key] = (
                fingerprint([agent.fingerprint, _distinct(code), helpers]),
                fingerprint([digest(file) for file in sorted(data)]) if data else "",
            )
        return self._fingerprints[key]

    def _load(self, case: Case) -> LoadedAgent:
        factory = agent_factory_of(case)
        code = self._sources.digests(case.named, factory.code)
        info = AgentInfo(factory.models, factory.roots is not None, factory.notes, list(_paths(factory.code)))
        mark = fingerprint([case.suite.spec.agent, case.spec.agent, _distinct(code)])
        return LoadedAgent(factory, info, mark, frozenset(code))


def _distinct(digests: dict[Path, str]) -> list[str]:
    return sorted(set(digests.values()) - {""})


def _paths(code: object) -> Iterator[Path]:
    if isinstance(code, Path):
        yield code
    elif isinstance(code, list | tuple):
        for part in code:
            yield from _paths(part)
