"""A service that offers its agent as a model of OpenAI's Chat Completions."""

from agentbench.agents.outside.services.protocol import (
    ReportedCall,
    ServiceAnswer,
    ServiceProtocol,
    unexpected,
)
from agentbench.transcript import Stop
from agentbench.turn_input import Part, chat_content
from agentbench.wire import ModelError, arguments_of, chat

_STOPS: dict[str | None, Stop] = {"length": "length", "content_filter": "filtered"}


class OpenAI(ServiceProtocol):
    """A reply's `tool_calls` are for the client to run, so they do not show the service's own tools."""

    def ask(self, given: str | list[Part]) -> ServiceAnswer:
        messages = [*self.history, {"role": "user", "content": chat_content(given)}]
        response = self.post({"model": self.spec.name, "messages": messages})
        try:
            reply = chat.read_reply(response)
        except ModelError:
            raise unexpected("the service's answer is not a whole chat completion", response) from None
        self.history = [*messages, {"role": "assistant", "content": reply.text}]
        calls = [ReportedCall(call.name, arguments_of(call.arguments)) for call in reply.calls]
        return ServiceAnswer(reply.text, [*calls], _STOPS.get(reply.finish, "done"))
