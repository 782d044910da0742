"""Notices the threads and tasks that may still run a tool when a conversation ends."""

import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

from agentbench import refs
from agentbench.agents.event_loop import CaseLoop
from agentbench.agents.watching.listed import ListedTool
from agentbench.channels import Channel, events

_SECONDS_TO_FINISH = 1.0
_HINT = "Have the agent wait for its threads and tasks before it answers."

Work = list[Any]  # the frames of one thread or task, the innermost first, and what it was given to run


def await_late_calls(channel: Channel, listed: Sequence[ListedTool], loop: CaseLoop | None) -> None:
    """Give such work a moment, so that its calls are seen. If it goes on, the calls are not all known."""
    pause = loop.pause if loop else time.sleep
    end = time.monotonic() + _SECONDS_TO_FINISH
    while all_work := _all_work(loop):
        # It looks twice, since a job that a thread is just taking from its queue is in neither place.
        name = _tool_in_reach(all_work, channel, listed) or _tool_in_reach(_all_work(loop), channel, listed)
        is_late = time.monotonic() > end
        if not name and (is_late or not _runs_a_tool(all_work, channel)):
            return
        if is_late:
            reason = f"it left a thread or task at work that may still run `{name}`"
            channel.report(events.NotSeen(["calls"], reason, _HINT))
            return
        pause(0.01)


def _tool_in_reach(all_work: list[Work], channel: Channel, listed: Sequence[ListedTool]) -> str | None:
    from agentbench.agents.watching.idle import without_waiting
    from agentbench.agents.watching.reach import Reach

    for work in without_waiting(all_work):
        offered = {tool.name for tool in channel.builder.transcript.tools}
        names = {layer.function: tool.name for tool in listed for layer in tool.layers}
        running = _running_in(work)  # These were seen.
        for function in Reach(work, [*offered, *names.values()]).functions:
            code = function.__code__
            is_offered = code.co_name in offered and refs.is_users(code.co_filename)
            if (is_offered or function in names) and code.co_name not in running:
                return names.get(function, code.co_name)
    return None


def _runs_a_tool(all_work: list[Work], channel: Channel) -> bool:
    """Tell whether a tool has started and not ended, so that it may yet raise."""
    return any(channel.builder.has_tool(name) for work in all_work for name in _running_in(work))


def _running_in(work: Work) -> set[str]:
    codes = [each.f_code for each in work if type(each) is FrameType]
    return {code.co_name for code in codes if refs.is_users(code.co_filename)}


def _all_work(loop: CaseLoop | None) -> list[Work]:
    return [*_work_of_threads(), *_work_on(loop and loop.started)]


def _work_of_threads() -> Iterator[Work]:
    own = threading.current_thread(), threading.main_thread()
    for thread in threading.enumerate():
        if thread in own or thread.name.startswith("agentbench"):
            continue
        if not (top := sys._current_frames().get(thread.ident or 0)):
            continue
        frames = [frame for frame, _ in traceback.walk_stack(top)]
        if loops := [f.f_locals.get("self") for f in frames if f.f_code.co_name == "run_forever"]:
            yield from _work_on(loops[0])
        else:
            yield [thread, type(thread).run, *frames]


def _work_on(loop: Any) -> Iterator[Work]:
    if not (loop and (asyncio := sys.modules.get("asyncio"))):
        return
    for task in asyncio.all_tasks(loop):
        frames, coroutine = [], task.get_coro()
        while frame := getattr(coroutine, "cr_frame", None):
            frames.append(frame)
            coroutine = coroutine.cr_await
        yield frames[::-1]
    for handle in [*getattr(loop, "_ready", ()), *getattr(loop, "_scheduled", ())]:
        yield [handle._callback, handle._args]
