"""Groups the cases that went wrong by their cause, and writes the command that is the next step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agentbench.reporting.failures import is_only_stale
from agentbench.reporting.next_steps import WILL_DIFFER_AGAIN, brief, command
from agentbench.results import CheckResult, Result, error_kind, side_of

MOST_ERRORS = 50  # Once so many different errors are known, further ones are grouped by their kind alone.


@dataclass(slots=True, eq=False)
class Cause:
    """Describes why some cases went wrong: by a kind of failed check, or by an error."""

    kind: str
    is_error: bool
    is_shared: bool  # Its cases have the very same error, so the report shows that once.
    stale: list[Result] = field(default_factory=list)  # These trials need a new recording.


def _kind_of(check: CheckResult) -> str:
    """Return a failure's kind. A call that `requires` asks for may be out of order, or never made."""
    kind = check.get("kind", "")
    return "missing_earlier_call" if kind == "wrong_order" and ".requires." in check.get("id", "") else kind


class Causes:
    def __init__(self, flags: Sequence[str]) -> None:
        self._flags = flags
        self._known: dict[tuple[object, ...], Cause] = {}

    def of(self, result: Result) -> Cause:
        """Return the cause of a trial that failed, or that ended in an error."""
        if result["error"] is None or (error_kind(result) == "cassette" and not is_only_stale(result)):
            kind = next((_kind_of(check) for check in result["checks"] if not check["passed"]), "")
            return self._known.setdefault((kind,), Cause(kind, is_error=False, is_shared=False))
        info: Any = result.get("error_info", {})
        kind = info.get("kind", "")
        side = side_of(result) if kind == "cassette" else None  # One command records one side.
        key = kind, side, result["error"], info.get("detail"), info.get("hint"), str(info.get("quote"))
        is_shared = key in self._known or len(self._known) < MOST_ERRORS
        cause = self._known.setdefault(key if is_shared else key[:2], Cause(kind, True, is_shared))
        if kind == "cassette" and not info.get("hint"):
            cause.stale.append(brief(result))
        return cause

    def describe(self, cause: Cause) -> dict[str, Any]:
        record = command("record", cause.stale, self._flags) if cause.stale else None
        return {"kind": cause.kind, "error": cause.is_error, "shared": cause.is_shared, "record": record}

    def next_step(self, result: Result) -> dict[str, str]:
        """Return the keys that tell the reader how to repeat a trial. A log or a skip cannot be repeated."""
        if result["source"] == "log" or result["verdict"] == "skipped":
            return {}
        if error_kind(result) != "cassette":
            return {"rerun": command("run", [result], self._flags)}
        warning = {"warning": WILL_DIFFER_AGAIN} if result["error_info"]["hint"] else {}
        return {"record": command("record", [result], self._flags), **warning}
