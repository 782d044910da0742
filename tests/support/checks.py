"""Builds transcripts and expectations in few words, for the tests of checks and mutation."""

import yaml

from agentbench.checks import Expect, Expectations, evaluate
from agentbench.specs import FlawsError, validate
from agentbench.transcript import Call, Transcript, Turn


def load(text):
    return yaml.load(text, yaml.CSafeLoader) if isinstance(text, str) else text


def expect(text):
    return None if text is None else validate(Expect, load(text))


def flaws(text):
    try:
        validate(Expect, load(text))
    except FlawsError as error:
        return error.flaws
    return []


def call(name, args=None, **fields):
    return Call(
        name, {} if args is None else args, **({} if "error" in fields else {"result": "ok"}) | fields
    )


def turn(*replies, user="Hello", reply="Done.", **fields):
    """Each model reply is a call, or a list of parallel ones."""
    calls = []
    for number, each in enumerate(replies):
        for one in each if isinstance(each, list) else [each]:
            one.round = number
            calls.append(one)
    return Turn(user, reply, calls, **fields)


def talk(*turns, tools=(), **fields):
    """Counts rounds and ids through the turns."""
    start = 0
    for each in turns:
        for index, one in enumerate(each.calls):
            one.round += start
            one.id = one.id or f"{start}.{index}"
        start = max((one.round for one in each.calls), default=start - 1) + 2
    return Transcript(list(turns), list(tools), **fields)


def judge(transcript, *turns, whole=None, always=None, **options):
    expectations = Expectations([expect(each) for each in turns], expect(whole), expect(always), **options)
    evaluation = evaluate(expectations, transcript)
    quick = evaluate(expectations, transcript, explain=False).verdict
    assert quick == evaluation.verdict or (quick, evaluation.verdict) == ("failed", "error")
    return evaluation


def on_calls(calls, *replies, **options):
    return judge(talk(turn(*replies)), {"calls": load(calls)}, **options)


def failure(evaluation):
    [check] = [check for check in evaluation.checks if not check.passed]
    assert evaluation.verdict == "failed"
    return check
