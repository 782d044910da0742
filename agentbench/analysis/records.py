"""What `compare --json` prints, and the rows of tool coverage. `None` is unknown, never zero."""

from typing import Any, Literal, TypedDict

PairVerdict = Literal["better", "worse", "no_worse", "inconclusive"]


class CaseName(TypedDict):
    suite: str
    case: str


class FlakyCase(CaseName):
    passed: int
    trials: int


class FlippedCase(CaseName):
    a: float  # the share of its trials that passed
    b: float


class Latency(TypedDict):
    """Seconds for one trial."""

    p50: float
    p90: float
    p95: float
    p99: float
    recorded: bool  # some or all were replays, which report the time that the recording took


class ExcludedTrials(TypedDict):
    """Trials that say nothing about the model, and are in no figure."""

    errors: int  # other than the agent's own, which count as failures
    fake: int
    skipped: int


class TrialSummary(TypedDict):
    """The judged trials of one model, in all suites or in one."""

    cases: int
    trials: int
    passed: int  # trials
    pass_rate: float | None  # the mean over cases; None if no case was judged
    interval: list[float]  # 95%; [0, 1] if no case was judged
    pass_at_k: dict[str, float]  # by k: at least one of k trials passes
    pass_hat_k: dict[str, float]  # by k: all of k trials pass
    input_tokens: int | None  # sums over the trials
    output_tokens: int | None
    cost: float | None  # US dollars
    cost_per_trial: float | None
    latency: Latency | None
    flaky: list[FlakyCase]
    failures: dict[str, int]  # trials by kind of failure, commonest first
    apart: ExcludedTrials


class SuiteSummary(TrialSummary):
    suite: str


class ModelSummary(TrialSummary):
    model: str  # the contestant's label: the model's name, with its run's if several runs have it
    suites: list[SuiteSummary]


class Pair(TypedDict):
    """`b` against `a`, on the cases that both were judged on."""

    a: str
    b: str
    cases: int
    difference: float | None  # of pass rates, b minus a; None without a case in common
    interval: list[float]  # 95%, for this pair alone
    p_value: float  # two-sided, after Holm's correction across the pairs
    p_unadjusted: float
    verdict: PairVerdict
    statement: str  # the verdict and its grounds, in a sentence or two
    more_cases: int | None  # about how many more would settle it, if inconclusive and if any would
    improved: list[FlippedCase]  # the largest change first
    regressed: list[FlippedCase]
    left_out: list[CaseName]  # both ran them, but an error or the fake leaves one side unjudged
    could_turn: bool  # the verdict is `inconclusive` because of what was left out
    edited: list[CaseName]  # not the same case on both sides, so not compared
    only_a: int  # cases that the other side skipped or did not run
    only_b: int


class Comparison(TypedDict):
    models: list[ModelSummary]
    pairs: list[Pair]
    margin: float | None
    notes: list[str]  # what a reader should know before trusting the figures


class EnumCoverage(TypedDict):
    argument: str
    seen: list[Any]
    unseen: list[Any]


class CoverageRow(TypedDict):
    """One tool in one suite."""

    suite: str
    tool: str
    plugin: str | None
    offered: bool  # False for a name that the model called though it had no such tool
    calls: int
    args_checked: bool  # a check looked at the arguments of at least one call
    enums: list[EnumCoverage]
    failure_tried: bool  # at least one call ended in an error
