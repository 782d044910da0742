"""The files of a run: `results.jsonl`, a line for each trial, and `run.json`."""

from typing import Any, Literal, NotRequired, TypedDict

from agentbench.errors import ErrorKind

FORMAT = 1

Verdict = Literal["passed", "failed", "error", "skipped"]
Source = Literal["fake", "replay", "live"]


class Quote(TypedDict):
    """A place in a user's file, with the lines that stand there."""

    file: str
    line: int
    column: int
    lines: list[str]  # the first is number `line`


class CheckResult(TypedDict):
    passed: bool
    message: str  # whole in itself; further lines hold the differences
    id: str  # the check's place in its case, such as `turns.1.expect.calls.includes`
    turn: int | None  # from 1; None for the whole conversation
    kind: NotRequired[str]  # of a failure: wrong_tool, wrong_argument, missing_call, extra_call, reply…
    quote: NotRequired[Quote]  # of a failure


class CallResult(TypedDict):
    name: str
    args: Any
    result: Any
    error: str | None
    id: str
    round: int
    unobserved: NotRequired[bool]  # `result` is null because nobody saw it
    plugin: NotRequired[str]
    agent: NotRequired[str]
    parent: NotRequired[str]
    args_checked: NotRequired[bool]


class MessageResult(TypedDict):
    text: str
    round: int  # it stands before the calls of the same round
    agent: NotRequired[str]
    parent: NotRequired[str]


class TurnResult(TypedDict):
    user: str
    reply: str | None
    calls: list[CallResult]
    messages: NotRequired[list[MessageResult]]  # left out if the reply is all that was said
    stop: NotRequired[str]  # left out if `done`


class UsageResult(TypedDict):
    model_calls: int
    tool_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    seconds: float


class ErrorInfo(TypedDict):
    kind: ErrorKind
    detail: str  # a difference, or the user's traceback
    hint: str
    turn: int | None
    quote: NotRequired[Quote]


class Fingerprints(TypedDict):
    case: str
    agent: str
    model: str


class Result(TypedDict):
    """One trial of one case on one model."""

    format: int
    suite: str
    case: str
    model: str
    trial: int
    source: Source
    verdict: Verdict
    error: str | None
    checks: list[CheckResult]
    turns: list[TurnResult]
    usage: UsageResult
    file: str
    line: int
    tags: list[str]
    fingerprints: Fingerprints
    error_info: NotRequired[ErrorInfo]
    skip: NotRequired[str]  # the reason
    min_pass_rate: NotRequired[float]
    output: NotRequired[str]  # what the agent printed
    notes: NotRequired[list[str]]  # things to know that leave the verdict as it is


class Run(TypedDict):
    """`run.json`, written when a run starts and again when it ends."""

    format: int
    version: str
    command: list[str]
    started: str  # ISO 8601
    seconds: float
    live: bool
    models: list[str]
    planned: int  # trials
    counts: dict[Verdict, int]
    stopped: str | None  # why it ended early: "interrupted", "first failure"…
    exit_code: int | None  # None while it runs
    shard: NotRequired[list[int]]  # [I, N]
