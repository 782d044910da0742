"""How the builder ranks reports of a call's outcome, and to which call a request is booked."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from itertools import permutations

import pytest

from agentbench.channels import TranscriptBuilder, events
from agentbench.channels.attribution import Attribution
from agentbench.channels.events import CallFailed, CallReturned, Evidence, ModelRequest
from agentbench.transcript import UNOBSERVED, Call, Tool
from agentbench.wire import Reply, ToolCall, ToolResult


def builder_with_a_call():
    builder, tool = TranscriptBuilder(), Tool("f")
    builder.add(events.TurnStarted("Go."))
    builder.add(events.ToolsFound([tool]))
    builder.add(events.ReplyReceived(ModelRequest({"f": tool}), Reply("", [ToolCall("a", "f", "{}")])))
    return builder, builder.turn.calls[0]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_best_evidence_wins_in_any_order(order):
    builder, call = builder_with_a_call()
    reports = [
        events.ResultSent(call, ToolResult("a", "42")),
        CallFailed(call, Evidence.INFERENCE, "guessed", trace="app.py:1"),
        CallReturned(call, Evidence.ADAPTER, "42"),
    ]
    for index in order:
        builder.add(reports[index])
    assert (call.result, call.result_text, call.error, call.trace) == ("42", None, None, "")


def test_a_failure_stands_until_the_call_is_tried_again():
    builder, call = builder_with_a_call()
    builder.add(CallFailed(call, Evidence.ADAPTER, "down"))
    builder.add(CallReturned(call, Evidence.ADAPTER, "Please try again."))
    assert (call.result, call.error) == (UNOBSERVED, "down")
    builder.add(events.CallStarted(call))
    builder.add(CallReturned(call, Evidence.ADAPTER, "up"))
    assert (call.result, call.error) == ("up", None)


def test_a_request_that_never_came_does_not_count_against_the_next_turn():
    builder, _ = builder_with_a_call()
    builder.add(events.RequestAnnounced())
    assert builder.announced_requests > builder.requests
    builder.add(events.TurnStarted("Again."))
    assert builder.announced_requests == builder.requests


def in_a_thread(attribution):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(attribution.request, {}).result()


def started_in_a_task(attribution, call):
    context = Context()
    context.run(attribution.start, "Clerk")
    context.run(context.run(attribution.frame, call.agent, call).__enter__)
    return context


def test_a_thread_works_for_the_innermost_running_call():
    attribution, outer, inner = Attribution(), Call("f", {}, agent="Boss"), Call("g", {}, agent="Helper")
    task = started_in_a_task(attribution, outer)
    frame = task.run(attribution.frame, inner.agent, inner)
    task.run(frame.__enter__)
    assert in_a_thread(attribution) == ModelRequest({}, "Helper", inner)
    task.run(frame.__exit__)
    assert in_a_thread(attribution) == ModelRequest({}, "Boss", outer)


def test_among_parallel_calls_only_a_task_knows_its_own():
    attribution, calls = Attribution(), [Call("f", {}), Call("g", {})]
    tasks = [started_in_a_task(attribution, call) for call in calls]
    assert [task.run(attribution.request, {}).parent for task in tasks] == calls
    assert in_a_thread(attribution) == ModelRequest({}, "Clerk", None)


def test_what_an_earlier_case_left_in_a_context_is_ignored():
    earlier = Attribution()
    context = started_in_a_task(earlier, Call("f", {}))
    context.run(earlier.set_speaker, "Boss")
    assert context.run(Attribution().request, {}) == ModelRequest({}, None, None)


@pytest.mark.parametrize(
    ("text", "has_failed"),
    [
        ("Unknown tool: f", True),
        ('{"error": "No such function \'f\'"}', True),
        ("Error: Tool f not found.", True),
        ("Function not found: f", True),
        ("Error: f is not a valid tool, try one of [g].", True),
        ("Function format not found", False),
        ("f not found", False),
        ("The log says: unknown tool f", False),
    ],
)
def test_a_known_tool_fails_if_the_dispatcher_lacks_it(text, has_failed):
    builder, call = builder_with_a_call()
    builder.add(events.ResultSent(call, ToolResult("a", text)))
    assert call.error == (text if has_failed else None)
