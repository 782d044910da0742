"""Judges a Python test's conversation, at each `expect` and when the test ends."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import pytest

from agentbench.checks import Check, Expect, Expectations, evaluate, unknown_tools
from agentbench.checks.coverage import gap_error
from agentbench.errors import CaseError, Position, UsageError
from agentbench.files import shown
from agentbench.pytest_plugin.failing import Failure, failure_of, misuse
from agentbench.pytest_plugin.fixture_conversation import FixtureConversation, MarkSettings
from agentbench.pytest_plugin.options import NOT_LIVE, NOTE
from agentbench.pytest_plugin.recording import say_cost
from agentbench.reporting.failures import explain
from agentbench.reporting.text import one_line, shell_word
from agentbench.results import Result, error_kind, quote
from agentbench.runner import Outcome
from agentbench.runner.live.limits import Limits
from agentbench.runner.recording.case_cassettes import side_folder, store
from agentbench.runner.recording.modes import RunMode
from agentbench.runner.trials.results import error_of, turn_of
from agentbench.runner.workspace import Workspace
from agentbench.specs import FlawsError, Spec, validate
from agentbench.suite import invalid
from agentbench.transcript import Turn, to_json
from agentbench.values import ABSENT

S = TypeVar("S", bound=Spec)


def validated(spec: type[S], data: object, position: Position) -> S:
    try:
        plain = to_json(data)
        if spec is Expect and _holds_a_regex(data):  # It would become plain text, which a `$not` passes.
            hint = 'Write `{"$regex": "…"}`, with any flags in the text, as in `(?i)`.'
            raise UsageError("a compiled pattern does not fit here", hint=hint)
        return validate(spec, plain)
    except FlawsError as error:
        raise invalid(error.flaws, lambda _: position) from None
    except ValueError as error:
        hint = "Use a `$` matcher, or assert on `agentbench.transcript`." * (spec is Expect)
        raise UsageError(f"only JSON values fit here: {error}", hint=hint) from None


def _holds_a_regex(value: object, key: object = None) -> bool:
    if isinstance(value, dict):
        return any(_holds_a_regex(item, name) for name, item in value.items())
    if isinstance(value, list | tuple):
        return any(map(_holds_a_regex, value))
    return isinstance(value, re.Pattern) and not (key == "$regex" and value.flags == re.UNICODE)


class FixtureChecks:
    """Judges one test's conversation, and turns what is wrong into pytest failures."""

    def __init__(self, item: pytest.Item, workspace: Workspace, limits: Limits, mode: RunMode) -> None:
        self._item, self._workspace, self._limits, self._mode = item, workspace, limits, mode
        self._name = "::".join(node.name for node in item.listchain() if _is_below_the_file(node))
        self._position = Position(str(item.path), (item.location[1] or 0) + 1)
        self._conversation: FixtureConversation | None = None
        self._expected: dict[int | None, Expect] = {}  # the latest checks on `calls` and `stop`, by turn
        self._has_ended = False
        self.block: ExitStack | None = None  # the one that is open
        self.is_stale = False
        marks = reversed(list(item.iter_markers("agentbench")))
        with self.failing_the_test(self._position):
            given = {key: value for mark in marks for key, value in mark.kwargs.items()}
            self._settings = validated(MarkSettings, given, self._position)

    @contextmanager
    def failing_the_test(self, position: Position) -> Iterator[None]:
        """Turn our errors into the test's failure."""
        try:
            yield
        except CaseError as error:
            error.position = error.position or position
            raise self._failure(error) from None
        except UsageError as error:
            error.position = error.position or position
            raise misuse(error, self._workspace.redactor) from None

    def conversation_on(self, model: str) -> FixtureConversation:
        if self._has_ended:
            raise UsageError("the test has ended, and its conversation with it")
        if self._conversation is None:
            file, settings = self._item.path, self._settings
            self._conversation = FixtureConversation(
                self._workspace, self._limits, file, self._name, model, self._mode, settings
            )
            if self._mode == "live" and model == "fake":
                self._item.user_properties.append((NOTE, NOT_LIVE))
            if cost := self._conversation.estimate():
                say_cost(self._item.config, self._workspace.redactor.text(self._name), cost)
        if model != (first := self._conversation.model):
            raise UsageError(f"a test has one model, and this one began with `{first}`", hint="Split it.")
        return self._conversation

    def so_far(self) -> FixtureConversation:
        """Return the conversation, or raise what keeps it from being judged."""
        if self._conversation is None:
            hint = "Run your code inside `with agentbench.fake(…):` or `with agentbench.cassette():`."
            raise UsageError("there is no conversation yet", hint=hint)
        self._conversation.channel.check()
        self._conversation.report_reply()
        return self._conversation

    def judge(self, expect: Expect, index: int | None, position: Position) -> None:
        conversation = self.so_far()
        transcript, expectations = conversation.transcript, _expectations({index: expect}, allow=True)
        expectations.allow_stops = True
        are_calls_seen = "calls" not in expectations.gaps(transcript)  # else the check says why
        for _, message, hint in unknown_tools(expect, transcript.tools) if are_calls_seen else ():
            known = "If it is offered at other times, name it in `@pytest.mark.agentbench(known_tools=…)`."
            known += " If it is called through text or code, list it in the mark's `watch` instead."
            raise CaseError("setup", message, hint=f"{hint} {known}".strip())
        turn = transcript.turns[-1 if index is None else index]
        if expect.reply is not None and not turn.usage.model_calls:
            hint = "Assert on what your code returns."
            raise CaseError("unobserved", "no model answered in this turn, so it has no reply", hint=hint)
        if expect.stop is not None:
            self._remember(len(transcript.turns) - 1 if index is None else index, stop=expect.stop)
        if expect.calls is not None:
            self._remember(index, calls=expect.calls)
            reads_user = any(rule.user is not ABSENT for rule in expect.calls.requires or ())
            if reads_user and conversation.ambiguous_turns:
                message = f"turn {min(conversation.ambiguous_turns)} has several messages of the user"
                raise CaseError("unobserved", message, hint="Give each a block of its own, or pass `user=`.")
        evaluation = evaluate(expectations, transcript)
        if evaluation.verdict != "passed":
            raise self._failure(evaluation.error, evaluation.checks, position)

    def _remember(self, index: int | None, **checks: Any) -> None:
        self._expected[index] = self._expected.get(index, Expect()).replace(**checks)

    def end(self, ending: BaseException | None) -> None:
        """Save the recording. If the test has not failed by itself, raise what it has overlooked."""
        if self._has_ended or not (conversation := self._conversation):
            return
        self._has_ended = True
        error = self._final_error(conversation, ending)
        result = self._result(error, (), conversation.position)
        if recordings := conversation.recordings(error):
            root = self._workspace.root
            store(Outcome(result, recordings), root, side_folder(root, "pytest"))
            self._item.user_properties += [(NOTE, one_line(note)) for note in result.get("notes", ())]
        is_unsaved = error_kind(result) == "storage"
        if is_unsaved or (error and ending is None):
            raise self._failure_from(result)
        if ending is None:
            self._judge_unexpected(conversation)

    def _final_error(
        self, conversation: FixtureConversation, ending: BaseException | None
    ) -> CaseError | None:
        """Return the conversation's error. A failed assertion is none, and keeps its recording."""
        try:
            if self.block:
                self.block.close()
            conversation.check_finished() if ending is None else conversation.channel.check()
        except CaseError as error:
            self.is_stale = error.kind == "cassette"
            return error
        except Failure:
            return conversation.channel.cause_of(CaseError("setup", "a block was left open"))
        if ending is None or isinstance(ending, AssertionError | pytest.fail.Exception):
            return None
        return CaseError("crash" if isinstance(ending, Exception) else "setup", "the test did not finish")

    def _judge_unexpected(self, conversation: FixtureConversation) -> None:
        """Fail for a tool's error or a stop that no check has expected, and for an ending that is unknown."""
        expectations = _expectations(self._expected, allow=self._settings.tool_errors == "allow")
        checks, turns = evaluate(expectations, conversation.transcript).checks, conversation.transcript.turns
        if failed := [check for check in checks if _is_overlooked(check, turns)]:
            raise self._failure(None, failed, conversation.position)
        if gap := conversation.transcript.gaps.get("stop"):
            raise self._failure(gap_error("stop", gap), position=conversation.position)

    def _failure(
        self, error: CaseError | None, checks: Sequence[Check] = (), position: Position | None = None
    ) -> Failure:
        return self._failure_from(self._result(error, checks, position or self._position))

    def _failure_from(self, result: Result) -> Failure:
        words = ["pytest", f"{shown(self._item.path)}::{self._name}"]
        # A hint says that the difference would come back after recording.
        is_stale = error_kind(result) == "cassette" and not result["error_info"]["hint"]
        words += ["--agentbench-record"] * is_stale + ["--agentbench-live"] * (self._mode == "live")
        step = f"{'Record it' if is_stale else 'Run it again'}: {one_line(' '.join(map(shell_word, words)))}"
        return failure_of(result, explain(result, next_step=self._workspace.redactor.text(step)))

    def _result(self, error: CaseError | None, checks: Sequence[Check], position: Position) -> Result:
        """Build as much of a result as the text of a failure needs."""
        conversation = self._conversation
        assert conversation
        suite, case, model, trial, _ = conversation.key
        result: dict[str, Any] = {
            "suite": suite,
            "case": case,
            "model": model,
            "trial": trial,
            "source": "fake" if model == "fake" else "replay" if conversation.use == "replay" else "live",
            "verdict": "error" if error else "failed",
            "error": error and error.message,
            "checks": [
                {"passed": False, "message": c.message, "turn": c.turn} for c in checks if not c.passed
            ],
            "turns": [turn_of(turn, set()) for turn in conversation.transcript.turns],
            "file": position.file,
            "line": position.line,
        }
        for check in result["checks"][:1]:
            check["quote"] = quote(position)
        for turn in result["turns"][-1:] if error else ():
            turn["reply"] = turn["reply"] or None
        if error:
            error.position = error.position or position
            result["error_info"] = error_of(error, None)
        redacted: Result = self._workspace.redactor.data(result)
        return redacted


def _expectations(expects: dict[int | None, Expect], *, allow: bool) -> Expectations:
    count = max((index + 1 for index in expects if index is not None), default=0)
    return Expectations([expects.get(i) for i in range(count)], expects.get(None), allow_tool_errors=allow)


def _is_below_the_file(node: object) -> bool:
    return not isinstance(node, pytest.Session | pytest.Directory | pytest.File)


def _is_overlooked(check: Check, turns: list[Turn]) -> bool:
    """Tell whether a check that is always on applies. The test's code gets a kernel's limit in its answer."""
    match check.path:
        case ("turns", int(index), "stop"):
            return turns[index].stop not in ("max_rounds", "max_iterations")
    return check.path[2:] == ("tool_errors",)
