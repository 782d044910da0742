"""The distinct agents of a run, each imported and fingerprinted once."""

from dataclasses import replace

from agentbench.agents import agent_factory_of
from agentbench.errors import UsageError
from agentbench.runner.jobs import Subject
from agentbench.runner.planning.source_files import Sources
from agentbench.suite import Case, fingerprint


class Subjects:
    def __init__(self) -> None:
        self._known: dict[object, Subject | UsageError] = {}
        self._surrounded: dict[object, str] = {}
        self._sources = Sources()

    def of(self, case: Case) -> Subject:
        own = case.spec.agent
        key = (case.suite, (fingerprint(own), case.folder(("agent",))) if own else None)
        if key not in self._known:
            try:
                factory = agent_factory_of(case := replace(case, named=frozenset()))
                code = self._sources.digests(case.named, factory.code)
                self._known[key] = Subject(factory, fingerprint([case.suite.spec.agent, own, code]))
            except UsageError as error:
                self._known[key] = error
        if isinstance(subject := self._known[key], UsageError):
            raise subject.with_traceback(None)
        return subject

    def fingerprint_in(self, case: Case, subject: Subject, helpers: tuple[str, ...]) -> str:
        """Of the agent, the code of a vetted case, and the fingerprints of its judge and its user.

        They stay out of the case's own, since a fixture or a check often shares a file with the agent.
        """
        if (key := (subject, case.named, helpers)) not in self._surrounded:
            code = self._sources.digests(case.named)
            self._surrounded[key] = fingerprint([subject.fingerprint, code, helpers])
        return self._surrounded[key]
