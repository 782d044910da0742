"""Explains a failure with the user's own lines, the smallest difference and the next step."""

from collections.abc import Iterator, Sequence

from agentbench.errors import AgentbenchError, InvalidInputError
from agentbench.reporting.next_steps import WILL_DIFFER_AGAIN, brief, command
from agentbench.reporting.text import Paint, arguments, indented, one_line, quoted, safe, short, value
from agentbench.results import (
    CallResult,
    CheckResult,
    ErrorInfo,
    Result,
    TurnResult,
    error_kind,
    quote,
    side_of,
)
from agentbench.values import plural

_MAY_BE_A_BUG = "  If you did not mean to change this, it may be a bug: the case could not be checked."
_PLAIN = Paint()
_WIDTH = 88
_MOST_EVENTS, _MOST_OUTPUT_LINES, _MOST_PROBLEMS = 24, 20, 200
_MOST_DIFFERENCES = 200


class StaleCassettes:
    """Groups the trials of one side that lack a cassette, or that differ from theirs in the same way."""

    def __init__(self) -> None:
        self.groups: dict[object, list[Result]] = {}  # Each is a list for `explain_stale`.

    def add(self, result: Result) -> None:
        side, error, info = side_of(result), result["error"], result["error_info"]
        is_new = (side, error, info["detail"], info["hint"]) not in self.groups
        if is_new and len(self.groups) >= _MOST_DIFFERENCES:
            error = "further cassettes are missing or stale; the report has each difference"
            info = {**info, "detail": "", "hint": ""}
        group = self.groups.setdefault((side, error, info["detail"], info["hint"]), [])
        group.append(brief(result) if group else {**result, "error": error, "error_info": info})


def is_only_stale(result: Result) -> bool:
    """Tell whether a cassette is all that is wrong with a trial.

    What makes a check fail often makes the judge's cassette stale too, which must not hide the failure.
    """
    return error_kind(result) == "cassette" and all(check["passed"] for check in result["checks"])


def title(result: Result) -> str:
    trial = f" (trial {result['trial']})" if result["trial"] > 1 else ""
    return one_line(f"{result['suite']} › {result['case']}{trial}")


def origin(result: Result) -> str:
    side, source = side_of(result), result["source"]
    return f"[{side}]" if side == source else f"[{side}, {source}]"


def explain(result: Result, paint: Paint = _PLAIN, flags: Sequence[str] = (), next_step: str = "") -> str:
    """Explain a result that did not pass. `flags` go into the command that runs it again."""
    if is_only_stale(result) and not next_step:
        return explain_stale([result], paint, flags)
    turns = sorted({problem.get("turn") or 0 for problem in problems_of(result)})  # 0 is the whole case.
    shown = [number for number in range(1, len(result["turns"]) + 1) if number in turns or 0 in turns]
    if result["source"] == "log":
        next_step = one_line(f"Logged at {result['file']}:{result['line']}")
    blocks = [
        _heading(result, turns, paint),
        *_reasons(result, paint),
        _conversation(result["turns"], shown, paint),
        _output(result, paint),
        *map(indented, result.get("notes", ())),
        "  " + (next_step or f"Run it again: {command('run', [result], flags)}"),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def problems_of(result: Result) -> list[ErrorInfo | CheckResult]:
    """List a trial's error and its failed checks."""
    failed = [check for check in result["checks"] if not check["passed"]]
    return [*filter(None, [result.get("error_info")]), *failed]


def explain_stale(results: Sequence[Result], paint: Paint = _PLAIN, flags: Sequence[str] = ()) -> str:
    """Explain once the trials of one model that share a missing cassette or one difference."""
    first, info = results[0], results[0]["error_info"]
    names = [f"  {title(result)}" for result in results[:5]] if len(results) > 1 else []
    names += [f"  … and {len(results) - 5:,} more"] * (len(results) > 5)
    subject = plural(len(results), "case") if names else title(first)
    blocks = [
        f"{paint('ERROR', 'yellow')} {paint(subject, 'bold')}  {one_line(origin(first))}",
        "\n".join(names),
        _error_text(first),
        _MAY_BE_A_BUG * bool(info["detail"] and not info["hint"]),
        f"  {WILL_DIFFER_AGAIN}"
        if info["hint"]
        else f"  Record {'them' if names else 'it'}: {command('record', results, flags)}",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def explain_usage(error: AgentbenchError, paint: Paint = _PLAIN) -> str:
    """Explain the problems that kept a command from starting."""
    problems = error.problems if isinstance(error, InvalidInputError) else [error]
    blocks = []
    for problem in problems[:_MOST_PROBLEMS]:
        place = quote(problem.position) if problem.position else None
        where = f"{place['file']}:{place['line']}:{place['column']}: " if place else ""
        excerpt = quoted({**place, "lines": place["lines"][:1]}, paint).partition("\n")[2] if place else ""
        lines = [f"{one_line(where)}{paint('error:', 'red')} {safe(problem.message)}", excerpt]
        blocks.append(
            "\n".join(filter(None, [*lines, indented(problem.detail, "    "), indented(problem.hint)]))
        )
    if len(problems) > 1:
        hidden = f", of which the first {_MOST_PROBLEMS} are shown" if len(problems) > _MOST_PROBLEMS else ""
        blocks.append(f"{len(problems):,} problems{hidden}. Nothing was run.")
    return "\n\n".join(blocks) + "\n"


def _heading(result: Result, turns: list[int], paint: Paint) -> str:
    word, colour = ("FAILED", "red") if result["verdict"] == "failed" else ("ERROR", "yellow")
    has_several = len(result["turns"]) > 1 and 0 not in turns
    where = title(result) + (f" › turn {', '.join(map(str, turns))}" if has_several else "")
    tag = one_line(origin(result))
    gap = " " * max(2, _WIDTH - len(word) - len(where) - len(tag) - 1)
    return f"{paint(word, colour)} {paint(where, 'bold')}{gap}{paint(tag, 'dim')}"


def _reasons(result: Result, paint: Paint) -> Iterator[str]:
    """Yield the failed checks and then the error, each after the lines that it quotes."""
    for check in result["checks"]:
        if not check["passed"]:
            yield quoted(check["quote"], paint) if "quote" in check else ""
            yield indented(check["message"])
    if "quote" in result.get("error_info", ()):
        yield quoted(result["error_info"]["quote"], paint)
    yield _error_text(result)


def _error_text(result: Result) -> str:
    message, info = result["error"] or "", result.get("error_info")
    more = [indented(info["detail"], "    "), indented(info["hint"])] if info else []
    return "\n".join(filter(None, [indented(message[:1].upper() + message[1:]), *more]))


def _conversation(turns: Sequence[TurnResult], shown: Sequence[int], paint: Paint) -> str:
    events = [event for number in shown for event in _events(_as_it_happened(turns, number))]
    if (hidden := len(events) - _MOST_EVENTS) > 1:
        events[_MOST_EVENTS // 2 : -_MOST_EVENTS // 2] = [("…", f"{hidden} more, which the report shows")]
    width = max([7, *(len(who) + 1 for who, _ in events)])
    return "\n".join(f"  {paint(one_line(who).ljust(width), 'dim')} {one_line(what)}" for who, what in events)


def _as_it_happened(turns: Sequence[TurnResult], number: int) -> TurnResult:
    """Return the turn with this number. A call that waited has its outcome in the turn that resumed it."""
    turn = turns[number - 1].copy()
    resumed = [call for each in turns for call in each["calls"] if call.get("resumed_in") == number]
    turn["calls"] = resumed + [_waiting(call) if "resumed_in" in call else call for call in turn["calls"]]
    return turn


def _waiting(call: CallResult) -> CallResult:
    return {**call, "error": None, "approval": "waiting"}


def _events(turn: TurnResult) -> Iterator[tuple[str, str]]:
    yield "user", short(turn["user"])
    yield from _nested_events(None, turn, "")
    if "raised" in turn:
        yield "raised", short(turn["raised"])
    elif turn["reply"] is not None and "messages" not in turn:
        yield "reply", short(turn["reply"])


def _nested_events(parent: str | None, turn: TurnResult, margin: str) -> Iterator[tuple[str, str]]:
    messages = [message for message in turn.get("messages", ()) if message.get("parent") == parent]
    ids = {call.get("id") for call in turn["calls"]}
    calls = [c for c in turn["calls"] if (c.get("parent") if c.get("parent") in ids else None) == parent]
    several = len({message.get("agent") for message in turn.get("messages", ())}) > 1
    for round in sorted({said["round"] for said in messages} | {call["round"] for call in calls}):
        for message in (message for message in messages if message["round"] == round):
            who = message.get("agent", "model") if several else "model" if parent else "reply"
            yield who, margin + short(message["text"])
        for call in (call for call in calls if call["round"] == round):
            yield _call_label(call), margin + _call_text(call)
            yield from _nested_events(call["id"], turn, margin + "  ")


def _call_label(call: CallResult) -> str:
    if "resumed_in" in call and call.get("approval") != "waiting":
        return "resume"
    return "unasked" if "unasked" in call else "call"


def _call_text(call: CallResult) -> str:
    listed = arguments(call["args"])
    if call["error"] is not None:
        return f"{call['name']}({listed}) ✗ {short(call['error'])}"
    if "approval" in call:
        words = "waits for approval" if call["approval"] == "waiting" else "was declined"
        return f"{call['name']}({listed}) {words}"
    return f"{call['name']}({listed})" + ("" if call.get("unobserved") else f" → {value(call['result'])}")


def _output(result: Result, paint: Paint) -> str:
    """Show the end of what the agent printed, unless the error of a crashed process already ends with it."""
    lines = result.get("output", "").rstrip().split("\n")
    filled = [line.rstrip() for line in lines if line.strip()][-_MOST_OUTPUT_LINES:]
    if not filled or ("error_info" in result and result["error_info"]["detail"].endswith("\n".join(filled))):
        return ""
    text = "\n".join(map(short, lines[-_MOST_OUTPUT_LINES:]))
    return f"  {paint('It printed:', 'dim')}\n{indented(text, '    ')}"
