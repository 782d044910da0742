"""Turns a finished trial into its result, which is a line of the journal."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from agentbench.checks import Check, Evaluation, checked_arguments
from agentbench.errors import CaseError
from agentbench.results import (
    BASE,
    FORMAT,
    VARIANTS_FORMAT,
    CallResult,
    CheckResult,
    ErrorInfo,
    Fingerprints,
    MessageResult,
    OfferedTool,
    Result,
    Source,
    TurnResult,
    UsageResult,
    check_id,
    quote,
)
from agentbench.runner.jobs import Job
from agentbench.runner.recording import case_cassettes
from agentbench.runner.trials.details import add_details, add_images
from agentbench.suite import Case, fingerprint
from agentbench.suite.each import filled_part
from agentbench.transcript import UNOBSERVED, Call, Message, Tool, Turn
from agentbench.values import sum_if_known

if TYPE_CHECKING:
    from agentbench.runner.trials.trial import Trial


def empty_result(job: Job, error: CaseError | None) -> Result:
    """Return the result of a trial of which nothing was seen."""
    entry, is_fake = job.entry, {"fake"}.issuperset(job.models)
    source: Source = "fake" if is_fake else "live" if job.mode in ("live", "record") else "replay"
    result: Result = {
        "format": FORMAT if entry.variant == BASE else VARIANTS_FORMAT,
        "suite": entry.suite.name,
        "case": entry.name,
        "model": job.model,
        "variant": entry.variant,
        "trial": job.trial,
        "source": source,
        "verdict": "error" if error else "skipped",
        "error": error.message if error else None,
        "checks": [],
        "turns": [],
        "usage": _usage([]),
        "file": entry.suite.shown_path,
        "line": entry.position.line,
        "tags": entry.tags,
        "fingerprints": fingerprints_of(job),
    }
    if error:
        result["error_info"] = error_of(error, None)
    is_paid = source != "live" and job.mode != "replay" and bool(entry.helpers)
    result.update(_present({"skip": entry.skip, "min_pass_rate": entry.min_pass_rate, "paid": is_paid}))
    return result


def result_of(trial: "Trial", evaluation: Evaluation | None, error: CaseError | None) -> Result:
    job, case, turns = trial.job, trial.case, list(trial.transcript.turns)
    checked = checked_arguments(trial.expectations, trial.transcript) if evaluation else set()
    result = empty_result(job, error)
    result["turns"], result["usage"] = [turn_of(turn, checked) for turn in turns], _usage(turns)
    if any(turn.resumed for turn in turns):
        result["format"] = VARIANTS_FORMAT
    add_details(result, turns, case.option("history", ()))
    _add_images(result, case)
    if evaluation:
        result["checks"] = [_check(check, case) for check in evaluation.checks]
        result["verdict"] = "error" if error else evaluation.verdict
        evaluation.grades.add_to(result)
    if error:
        result["error_info"]["turn"] = len(turns) if turns and turns[-1].reply is None else None
    elif evaluation and evaluation.error:
        error, check = evaluation.error, evaluation.error_check
        error.position = error.position or (case.locate(check.at) if check else None)
        result["error"], result["error_info"] = error.message, error_of(error, check.turn if check else None)
    if job.mode == "replay" and job.has_cassette and (player := trial.channel.player):
        result["fingerprints"]["cassettes"] = case_cassettes.fingerprint(job, player.digest)
    if (player := trial.channel.player) and player.is_retry:
        result["retried"] = True
    if trial.meter.spent:
        result["spent"] = trial.meter.spent
    gaps = trial.expectations.gaps(trial.transcript) if turns else {}
    # Few logs say how long a turn took or why it ended, so only a check that asks is told.
    if unseen := job.log.gaps if job.log else {part: gap.reason for part, gap in gaps.items()}:
        result["unseen"] = {str(part): reason for part, reason in unseen.items()}
    if trial.context.notes:
        result["notes"] = trial.context.notes
    return result


def _add_images(result: Result, case: Case) -> None:
    messages = [turn.user for turn in case.spec.turns] if case.spec.turns else [case.spec.user]
    for turn, parts in zip(result["turns"], messages, strict=False):
        if isinstance(parts, list) and (digests := add_images(result, parts)):
            turn["images"] = digests


def fingerprints_of(job: Job) -> Fingerprints:
    entry = job.entry
    marks = Fingerprints(
        case=entry.case_fingerprint, agent=entry.agent_fingerprint, model=model_fingerprint(job)
    )
    if entry.graders_fingerprint:
        marks["graders"] = entry.graders_fingerprint
    if entry.files_fingerprint:
        marks["files"] = entry.files_fingerprint
    return marks


def model_fingerprint(job: Job) -> str:
    return "+".join(map(job.entry.project.fingerprint, dict.fromkeys(job.models)))


def tools_of(tools: Iterable[Tool]) -> list[OfferedTool]:
    described = []
    for tool in tools:
        properties = tool.parameters.get("properties")
        arguments = properties.items() if isinstance(properties, dict) else ()
        enums = {name: values for name, schema in arguments if (values := _enum(schema, tool.parameters))}
        described.append(_present({"name": tool.name, "plugin": tool.plugin, "enums": enums}))
    return described


def _enum(schema: Any, root: dict[str, Any], depth: int = 0) -> list[Any]:
    if not isinstance(schema, dict) or depth > 3:
        return []
    defined = root.get("$defs", {}).get(str(schema.get("$ref")).removeprefix("#/$defs/"))
    inner = [defined, schema.get("items"), *schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return [*schema.get("enum", ()), *(value for part in inner for value in _enum(part, root, depth + 1))]


def _check(check: Check, case: Case) -> CheckResult:
    result: CheckResult = {
        "passed": check.passed,
        "message": check.message,
        "id": check_id(check.path),
        "turn": check.turn,
    }
    if not check.passed:
        result["kind"], result["quote"] = check.kind, quote(case.locate(check.at))
        result["rule"] = fingerprint(case.written_at(check.path, default=check.message.partition("\n")[0]))
        if case.row and "expect" in check.path:
            result["filled"] = fingerprint(filled_part(case, check.path))
    return result


def error_of(error: CaseError, turn: int | None) -> ErrorInfo:
    info: ErrorInfo = {"kind": error.kind, "detail": error.detail, "hint": error.hint, "turn": turn}
    if error.position:
        info["quote"] = quote(error.position)
    return info


def turn_of(turn: Turn, checked: set[str]) -> TurnResult:
    result: TurnResult = {
        "user": turn.user,
        "reply": turn.reply,
        "calls": [_call(c, checked) for c in turn.calls],
    }
    if len(turn.messages) > 1 or (turn.messages and turn.messages[0].text != turn.reply):
        result["messages"] = [_message(message) for message in turn.messages]
    elif turn.messages and turn.messages[0].agent:
        result["agent"] = turn.messages[0].agent
    if turn.stop != "done":
        result["stop"] = turn.stop
    if turn.raised:
        result["raised"] = turn.raised
    return result


def _call(call: Call, checked: set[str]) -> CallResult:
    unseen = call.result is UNOBSERVED
    result: CallResult = {
        "name": call.name,
        "args": call.args,
        "result": None if unseen else call.result,
        "error": call.error,
        "id": call.id,
        "round": call.round,
    }
    extras = {
        "unobserved": unseen and call.error is None,
        "plugin": call.plugin,
        "agent": call.agent,
        "parent": call.parent,
        "args_checked": call.id in checked,
        "unasked": call.unasked,
        "approval": call.approval,
        "resumed_in": call.resumed_in and call.resumed_in + 1,
    }
    if call.ran is not None:
        result["ran"] = call.ran
    result.update(_present(extras))
    return result


def _message(message: Message) -> MessageResult:
    result: MessageResult = {"text": message.text, "round": message.round}
    result.update(_present({"agent": message.agent, "parent": message.parent}))
    return result


def _usage(turns: list[Turn]) -> UsageResult:
    total = UsageResult(model_calls=0, tool_calls=0, input_tokens=0, output_tokens=0, cost=0, seconds=0)
    for turn in turns:
        usage = turn.usage
        total["model_calls"] += usage.model_calls
        total["tool_calls"] += len(turn.calls)
        total["input_tokens"] = sum_if_known(total["input_tokens"], usage.input_tokens)
        total["output_tokens"] = sum_if_known(total["output_tokens"], usage.output_tokens)
        total["cost"] = sum_if_known(total["cost"], usage.cost)
        total["seconds"] += usage.seconds
        if usage.first_token_seconds is not None:
            total.setdefault("first_token_seconds", usage.first_token_seconds)
    total["seconds"] = round(total["seconds"], 4)
    return total


def _present(fields: dict[str, Any]) -> Any:
    return {key: value for key, value in fields.items() if value}
