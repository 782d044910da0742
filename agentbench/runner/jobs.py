"""What the harness is given to run, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agentbench.agents import AgentFactory
from agentbench.results import Result
from agentbench.runner.project import Project
from agentbench.suite import Case, Suite
from agentbench.transcript import Tool, Transcript

Mode = Literal[
    "replay",
    "live",  # and nothing is saved
    "record",
    "record_judge",  # the conversation is replayed
]
TrialKey = tuple[str, str, str, int]  # suite, case, model, trial


def key_of(result: Result) -> TrialKey:
    return result["suite"], result["case"], result["model"], result["trial"]


@dataclass(frozen=True, slots=True, eq=False)
class Subject:
    """An agent under test, which many cases share."""

    factory: AgentFactory
    fingerprint: str


@dataclass(slots=True, eq=False)
class Entry:
    """A valid case, in as little memory as will do."""

    project: Project
    suite: Suite
    name: str
    tags: list[str]
    skip: str | None
    serial: bool  # it shares an object or a fixture with other cases
    helpers: tuple[str, ...]  # the models that judge it or play its user
    records: bool  # its tools have something to record, whatever the model
    subject: Subject
    fingerprint: str  # of that agent, with the code and the models that the case sets around it
    load: Callable[[], Case]


@dataclass(frozen=True, slots=True)
class Job:
    entry: Entry
    model: str
    trial: int = 1
    mode: Mode = "replay"

    @property
    def key(self) -> TrialKey:
        return self.entry.suite.name, self.entry.name, self.model, self.trial

    @property
    def models(self) -> list[str]:
        """The model of each of its agents."""
        return [name or self.model for name in self.entry.subject.factory.models]

    @property
    def has_cassette(self) -> bool:
        """Whether it may have anything to record or replay."""
        return bool(self.entry.records or self.entry.helpers) or any(name != "fake" for name in self.models)


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    text: str
    is_whole: bool  # the conversation did not end in an error
    fills_a_gap: bool  # it ended in the agent's own error, which is worth keeping if there is nothing better


@dataclass(slots=True)
class Outcome:
    result: Result
    recordings: list[Recording] = field(default_factory=list)
    rerecord_mode: Mode | None = None  # what would mend a missing or stale cassette
    tools: list[Tool] = field(default_factory=list)
    transcript: Transcript | None = None
