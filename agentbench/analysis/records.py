"""Defines what `compare` and `calibrate` print as JSON, and tool coverage. `None` is unknown, not zero."""

from typing import Any, Literal, NotRequired, TypedDict

from agentbench.results import GitState

PairVerdict = Literal["better", "worse", "no_worse", "inconclusive"]


class CaseName(TypedDict):
    suite: str
    case: str


class FlakyCase(CaseName):
    passed: int
    trials: int


class FlippedCase(CaseName):
    a: float  # This is the share of its trials that passed.
    b: float


class JudgeDisagreement(CaseName):
    """Names a criterion on which the judge found one and the same conversation both met and not met."""

    name: str
    met: int  # This counts votes, over all trials with such a conversation.
    votes: int


class ScoreDetail(TypedDict):
    cases: int
    interval: list[float]  # This is the 95% interval of the mean.
    range: list[float]  # These are the lowest and the highest value that the score can take.


class ScoreDifference(TypedDict):
    """Compares one score of two sides, on the cases in which both have it. Higher is better."""

    name: str
    cases: int
    a: float
    b: float
    difference: float
    interval: list[float]  # This is the 95% interval, not corrected for the other scores.
    p_value: float  # It is two-sided, and has Holm's correction across all scores of all pairs.
    verdict: PairVerdict


class TagSummary(TypedDict):
    tag: str
    cases: int
    pass_rate: float
    interval: list[float]
    scores: dict[str, float]


class Latency(TypedDict):
    """Holds percentiles of the seconds that one trial takes."""

    p50: float
    p90: float
    p95: float
    p99: float
    recorded: bool  # Some trials were replays, which report the time that their recording took.


class ExcludedTrials(TypedDict):
    """Counts the trials that say nothing about the model, and so are in no other figure."""

    errors: int  # The agent's own errors are not among these, since they count as failures.
    fake: int
    skipped: int
    retried: NotRequired[int]  # `--last-failed` chose these, or recorded their cassettes again.


class TrialSummary(TypedDict):
    """Sums up the judged trials of one model, in one suite or in all."""

    cases: int
    trials: int
    passed: int  # This counts trials, not cases.
    pass_rate: float | None  # This is the mean over cases, or None if no case was judged.
    interval: list[float]  # This is the 95% interval, or [0, 1] if no case was judged.
    pass_at_k: dict[str, float]  # For each k, this is the chance that at least one of k trials passes.
    pass_hat_k: dict[str, float]  # For each k, this is the chance that all of k trials pass.
    input_tokens: int | None  # Tokens and cost are summed over the trials.
    output_tokens: int | None
    cost: float | None  # US dollars
    cost_per_trial: float | None
    latency: Latency | None
    flaky: list[FlakyCase]
    failures: dict[str, int]  # This counts trials by kind of failure, the commonest first.
    apart: ExcludedTrials


class SuiteSummary(TrialSummary):
    suite: str


class ModelSummary(TrialSummary):
    model: str  # This is `MODEL` or `MODEL+VARIANT`, followed by its run's name if several runs have it.
    suites: list[SuiteSummary]
    tags: list[TagSummary]
    scores: dict[str, float]  # Each is the mean over cases.
    score_details: dict[str, ScoreDetail]
    judge_disagreements: list[JudgeDisagreement]  # A case that varies only by these is not `flaky`.


class Pair(TypedDict):
    """Compares `b` with `a`, on the cases that both were judged on."""

    a: str
    b: str
    cases: int
    difference: float | None  # This is b's pass rate minus a's, or None without a case in common.
    interval: list[float]  # This is the 95% interval, not corrected for the other pairs.
    p_value: float  # It is two-sided, and has Holm's correction across the pairs.
    p_unadjusted: float
    verdict: PairVerdict
    sequential: bool  # Its run could stop at any time, so the figures come from a test that allows that.
    statement: str  # This gives the verdict and its reasons in a sentence or two.
    more_cases: int | None  # About this many more cases would settle an inconclusive verdict, if any would.
    improved: list[FlippedCase]  # The largest change comes first.
    regressed: list[FlippedCase]
    left_out: list[CaseName]  # Both ran these, but one side has only errors, fake results or retries.
    could_turn: bool  # The verdict is `inconclusive` because of what was left out.
    doubts: list[str]  # Each says why a drop may have gone unseen, and fails `--fail-on`.
    edited: list[CaseName]  # These, or their graders, were edited between the runs, and are not compared.
    only_a: int  # This counts the cases that the other side skipped or did not run.
    only_b: int
    scores: list[ScoreDifference]


class TimelineRun(TypedDict):
    run: str
    label: str  # This is its `model` among the comparison's `models`.
    started: str | None
    git: GitState | None
    cases: int
    pass_rate: float | None
    interval: list[float]
    cost: float | None


class CaseHistory(CaseName):
    rates: list[float | None]  # For each run, this is the share of its trials that passed, if any was judged.


class FailingCase(CaseHistory):
    since: str  # It has not passed from this run on.
    ever_passed: bool


class Timeline(TypedDict):
    """Follows one side through its runs, the oldest first."""

    side: str
    runs: list[TimelineRun]
    failing: list[FailingCase]  # These fail in the latest run. The newest failure comes first.
    flaky: list[CaseHistory]


class Comparison(TypedDict):
    models: list[ModelSummary]
    pairs: list[Pair]
    timelines: list[Timeline]  # There is one for each side with more than three runs.
    margin: float | None
    notes: list[str]  # A reader should know these before trusting the figures.


class LabelDisagreement(CaseName):
    model: str  # This is the side.
    trial: int
    label: bool  # The judge found the opposite.
    value: float
    reason: str


class CorrectedRate(TypedDict):
    """Says how often one side meets a criterion, over all its cases, with a label or without."""

    model: str
    cases: int
    judged: float  # This is the rate according to the judge.
    corrected: float | None  # It is None unless the judge is better than chance.
    interval: list[float] | None


class Calibration(TypedDict):
    """Compares the judge with labels on one criterion. `calibrate --json` prints one for each name."""

    labels: int
    labelled_met: int
    unjudged: int  # These further labels are left out, since the judge gave no verdict on their trials.
    agreement: float
    agreement_interval: list[float]  # Every interval is a 95% interval.
    kappa: float | None  # It is None if the labels and the judge all give the same one answer.
    kappa_interval: list[float] | None
    false_passes: int
    false_pass_rate: float | None  # This is their share of the labels that say "not met".
    false_pass_interval: list[float]
    false_failures: int
    false_failure_rate: float | None  # This is their share of the labels that say "met".
    false_failure_interval: list[float]
    p_value: float  # This is the chance that a judge who guesses agrees at least so well.
    better_than_chance: bool
    statement: str  # This says in a sentence or two how far the judge can be trusted.
    pass_rates: list[CorrectedRate]
    disagreements: list[LabelDisagreement]  # The false passes come first.


class EnumCoverage(TypedDict):
    argument: str
    seen: list[Any]
    unseen: list[Any]


class CoverageRow(TypedDict):
    """Says how one suite used one tool."""

    suite: str
    tool: str
    plugin: str | None
    offered: bool  # False for a name that the model called though it had no such tool
    calls: int
    args_checked: bool  # A check looked at the arguments of at least one call.
    enums: list[EnumCoverage]
    failure_tried: bool  # At least one call ended in an error.
