"""Says which of a suite's `always` rules are explored, and what counts as a fault."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from agentbench.checks import Expect
from agentbench.checks.expect import CHECK_KEYS
from agentbench.errors import CaseError, KeyPath
from agentbench.results import check_id
from agentbench.transcript import Call

# The other keys are about what a model says or costs, and no model takes part.
EXPLORED_KEYS = ("calls", "state", "same_state_as", "python")

_PROGRAMMING_ERROR = re.compile(
    r"((Key|Index|Type|Attribute|Name|UnboundLocal|ZeroDivision|Overflow|Recursion|Assertion|Programming"
    r"|Operational)Error|InvalidOperation|DivisionByZero|RuntimeError(?=: \w+ raised StopIteration))\b"
)
# Frameworks and hand-written loops raise on purpose when a model goes on for too long, or trips a guardrail.
_GIVING_UP = re.compile(
    r"(max|too many|limit).{0,40}(turn|round|step|iteration|retr|request|call)"
    r"|(turn|round|step|iteration|request|call|usage|recursion)s?[ _]?limit|tripwire",
    re.IGNORECASE,
)


class Fault(NamedTuple):
    """Identifies one thing that went wrong, so that it is reported once."""

    kind: Literal["rule", "tool_crash", "agent_crash"]
    what: str  # This is the rule's id, or the exception's type.
    where: str = ""  # This is the line of code that raised.


def rule_id(path: KeyPath) -> str:
    return check_id(("always", *path))


def rules_of(always: Expect | None) -> Iterator[KeyPath]:
    """Yield the path of each rule that is explored, and of each key that is not."""
    for name, key in CHECK_KEYS.items():
        if (value := getattr(always, name, None)) is not None:
            yield from (rule[0] for rule in key.rules(value)) if name in EXPLORED_KEYS else [(name,)]


def explored_part(always: Expect | None) -> Expect:
    given = {name: value for name in EXPLORED_KEYS if (value := getattr(always, name, None)) is not None}
    return Expect(**given)


def tool_crash(call: Call) -> Fault | None:
    """Return the fault if the call raised an error of programming in the project's own code."""
    found = _PROGRAMMING_ERROR.match(call.error or "")
    if not (found and call.trace) or call.error_by_stub:
        return None
    return Fault("tool_crash", found[1], _raised_at(call.trace))


def agent_crash(error: CaseError, calls: list[Call]) -> Fault | None:
    """Return the fault, unless the agent gave up on purpose or only passed a tool's crash on."""
    text = error.message.removeprefix("the agent crashed: ")
    raised_by_tool = [call for call in calls if call.trace and (call.error or "") in text]
    gave_up = _GIVING_UP.search(text) and not _PROGRAMMING_ERROR.match(text) and not raised_by_tool
    if gave_up or any(tool_crash(call) for call in raised_by_tool):
        return None
    name = re.sub(r"\d+", "N", text.partition(":")[0])[:80]
    # Arguments that fit no signature are one fault, of the line that passes them on, whatever the tool.
    where = _raised_at(error.detail, but=_rejected_with(text, calls)) if error.position else ""
    return Fault("agent_crash", name, where)


def _rejected_with(error: str, calls: list[Call]) -> str | None:
    """Name the tool whose arguments caused this error before it ran, if there is one."""
    return next((call.name for call in calls if call.ran is False and call.error == error), None)


def _raised_at(trace: str, but: str | None = None) -> str:
    """Return the project's last line in the traceback, outside the function `but`."""
    frames = [place for place, name in re.findall(r"(?m)^(\S.*:\d+) in (\S+)$", trace) if name != but]
    own = [frame for frame in frames if not re.search(r"-packages|[/\\][lL]ib[/\\]python", frame)]
    return str((own or frames or [""])[-1])
