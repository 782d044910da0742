"""Takes an outside agent through its turns, and sees to it that none passes unseen."""

import inspect
import traceback
from collections.abc import Sequence
from typing import Any

from agentbench.agents.case_context import CaseContext
from agentbench.agents.outside.adapter import Answer, Talk
from agentbench.agents.outside.coercion import as_received
from agentbench.agents.outside.function import checked_reply
from agentbench.agents.outside.witness import Run, Witness, witness
from agentbench.errors import CaseError
from agentbench.transcript import UNOBSERVED, Call, Stop, Tool

_FORMATS = "Only Chat Completions, Responses and Anthropic Messages over HTTP are seen. "


class OutsideDriver:
    def __init__(self, context: CaseContext, talk: Talk, names: Sequence[str | None] = ()) -> None:
        spec = context.case.agent
        self.root: Any = context.fixture
        self._context, self._talk, self._builder = context, talk, context.channel.builder
        self._witness = Witness(self._builder, next(iter(names), None) or spec.name)
        witness.set(self._witness)
        self._builder.identify = self._witness.identify
        self._builder.note_tools(map(_known_tool, spec.known_tools))
        context.agents += [self._witness.name, *filter(None, names)]
        context.exits.push(self._check_model_was_asked)

    def respond(self, text: str) -> tuple[str, Stop]:
        try:
            found = self._talk(text)
            found = self._context.lane.run(found) if inspect.isawaitable(found) else found
        except Exception as error:
            self._note_abort(error)
            raise
        finally:
            self._complete_calls()
        if self._witness.announced > self._witness.seen:
            hint = _FORMATS + "A test model, a cache or a model in this process is not."
            raise CaseError("unobserved", "the agent asked a model in a way that cannot be seen", hint=hint)
        answer = found if isinstance(found, Answer) else Answer(checked_reply(found))
        self._note_speakers(answer)
        return answer.text, answer.stop

    def _note_speakers(self, answer: Answer) -> None:
        heard = [message for message in self._builder.turn.messages if message.parent is None]
        said = []
        for agent, text in answer.said or [(None, answer.text)]:
            fitting = [m for m in heard if m.text == text and agent in (None, m.agent)]
            if message := fitting[0 if answer.said else -1] if fitting else None:
                heard = heard[heard.index(message) + 1 :]
            speaker = message.agent if message else agent or self._witness.speaker
            said.append((speaker or self._witness.name, text))
        self._builder.note_answers(said)

    def _note_abort(self, error: Exception) -> None:
        """A tool's exception may end the run. One that no adapter saw is known by its function's name."""
        turn = self._builder.turn
        functions = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}
        if raiser := next((c for c in turn.calls if _is_open(c) and c.name in functions), None):
            Run(raiser).failed(error)
        for call in filter(_is_open, turn.calls):
            if not self._builder.knows(call):
                call.error = f"There is no function `{call.name}`."
        self._complete_calls()
        turn.aborted = any(call.error is not None for call in turn.calls)

    def _complete_calls(self) -> None:
        schemas = {(tool.plugin, tool.name): tool.parameters for tool in self._builder.transcript.tools}
        for call in self._builder.calls:
            schema = schemas.get((call.plugin, call.name), {})
            if not _is_open(call):
                if call.received is UNOBSERVED and isinstance(call.args, dict):
                    call.received = as_received(call.args, schema)
            elif "properties" in schema and not isinstance(call.args, dict):
                call.error = f"The arguments of `{call.name}` are not a valid JSON object."

    def _check_model_was_asked(self, failure: object, *_: object) -> None:
        """Under the fake, its steps would be left over."""
        context, expect = self._context, self._context.case.spec.expect
        none_is_expected = expect and (expect.usage or {}).get("model_calls") == 0
        is_unasked = self._builder.transcript.turns and not self._witness.seen
        if is_unasked and not (failure or none_is_expected) and context.models(None) != "fake":
            hint = _FORMATS + "If it rightly asks no model here, expect `usage: {model_calls: 0}`."
            context.channel.fail(CaseError("unobserved", "no model request of the agent was seen", hint=hint))


def _is_open(call: Call) -> bool:
    return call.result is UNOBSERVED and call.error is None


def _known_tool(name: str) -> Tool:
    plugin, _, function = name.rpartition(".")
    return Tool(function, plugin or None)
