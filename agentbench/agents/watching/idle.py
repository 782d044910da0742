"""Tells whether a thread or task only waits for a job from an empty queue, by blocking or by polling."""

import ast
import inspect
import re
import textwrap
import time
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from queue import SimpleQueue
from types import CodeType, FrameType
from typing import Any, NamedTuple

from agentbench import refs
from agentbench.agents.watching.reach import Reach

_WAYS_TO_TAKE = ("get", "get_nowait", "pop", "popleft")
_ERRORS_OF_EMPTY = r"Empty|IndexError|TimeoutError"


class _Wait(NamedTuple):
    queue: object
    meanwhile: list[Any]  # what the code uses while no job comes, as after a time-out


def without_waiting(all_work: list[list[Any]]) -> list[list[Any]]:
    """Leave out what only a job would start, where its queue is empty and no other work may fill it."""
    waits = [_wait_of([each for each in work if type(each) is FrameType]) for work in all_work]
    if not any(waits):
        return all_work
    busy = [Reach(work, ()) for work, wait in zip(all_work, waits, strict=True) if not wait]
    return [
        wait.meanwhile if wait and not any(reach.may_fill(wait.queue) for reach in busy) else work
        for work, wait in zip(all_work, waits, strict=True)
    ]


def _wait_of(frames: Sequence[FrameType]) -> _Wait | None:
    """Return how these frames wait on an empty queue, if they do. The innermost frame comes first."""
    blocked = None
    for frame in frames:
        if refs.is_users(frame.f_code.co_filename):
            return _wait_in_source(frame) or blocked
        if frame.f_code.co_qualname == "Queue.get":
            if "item" in frame.f_locals or not frame.f_locals["self"].empty():
                return None
            blocked = _Wait(frame.f_locals["self"], [])
    return blocked


def _wait_in_source(frame: FrameType) -> _Wait | None:
    """Read the function's source, since neither polling nor a SimpleQueue shows in the stack."""
    line = frame.f_lineno or 0
    run = _DryRun(frame.f_globals | dict(frame.f_locals), line)
    run.block([statement for statement in _body(frame.f_code) if (statement.end_lineno or 0) >= line])
    if run.queue is None or line not in run.lines:
        return None
    if isinstance(run.queue, SimpleQueue):  # It hands a job straight to a thread, which has yet to wake.
        time.sleep(0.005)
    return _Wait(run.queue, run.used)


class _DryRun:
    """Follows the statements that can run while the queues are empty, without running them."""

    def __init__(self, variables: dict[str, Any], line: int) -> None:
        self._variables, self._line = variables, line
        self._taking_line = 0
        self.queue: object = None  # the one that the code takes its jobs from
        self.lines: set[int] = set()
        self.used: list[Any] = []  # the values that those lines name
        self._set_to_none: set[str] = set()  # the names of variables
        self._set_otherwise: set[str] = set()

    def block(self, statements: Sequence[ast.stmt]) -> bool:
        """Follow the statements, and return whether the code can get past them."""
        return all(map(self._statement, statements))

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign([ast.Name(name)], value):
                self.lines.add(node.lineno)
                return self._assigns(name, value)
            case ast.If(test, body, orelse):
                return self._passes(test) and any(list(map(self.block, self._ways(test, body, orelse))))
            case ast.While(head, body) | ast.For(iter=head, body=body):
                if goes_on := self._passes(head):
                    self.block(body)
                return goes_on
            case ast.With(items, body) | ast.AsyncWith(items, body):
                heads = [item.context_expr for item in items]
                swallows = any("suppress" in ast.unparse(head) for head in heads)
                return all(map(self._passes, heads)) and (self.block(body) or swallows)
            case ast.Try(body, handlers, orelse):
                ways = [body + orelse, *(handler.body for handler in _on_empty(handlers, body))]
                return any([self.block(way) for way in ways])  # noqa: C419 - each way has to be followed
        return self._passes(node) and not isinstance(node, ast.Continue | ast.Break | ast.Return)

    def _assigns(self, name: str, value: ast.expr) -> bool:
        """Follow an assignment, such as `job = jobs.pop() if jobs else None`."""
        if isinstance(value, ast.IfExp):
            ways = [value.body, value.orelse] if self._passes(value.test) else []
            return any([self._assigns(name, way) for way in ways])  # noqa: C419 - each has to be followed
        if passes := self._passes(value):
            (self._set_to_none if ast.unparse(value) == "None" else self._set_otherwise).add(name)
        return passes

    def _ways(self, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> list[list[ast.stmt]]:
        """Return the branches that an `if` can take, given the variables that are None for lack of a job."""
        text = ast.unparse(test)
        for name in self._set_to_none - self._set_otherwise:
            if self._taking_line < self._line <= test.lineno and self._variables.get(name) is not None:
                continue  # It has just taken a job.
            if text in (name, f"{name} is not None"):
                return [orelse]
            if text in (f"not {name}", f"{name} is None"):
                return [body]
        return [body, orelse]

    def _passes(self, node: ast.stmt | ast.expr) -> bool:
        """Note a plain statement or an expression. Return False if it takes from an empty queue."""
        self.lines.update(range(node.lineno, (node.end_lineno or 0) + 1))
        parts = list(ast.walk(node))
        is_certain = not any(isinstance(part, ast.IfExp | ast.BoolOp) for part in parts)
        owners = [p.value for p in parts if isinstance(p, ast.Attribute) and p.attr in _WAYS_TO_TAKE]
        if is_certain and (queues := list(filter(_is_empty_queue, map(self._value, owners)))):
            self.queue, self._taking_line = queues[0], node.lineno
            return False
        self.used += map(self._value, parts)
        return True

    def _value(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Attribute):
            return inspect.getattr_static(self._value(node.value), node.attr, None)
        return self._variables.get(node.id) if isinstance(node, ast.Name) else None


def _on_empty(handlers: list[ast.ExceptHandler], body: list[ast.stmt]) -> list[ast.ExceptHandler]:
    """Return the handlers that an empty queue may lead to. A plain `get()` blocks, and raises nothing."""
    exact = [each for each in handlers if each.type and re.search(_ERRORS_OF_EMPTY, ast.unparse(each.type))]
    return exact if exact or ".get()" in ast.unparse(body[0]) else handlers


def _is_empty_queue(value: Any) -> bool:
    return not value if type(value) in (list, deque) else hasattr(type(value), "qsize") and not value.qsize()


@lru_cache(maxsize=64)
def _body(code: CodeType) -> list[ast.stmt]:
    try:
        lines, first = inspect.getsourcelines(code)
        [function] = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body
    except (OSError, SyntaxError, ValueError):
        return []
    return function.body if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) else []
