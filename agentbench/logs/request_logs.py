"""Makes one conversation of the requests that a gateway logs for one turn, each with its response."""

from collections.abc import Iterable, Iterator

from agentbench.errors import UsageError
from agentbench.logs.records import Log
from agentbench.wire.arguments import normalized

_MOST_WAITING = 250


def without_continued(logs: Iterable[Log | UsageError]) -> Iterator[Log | UsageError]:
    """Leave out a request whose response is a call, if a later one repeats it all and goes on."""
    waiting: list[tuple[list[object], Log]] = []
    for log in logs:
        if not (isinstance(log, Log) and log.is_request):
            yield log
            continue
        steps, last = _steps(log), log.turns[-1].steps[-1]
        before = steps[:-1]
        if earlier := next((each for each in waiting if each[0] == before), None):
            waiting.remove(earlier)
        if last.calls and not log.gaps and last.stop in (None, "done"):
            waiting.append((steps, log))
        else:
            yield log
        if len(waiting) > _MOST_WAITING:
            yield waiting.pop(0)[1]
    yield from (log for _, log in waiting)


def _steps(log: Log) -> list[object]:
    return [
        (turn.user, step.text, [(call.id, call.name, normalized(call.arguments)) for call in step.calls])
        for turn in log.turns
        for step in turn.steps
    ]
