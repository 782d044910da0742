"""Defines the check keys for what the agents said: `reply`, `said`, `replies` and `speakers`."""

from collections.abc import Iterable
from typing import Any

from agentbench.checks.keys.base import MappingKey, MatcherKey, Rule, match_value
from agentbench.checks.matchers import is_operators, matches
from agentbench.checks.matchers.base import role_of
from agentbench.checks.scope import Failure, LazyFailure, Scope, unobserved
from agentbench.specs import Flaw
from agentbench.transcript import Message, Turn
from agentbench.values import ABSENT


class ReplyKey(MatcherKey):
    name = "reply"
    kind = "string"
    summary = "The reply matches."
    per_turn = True

    def test(self, scope: Scope, matcher: Any) -> LazyFailure:
        scope.require_seen("reply")
        return match_value("reply", "The reply", matcher, scope.turns[-1].reply)

    def rules_for_always(self, value: Any) -> Iterable[Rule]:
        return [((self.name,), self.summary, self._test_all_text, (value,))]

    def _test_all_text(self, scope: Scope, matcher: Any) -> LazyFailure:
        """Match the reply, unless the turn raised. Then apply each `$not` to the agent's other texts."""
        turn, forbidden = scope.turns[0], _forbidden_by(matcher)
        texts = () if forbidden is ABSENT else _texts(turn)
        text = next((text for text in texts if matches(forbidden, text)), None)
        # A forbidden text that was seen is a failure, even if other text was not seen.
        if not (turn.raised or (text and scope.gap("reply"))) and (failure := self.test(scope, matcher)):
            return failure
        if text is None:
            if forbidden is not ABSENT:
                scope.require_seen("text")
            return None
        what = "The reply" if text == turn.reply else "Text that the agent wrote before its reply"
        return match_value("reply", what, {"$not": forbidden}, text)


def _forbidden_by(matcher: Any) -> Any:
    """Return a matcher for the texts that this one rules out through `$not`, or ABSENT if there are none."""
    found = []
    for key, operand in matcher.items() if is_operators(matcher) else ():
        if role_of(key) == "not":
            found.append(operand)
        elif role_of(key) == "all":
            found += [part for part in map(_forbidden_by, operand) if part is not ABSENT]
        elif role_of(key) == "any" and ABSENT not in (parts := list(map(_forbidden_by, operand))):
            found.append({"$all": parts})
    return {"$one_of": found} if len(found) > 1 else next(iter(found), ABSENT)


class SaidKey(MatcherKey):
    name = "said"
    kind = "string"
    summary = "What the agent said matches."

    def test(self, scope: Scope, matcher: Any) -> LazyFailure:
        scope.require_seen("text")
        said = "\n".join(text for turn in scope.turns for text in _texts(turn))
        return match_value("reply", "What the agent said", matcher, said)


def _texts(turn: Turn) -> list[str]:
    """List what the agent wrote, without what a model told one of its tools."""
    texts = [message.text for message in turn.messages if message.parent is None and message.text]
    return [*texts, turn.reply] if turn.reply and turn.reply not in texts else texts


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
