"""Defines the check keys for what the agents said: `reply`, `replies` and `speakers`."""

from typing import Any

from agentbench.checks.keys.base import MappingKey, MatcherKey, match_value
from agentbench.checks.scope import Failure, LazyFailure, Scope, unobserved
from agentbench.specs import Flaw
from agentbench.transcript import Message
from agentbench.values import ABSENT


class ReplyKey(MatcherKey):
    name = "reply"
    kind = "string"
    summary = "The reply matches."
    per_turn = True

    def test(self, scope: Scope, matcher: Any) -> LazyFailure:
        return match_value("reply", "The reply", matcher, scope.turns[-1].reply)


class RepliesKey(MappingKey):
    name = "replies"
    summary = "The last reply of {} matches."

    def entry_flaws(self, name: str, matcher: Any) -> list[Flaw]:
        return (
            [Flaw((name,), f"`{name}` is empty")] if matcher is None else super().entry_flaws(name, matcher)
        )

    def test(self, scope: Scope, name: str, matcher: Any) -> LazyFailure:
        text = {message.agent: message.text for message in _answers(scope)}.get(name, ABSENT)
        failure = match_value("reply", f"The last reply of {name}", matcher, text)
        if failure and text is ABSENT:
            return lambda: Failure("reply", f"{name} did not reply.")
        return failure


class SpeakersKey(MatcherKey):
    name = "speakers"
    kind = "array"
    summary = "The list of speakers matches."

    def test(self, scope: Scope, matcher: Any) -> LazyFailure:
        speakers = [message.agent for message in _answers(scope)]
        return match_value("speakers", "The list of speakers", matcher, speakers)


def _answers(scope: Scope) -> list[Message]:
    answers = [message for turn in scope.turns for message in turn.messages if message.final]
    if not answers or any(message.agent is None for message in answers):
        raise unobserved("who spoke", "No agent gave an answer under its name.")
    return answers
