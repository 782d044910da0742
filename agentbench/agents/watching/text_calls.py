"""Notices that an agent calls tools through text or code in a way that `watch` does not cover."""

import re
from collections.abc import Sequence

from agentbench.agents.watching.namesakes import namesakes
from agentbench.channels import Channel, events
from agentbench.intercept.trampolines import WatchHook, watch


class TextCalls:
    """`follow` listens to the channel. `known` names the tools that the agent may not have offered."""

    def __init__(
        self, channel: Channel, listed: Sequence[str], known: Sequence[str], hook: WatchHook
    ) -> None:
        self._channel, self._listed, self._known, self._hook = channel, listed, known, hook
        self._suspects: set[str] = set()  # the unlisted tools that a reply of this turn may have asked for
        self._has_reply = False

    def follow(self, event: events.ConversationEvent) -> None:
        if isinstance(event, events.ReplyReceived):
            self._has_reply = True
            self._suspect(event)
        elif isinstance(event, events.TurnStarted):
            self._suspects, self._has_reply = set(), False
        elif isinstance(event, events.TurnEnded):  # The suspects stay, since a thread may yet run one.
            self._has_reply = False
        elif isinstance(event, events.PythonStarted) and self._relies_on_watch and self._is_between_calls:
            hint = "Have the agent run its tools in its own process, or check their effects with `state`."
            self._report("it started another Python process, in which its tools are not watched", hint)

    def see_run(self, name: str) -> None:
        """Note the run of an unlisted function that serves no call."""
        if name in self._suspects:
            self._report_run(name)

    def see_framework_run(self, name: str) -> None:
        """Note that a framework runs a tool for no call. Another agent of its team may have offered tools."""
        if not self._listed:
            self._report_run(name)

    def _report_run(self, name: str) -> None:
        if self._is_between_calls:
            hint = "List all its tools' functions under `watch`, so that each run of one is a call."
            self._report(f"`{name}` ran although no reply had it as a tool call", hint)

    def _suspect(self, event: events.ReplyReceived) -> None:
        for tool in self._channel.builder.transcript.tools:
            is_unoffered = tool.name in self._known and not tool.parameters
            if (is_unoffered or is_called_in(event.reply.text, tool.name)) and tool.name not in self._listed:
                self._suspects.add(tool.name)
                for function in namesakes.named(tool.name):
                    watch(function, self._hook)

    @property
    def _relies_on_watch(self) -> bool:
        offered = self._channel.builder.transcript.offered
        return self._has_reply and bool(self._listed) and not any(offered.values())

    @property
    def _is_between_calls(self) -> bool:
        """Whether no call is running. What runs during a call is a part of that call."""
        calls = self._channel.builder.turn.calls
        return not self._channel.attribution.call and all(call.has_ended for call in calls)

    def _report(self, reason: str, hint: str) -> None:
        self._channel.report(events.NotSeen(["calls"], reason, hint))


def is_called_in(text: str, name: str) -> bool:
    """Tell whether the name stands as in `"refund"`, `Action: refund` or `refund(1)`, and not in prose."""
    if name not in text:
        return False
    word = re.escape(name)
    return bool(re.search(rf"""(^|["'<>=]|:\s*){word}\b|\b{word}[(\[]""", text, re.MULTILINE))
