"""The plain records that pass between the parent process and its workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from agentbench.errors import Position
from agentbench.results import BASE, OfferedTool, Result, side_name
from agentbench.runner.project import Project

if TYPE_CHECKING:
    from agentbench.logs.records import Log
    from agentbench.runner.trials.trial import Trial

Mode = Literal[
    "replay",
    "live",  # and nothing is saved
    "record",
    "record_judge",  # the conversation is replayed
]


class TrialKey(NamedTuple):
    suite: str
    case: str
    model: str
    trial: int
    variant: str = BASE

    @property
    def side(self) -> str:
        return side_name(self.model, self.variant)


def key_of(result: Result) -> TrialKey:
    return TrialKey(
        result["suite"], result["case"], result["model"], result["trial"], result.get("variant", BASE)
    )


@dataclass(slots=True, eq=False)
class SuiteInfo:
    project: Project
    name: str
    path: Path
    shown_path: str
    models: list[str]
    models_position: Position
    concurrent: bool
    variants: list[str]


@dataclass(slots=True, eq=False)
class AgentInfo:
    models: Sequence[str | None]  # of each of its agents; None stands for the run's
    is_on_kernel: bool
    notes: Sequence[str]
    code_files: list[Path]  # the programs and documents that it is made of, beside Python modules


@dataclass(slots=True, eq=False)
class Entry:
    """What the parent knows of a valid case in one variant. The case itself stays with the workers."""

    suite: SuiteInfo
    agent: AgentInfo
    name: str
    variant: str
    position: Position
    tags: list[str]
    skip: str | None
    timeout: float
    min_pass_rate: float | None
    serial: bool  # it takes turns with other such cases, since they may share a database or a file
    helpers: tuple[str, ...]  # the models that judge it or play its user
    references: tuple[str, ...]  # the calls of each `same_state_as` that has any
    has_own_checks: bool
    records: bool  # its tools have something to record, whatever the model
    case_fingerprint: str
    agent_fingerprint: str  # with the code and the models that the case sets around the agent
    graders_fingerprint: str  # of its judge's model and its `python` checks; empty if it has neither
    files_fingerprint: str  # of the data files that importing its code read; empty if there are none

    @property
    def project(self) -> Project:
        return self.suite.project

    @property
    def title(self) -> str:
        return f"{self.suite.name} › {self.name}"


@dataclass(frozen=True, slots=True)
class Job:
    entry: Entry
    model: str
    trial: int = 1
    mode: Mode = "replay"
    note: str = field(default="", compare=False)  # for its result
    hides_secrets: bool = False  # it replays as on a machine that does not have the keys
    # A module-level function that the worker calls once the trial has its result. See `Outcome.extra`.
    then: "Callable[[Trial, Result], Any] | None" = None
    # Builds the trial in the worker, for a feature with its own model. It has the arguments of `Trial`.
    make_trial: "Callable[..., Trial] | None" = None
    cassettes_of: str | None = None  # another variant, whose cassettes it replays in place of its own
    reuses: tuple[int, ...] = ()  # the interactions of its stale cassette that are not paid for again
    is_retry: bool = False  # it is recorded again because it had not passed, which its cassette will say
    makes: str = ""  # one of the entry's `references`, which it makes in place of the conversation
    references: dict[str, Any] | None = field(default=None, compare=False)  # what each of those did
    log: "Log | None" = field(default=None, compare=False)  # it is judged in place of a conversation

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.entry.suite.name, self.entry.name, self.model, self.trial, self.entry.variant)

    @property
    def cassette_key(self) -> TrialKey:
        return self.key._replace(variant=self.cassettes_of) if self.cassettes_of else self.key

    @property
    def models(self) -> list[str]:
        """The model of each of its agents."""
        return [name or self.model for name in self.entry.agent.models]

    @property
    def has_cassette(self) -> bool:
        """Whether it may have anything to record or replay."""
        return bool(self.entry.records or self.entry.helpers) or any(name != "fake" for name in self.models)


class JobOrder(NamedTuple):
    """A job as it is sent to a worker, which has the entry already."""

    key: TrialKey
    fields: dict[str, Any]  # the job's, but for `entry`
    cassettes: list[bytes | None]  # only for a worker on another machine


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    text: str
    is_whole: bool  # the conversation did not end in an error
    fills_a_gap: bool  # it ended in the agent's own error, which is worth keeping if there is nothing better
    media: dict[str, bytes] = field(default_factory=dict)  # its large images and files, by their digests


@dataclass(slots=True)
class Outcome:
    result: Result
    recordings: list[Recording] = field(default_factory=list)
    rerecord_mode: Mode | None = None  # what would mend a missing or stale cassette
    reusable: tuple[int, ...] = ()  # the interactions of a stale cassette that a recording may play back
    tools: list[OfferedTool] = field(default_factory=list)
    extra: Any = None  # what the job's `then` returned, if it ran to its end


Sink = Callable[[Job, Outcome], bool]  # takes one outcome at a time; False lets no further trial start
