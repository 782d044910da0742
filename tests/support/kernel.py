"""A scripted model for the kernel's tests, and a way to run a turn with no event loop."""

import json
from copy import deepcopy

from agentbench.kernel import Agent, Kernel, Settings, current_agent, current_call
from agentbench.wire import Reply, ToolCall

IN_ORDER = Settings(concurrent_calls=False)


def call(name, arguments=None, id="c1"):
    return ToolCall(id, name, arguments if isinstance(arguments, str) else json.dumps(arguments or {}))


class Script:
    """Each step is a text, a call, a list of calls, a Reply, or an exception to raise."""

    def __init__(self, *steps):
        self.steps = list(steps)
        self.requests = []
        self.askers = []
        self._copies = []

    async def complete(self, request, on_text=None):
        assert self.requests == self._copies, "a request was changed after it was sent"
        assert_valid(request["messages"])
        self.requests.append(request)
        self._copies.append(deepcopy(request))
        self.askers.append((current_agent.get(), current_call.get()))
        match step := self.steps.pop(0):
            case BaseException():
                raise step
            case str():
                step = Reply(step)
            case ToolCall() | list():
                step = Reply("", step if isinstance(step, list) else [step])
        for piece in step.text.splitlines(keepends=True) if on_text else ():
            on_text(piece)
        return step

    def contents(self, request=-1):
        return [message["content"] for message in self.requests[request]["messages"]]


def assert_valid(messages):
    """What OpenAI asks of a history: each call has its result right after it, and no result is stray."""
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting
            waiting = [sent["id"] for sent in message.get("tool_calls", ())]
            assert all(waiting)
            assert len(set(waiting)) == len(waiting)
    assert not waiting


async def inline(work):
    return work()


def drive(coroutine):
    """Runs it with no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("it suspended")


def rig(plugin, *steps, settings=IN_ORDER, **options):
    """An agent that `drive` can run, its model, and the list that gathers its outcomes."""
    model, outcomes = Script(*steps), []
    kernel = Kernel(model, run_sync=inline)
    if plugin is not None:
        kernel.add_plugin(plugin)
    kernel.observers.append(outcomes.append)
    return Agent(kernel, settings=settings, **options), model, outcomes
