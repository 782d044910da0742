"""Notices the runs of an unlisted function that has a tool's name, where no call accounts for them.

Only its name says that the function is the tool, so such a run is a side run and never a call.
"""

from types import FunctionType

from agentbench.agents.watching.arguments import RunArguments
from agentbench.agents.watching.open_calls import OpenCalls
from agentbench.channels import Channel, events
from agentbench.transcript import UNOBSERVED, Call, Tool


class ExtraRuns:
    """Reports the side runs of one conversation."""

    def __init__(self, channel: Channel, open_calls: OpenCalls) -> None:
        self._channel, self._taken_by = channel, open_calls.taken_by

    def see_repeat(self, call: Call, arguments: object, error: str | None = None) -> None:
        """Report one more run for a call. With an `error`, it was an attempt that is now made again."""
        parent, arguments = call if error else None, call.args if arguments is UNOBSERVED else arguments
        self._channel.report(events.SideRunSeen(call.name, call.plugin, arguments, parent, error))

    def see_unasked(self, name: str, function: FunctionType, arguments: RunArguments) -> Call | None:
        """Report a run for which no call waits, unless the function is clearly not the tool.

        Return the call that it serves late, if there is one.
        """
        transcript = self._channel.builder.transcript
        tool = next((tool for tool in transcript.tools if tool.name == name), None)
        calls = [call for call in transcript.calls if call.name == name]
        serving = {_definition(self._taken_by[call.id]) for call in calls if call.id in self._taken_by}
        if not (tool and (_definition(function) in serving if serving else _may_be(tool, arguments))):
            return None
        put_off = self._put_off(calls, function, arguments)
        parent = put_off or call_in_progress(self._channel)
        self._channel.report(events.SideRunSeen(name, tool.plugin, arguments.received, parent))
        return put_off

    def _put_off(self, calls: list[Call], function: FunctionType, arguments: RunArguments) -> Call | None:
        """Find the call that this run serves late, as when the agent has first asked its user."""
        for call in calls:
            if call.ran is None and call.id not in self._taken_by and arguments.agree_with(call):
                self._taken_by[call.id] = function
                return call
        return None


def call_in_progress(channel: Channel) -> Call | None:
    """Return the call that a run may be a part of. Its own function need not be watched."""
    unfinished = (call for call in channel.builder.turn.calls if not (call.has_ended or call.returned))
    return channel.attribution.call or next(unfinished, None)


def _definition(function: FunctionType | None) -> tuple[str, int] | None:
    """Say where a function is defined, which is the same for all the closures of one `def`."""
    return (function.__code__.co_filename, function.__code__.co_firstlineno) if function else None


def _may_be(tool: Tool, arguments: RunArguments) -> bool:
    """Tell whether a function shares a parameter with the tool."""
    names = tool.parameters.get("properties")
    return not names or not arguments.received.keys().isdisjoint(names)
