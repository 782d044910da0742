"""A tool through which a framework takes the model's reply, such as smolagents' `final_answer`."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from agentbench.transcript import as_text
from agentbench.wire import Reply, ToolCall, arguments_of


class AnswerTool(NamedTuple):
    """Names the tool, and its parameter that holds the answer."""

    name: str
    parameter: str

    def as_call(self, reply: Reply, offered: Container[str]) -> Reply:
        """Write the fake model's `say` as the framework expects it."""
        if reply.calls or self.name not in offered:
            return reply
        call = ToolCall("answer", self.name, as_text({self.parameter: reply.text}))
        return replace(reply, text="", calls=[call])

    def as_said(self, reply: Reply) -> Reply:
        """Read a reply that calls only this tool as one that says the answer."""
        if [call.name for call in reply.calls] != [self.name]:
            return reply
        arguments = arguments_of(reply.calls[0].arguments)
        if not isinstance(arguments, dict) or self.parameter not in arguments:
            return reply
        return replace(reply, text=reply.text or as_text(arguments[self.parameter]), calls=[])
