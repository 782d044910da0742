"""Defines and reads the files of a run: `results.jsonl`, with a line for each trial, and `run.json`."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from agentbench import __version__
from agentbench.errors import AGENTS_OWN, ErrorKind, KeyPath, Position, UsageError
from agentbench.files import read_text, shown

FORMAT = 1
# A reader of format 1 would misread a variant, a sequential test or a resumed call. Those have this one.
VARIANTS_FORMAT = 2
BASE = "base"  # This is the variant that is the suite's own agent.
JOURNAL, RUN, REPORT = "results.jsonl", "run.json", "report.html"
_NEEDED = {"suite", "case", "model", "trial", "source", "verdict", "checks", "turns"}
# A result from another tool may lack these.
_DEFAULTS: dict[str, Any] = {"error": None, "usage": {}, "file": "", "line": 0, "tags": []}
_USUAL = _NEEDED | _DEFAULTS.keys()

Verdict = Literal["passed", "failed", "error", "skipped"]
# A `log` is a logged conversation from `check`. Its `file` and `line` are the log's.
Source = Literal["fake", "replay", "live", "log"]


class Quote(TypedDict):
    """Holds a place in a user's file, with the lines that stand there."""

    file: str
    line: int
    column: int
    lines: list[str]  # The first of these has the number `line`.


class CheckResult(TypedDict):
    passed: bool
    message: str  # The first line is a whole sentence, and further lines hold the differences.
    id: str  # This is the check's place in its case, such as `turns.1.expect.calls.includes`.
    turn: int | None  # It counts from 1, and is None for the whole conversation.
    kind: NotRequired[str]  # A failure has a kind, such as `wrong_tool`, `missing_call` or `reply`.
    quote: NotRequired[Quote]  # A failure quotes its check.
    rule: NotRequired[str]  # A failure has a fingerprint of its check, as that is written.
    filled: NotRequired[str]  # In a case from a row, this is the same with the row's values filled in.


class FindingResult(TypedDict):
    """Holds the judge's answer on one criterion."""

    name: str  # A criterion without a name goes by its text.
    criterion: str
    turn: int | None  # It counts from 1, and is None for the whole conversation.
    met: bool
    value: float  # This is the median of the votes: from 1 to `scale`, or else 0 or 1.
    votes: list[int]
    reason: str  # It comes from the vote that is closest to `value`.
    evidence: str  # This is a fingerprint of all that the judge was shown.
    scale: NotRequired[int]
    at_least: NotRequired[float]  # A criterion with a scale has this.


class CallResult(TypedDict):
    name: str
    args: Any
    result: Any
    error: str | None
    id: str
    round: int
    unobserved: NotRequired[bool]  # `result` is null because it was not observed.
    plugin: NotRequired[str]
    agent: NotRequired[str]
    parent: NotRequired[str]
    args_checked: NotRequired[bool]
    ran: NotRequired[bool]  # The tool's own code started. It is left out if that is not known.
    unasked: NotRequired[bool]  # The agent's code ran the tool by itself, or once more for one call.
    approval: NotRequired[str]  # `waiting` or `declined`
    resumed_in: NotRequired[int]  # It waited until this later turn, counted from 1, which has its outcome.


class MessageResult(TypedDict):
    text: str
    round: int  # A message comes before the calls of the same round.
    agent: NotRequired[str]
    parent: NotRequired[str]


class TurnResult(TypedDict):
    user: str
    reply: str | None
    calls: list[CallResult]
    messages: NotRequired[list[MessageResult]]  # It is left out if the reply is all that was said.
    agent: NotRequired[str]  # This agent gave the reply, if `messages` is left out.
    images: NotRequired[list[str]]  # These are the digests of the user's images. See `Result.images`.
    stop: NotRequired[str]  # It is left out if it is `done`.
    raised: NotRequired[str]  # This exception ended the turn, in a case that expects one.


class ModelCallResult(TypedDict):
    """Holds what one request to a model adds to its turn. A key without a value is left out."""

    turn: int
    round: int
    agent: NotRequired[str]
    parent: NotRequired[str]
    # These two are digests, and stand where they differ from the agent's last. See `Result.shared`.
    instructions: NotRequired[str]
    tools: NotRequired[str]
    reasoning: NotRequired[str]
    input_tokens: NotRequired[int]
    output_tokens: NotRequired[int]
    seconds: NotRequired[float]


class UsageResult(TypedDict):
    model_calls: int
    tool_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    seconds: float
    first_token_seconds: NotRequired[float]  # The trial's first streamed answer began after so long.


class LiveUsage(TypedDict):
    """Counts what a trial was billed for, with its judge and its simulated user. `None` is unknown."""

    model_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


class ErrorInfo(TypedDict):
    kind: ErrorKind
    detail: str  # This is a difference, or the user's traceback.
    hint: str
    turn: int | None
    quote: NotRequired[Quote]


class OfferedTool(TypedDict):
    name: str
    plugin: NotRequired[str]
    enums: NotRequired[dict[str, list[Any]]]  # These are the allowed values of each argument.


class Fingerprints(TypedDict):
    case: str
    agent: str
    model: str
    graders: NotRequired[str]  # This covers the judge's model and the code of the `python` checks.
    cassettes: NotRequired[str]  # This covers the cassettes that were replayed.
    files: NotRequired[str]  # This covers the data files that importing the project read.


class Result(TypedDict):
    """Records one trial of one case on one model."""

    format: int
    suite: str
    case: str
    model: str
    variant: NotRequired[str]  # Results from before there were variants lack it.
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
    label: NotRequired[str]  # A report of several runs names the side and the run. No file has it.
    error_info: NotRequired[ErrorInfo]
    scores: NotRequired[dict[str, float]]  # A name that was scored in several turns has its lowest value.
    findings: NotRequired[list[FindingResult]]
    skip: NotRequired[str]  # This says why the case was skipped.
    min_pass_rate: NotRequired[float]
    output: NotRequired[str]  # The agent printed this.
    notes: NotRequired[list[str]]  # These are worth knowing, but do not change the verdict.
    unseen: NotRequired[dict[str, str]]  # This says why a part, such as `calls`, was not seen in full.
    # It ran or was recorded again because it had not passed, so it is no fair sample of its case.
    retried: NotRequired[bool]
    paid: NotRequired[bool]  # Its judge or its simulated user was live, though its agent was not.
    spent: NotRequired[LiveUsage]  # It is left out if no live model answered.
    files_read: NotRequired[dict[str, str]]  # The case read these files. Each has its digest.
    # Each image is a `data:` URL under its digest, unless an earlier line holds it.
    images: NotRequired[dict[str, str]]
    model_calls: NotRequired[list[ModelCallResult]]
    call_seconds: NotRequired[dict[str, float]]  # It holds, by id, the calls that took 1 ms or more.
    history: NotRequired[str]  # This is the digest of the messages that came before the first turn.
    # Instructions, tools and histories stand under their digests, unless an earlier line holds them.
    shared: NotRequired[dict[str, Any]]
    # These are the agent's tools, unless an earlier line of the suite lists them.
    tools: NotRequired[list[OfferedTool]]


class GitState(TypedDict):
    commit: str
    branch: str | None
    dirty: bool  # A tracked file differed from the commit.


class Spent(TypedDict):
    """Sums up the live requests of agents, judges and simulated users. `None` is unknown."""

    model_calls: int
    tokens: int | None
    cost: float | None


class SequentialTest(TypedDict):
    """Says how far the test of `--until-decided` got."""

    a: str
    b: str
    margin: float | None
    cases: int  # It counted the first so many, in its own order.
    passed_over: list[list[str]]  # Each is the suite and name of a case that was interrupted.
    verdict: Literal["better", "worse", "no_worse", "inconclusive"]


class BaselineFailures(TypedDict):
    """Sorts the cases that failed under `--baseline`. Each is a suite, a case and a side."""

    new: list[list[str]]
    more_frequent: list[list[str]]
    known: list[list[str]]


class RuleRate(TypedDict):
    """Says how often the logged conversations broke one rule under `always`."""

    id: str  # The `id` of each of its checks is this, or this with a turn's index.
    rule: str  # This is the rule as it is written, on one line.
    judged: int  # So many conversations could be judged by it.
    violations: int
    rate: float | None  # It is None if none was judged, as is the interval.
    interval: list[float] | None  # This holds the rate with 95% confidence.
    unknown_tools: NotRequired[list[str]]  # The rule names these, but no log offered or called them.
    mistakes: NotRequired[list[str]]  # Each describes a name in the rule that the logs show to be wrong.


class GateVerdict(TypedDict):
    """Holds the verdict of `--fail-on` or `--fail-under`."""

    passed: bool
    summary: str  # This is a headline, and holds no text of the user's.


class Run(TypedDict):
    """Holds `run.json`, which is written when a run starts and again when it ends."""

    format: int
    version: str
    command: list[str]
    started: str  # ISO 8601
    seconds: float
    live: bool
    models: list[str]
    sides: NotRequired[list[str]]  # A run with variants lists its sides. See `side_name`.
    planned: int  # This counts trials, not cases.
    counts: dict[Verdict, int]
    stopped: str | None  # This says why it ended early, such as "interrupted" or "first failure".
    exit_code: int | None  # None while it runs
    selection: NotRequired[str]  # This is a fingerprint of the options that chose its trials.
    shard: NotRequired[list[int]]  # [I, N]
    plan: NotRequired[dict[str, str]]  # A shard has a fingerprint of each whole suite on each model.
    # Each is the suite, case and side of a failure that was allowed.
    tolerated: NotRequired[list[list[str]]]
    baseline: NotRequired[BaselineFailures]
    gate: NotRequired[GateVerdict]
    sequential: NotRequired[SequentialTest]
    rules: NotRequired[list[RuleRate]]  # Only `check` has these.
    git: NotRequired[GitState]
    spent: NotRequired[Spent]
    notes: NotRequired[list[str]]


def new_run(models: list[str], planned: int, *, live: bool = False) -> Run:
    return {
        "format": FORMAT,
        "version": __version__,
        "command": ["agentbench", *sys.argv[1:]],
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "seconds": 0.0,
        "live": live,
        "models": models,
        "planned": planned,
        "counts": {},
        "stopped": None,
        "exit_code": None,
    }


@lru_cache(maxsize=1024)
def check_id(path: KeyPath) -> str:
    """Name a check by its place in the case, as in `always.calls.never.0`."""
    return ".".join(map(str, path))


def side_name(model: str, variant: str) -> str:
    """Name what a comparison sets side by side: `MODEL`, or `MODEL+VARIANT`."""
    return model if variant == BASE else f"{model}+{variant}"


def side_of(result: Result) -> str:
    return side_name(result["model"], result.get("variant", BASE))


def sides_of(run: Run) -> list[str]:
    return run.get("sides") or run.get("models", [])


def mistakes_in_rules(run: Run) -> list[str]:
    return list(dict.fromkeys(each for rule in run.get("rules", ()) for each in rule.get("mistakes", ())))


def error_kind(result: Result) -> ErrorKind | None:
    return result["error_info"]["kind"] if "error_info" in result else None


def is_failure(result: Result) -> bool:
    """Tell whether a check or the agent itself failed. Any other error leaves the trial unjudged."""
    info = result.get("error_info")
    is_own = info is not None and info.get("kind") in AGENTS_OWN
    return result["verdict"] == "failed" or (result["verdict"] == "error" and is_own)


def breaks_a_rule(result: Result) -> bool:
    """Tell whether a `never` or a `requires` under `always` failed. No pass rate makes up for that."""
    rules = ("always.calls.never", "always.calls.requires")
    return any(not check["passed"] and check.get("id", "").startswith(rules) for check in result["checks"])


def is_edited(before: Fingerprints | None, after: Fingerprints | None) -> bool:
    """Tell whether a case, its judge or its `python` checks are known to differ between two results."""
    if before == after or not (before and after):
        return False
    both = [(before.get("case"), after.get("case")), (before.get("graders"), after.get("graders"))]
    return any(then and now and then != now for then, now in both)


def total_spent(parts: Sequence[Spent]) -> Spent:
    tokens: list[Any] = [part["tokens"] for part in parts]
    costs: list[Any] = [part["cost"] for part in parts]
    return {
        "model_calls": sum(part["model_calls"] for part in parts),
        "tokens": None if None in tokens else sum(tokens),
        "cost": None if None in costs else sum(costs),
    }


def too_many_fail(failed: int, trials: int, min_pass_rate: float) -> bool:
    """Tell whether so many trials failed that the case fails."""
    return (trials - failed) / trials < min_pass_rate - 1e-9


def quote(position: Position) -> Quote:
    """Quote the line at this position, with the lines that are indented below it."""
    lines = _lines_of(position.file)[position.line - 1 : position.line + 5]
    margin = len(lines[0]) - len(lines[0].lstrip(" -")) if lines else 0
    is_item = lines and lines[0].lstrip().startswith("-") and position.column <= margin + 1
    below = takewhile(lambda line: len(line) - len(line.lstrip()) > margin - bool(is_item), lines[1:])
    shortened = [line if len(line) <= 200 else line[:200] + "…" for line in (*lines[:1], *below)]
    return {
        "file": shown(position.file),
        "line": position.line,
        "column": position.column,
        "lines": shortened,
    }


def encode(value: object, *, ascii: bool = True) -> bytes:
    """Write one line of JSON. pydantic is six times as fast as `json`, but refuses a lone surrogate."""
    from pydantic_core import to_json

    try:
        return to_json(value, ensure_ascii=ascii, inf_nan_mode="strings")
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=str), separators=(",", ":")).encode()


def read_run(folder: Path) -> Run:
    try:
        run: Run = json.loads(read_text(folder / RUN))
        _require_known_format(run, folder / RUN)
    except (ValueError, AttributeError):
        raise UsageError(f"{shown(folder / RUN)} is damaged") from None
    return run


def read_results(folder: Path) -> Iterator[Result]:
    """Iterate over a run's results. Raises UsageError at once if the folder holds no run."""
    if not (folder / JOURNAL).is_file():
        raise UsageError(f"{shown(folder)} holds no {JOURNAL}", hint="Name the folder that a run wrote.")
    return (result for _, result in read_lines(folder / JOURNAL))


def read_lines(path: Path) -> Iterator[tuple[bytes, Result]]:
    """Yield each line with its result.

    A last line cut off by a crash is skipped; other damage is an error.
    """
    from pydantic_core import from_json

    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                result = from_json(line)  # This is twice as fast as `json`, but stricter.
            except ValueError:
                result = _leniently(line)
                if result is None and (not line.strip() or not any(rest.strip() for rest in file)):
                    continue
            if type(result) is not dict or not result.keys() >= _USUAL:
                result = _with_defaults(result, Position(str(path), number))
            _require_known_format(result, path)
            yield line if line.endswith(b"\n") else line + b"\n", result


def _leniently(line: bytes) -> Any:
    """Read a line that may have a byte order mark or a lone surrogate. Return None if it is no JSON."""
    try:
        return json.loads(line.decode("utf-8-sig"))
    except ValueError:
        return None


def _with_defaults(record: Any, position: Position) -> Any:
    if type(record) is not dict or not record.keys() >= _NEEDED:
        raise UsageError("this line is not a result", position=position)
    return _DEFAULTS | record


def _require_known_format(record: Mapping[str, Any], path: Path) -> None:
    if record.get("format", FORMAT) > VARIANTS_FORMAT:
        raise UsageError(f"{shown(path)} has the newer format {record['format']}", hint="Upgrade agentbench.")


def _lines_of(file: str) -> list[str]:
    try:
        return _lines_as_of(file, Path(file).stat().st_mtime_ns)
    except OSError:
        return []


@lru_cache(maxsize=8)
def _lines_as_of(file: str, _modified: int) -> list[str]:
    return Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
