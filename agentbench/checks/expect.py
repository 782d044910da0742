"""The `expect` of a turn or a case, and a suite's `always`."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args

from agentbench.checks.calls_spec import CallsKey, ChecksSpec, key
from agentbench.checks.field_parsers import ParsedBy, one_or_more, refuse
from agentbench.checks.matchers import trivial
from agentbench.checks.matchers.fitting import is_operators, matches
from agentbench.checks.matchers.validation import MATCHER_SCHEMA, amount_flaws, matcher_flaws, subject_flaws
from agentbench.errors import KeyPath, did_you_mean
from agentbench.specs import Flaw
from agentbench.transcript import Stop
from agentbench.values import as_list

STOPS = get_args(Stop)
USAGE_KEYS = ("model_calls", "tool_calls", "input_tokens", "output_tokens", "cost", "seconds")
_NAMING = ("$eq", "$not", "$one_of", "$all", "$contains", "$unordered")


def names_in(matcher: Any, is_list: bool = False, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """The whole names that a matcher of a name, or of a list of names, spells out."""
    if isinstance(matcher, str):
        yield path, matcher
    elif isinstance(matcher, list):
        for index, item in enumerate(matcher):
            yield from names_in(item, is_list and path[-1:] in (("$one_of",), ("$all",)), (*path, index))
    elif is_operators(matcher):
        for operator, operand in matcher.items():
            if operator in _NAMING and (is_list or operator != "$contains"):
                yield from names_in(operand, is_list and operator != "$contains", (*path, operator))


def _subject(name: str, kind: str) -> ParsedBy:
    def parse(matcher: Any) -> Any:
        refuse(subject_flaws(matcher, name, kind))
        return matcher

    return ParsedBy(parse, MATCHER_SCHEMA)


def _stop(matcher: Any) -> Any:
    refuse(subject_flaws(matcher, "stop", "string"))
    unknown = [(path, name) for path, name in names_in(matcher) if name not in STOPS]
    refuse([Flaw(path, f"`stop` cannot be `{name}`", did_you_mean(name, STOPS)) for path, name in unknown])
    if all(matches(matcher, stop) for stop in STOPS):
        raise ValueError("everything fits this `stop`, so it cannot fail")
    return matcher


def _mapping(name: str, entry_flaws: Callable[[str, Any], list[Flaw]], **schema: Any) -> ParsedBy:
    def parse(entries: Any) -> Any:
        if entries in (None, {}):
            raise ValueError(f"`{name}` is empty, so it checks nothing")
        if not isinstance(entries, dict) or not all(isinstance(key, str) and key for key in entries):
            raise ValueError(f"`{name}` must be a mapping from names to matchers")
        refuse([flaw for key, matcher in entries.items() for flaw in entry_flaws(key, matcher)])
        return entries

    return ParsedBy(parse, {"type": "object", "minProperties": 1, **schema})


def _entry(name: str, matcher: Any) -> list[Flaw]:
    if name.startswith("$"):
        return [Flaw((name,), f"a name belongs here, not the matcher `{name}`", "Put it under a name.")]
    flaws = matcher_flaws(matcher, (name,), keyed=True)
    if not flaws and (trivial.asks_nothing_of_key(matcher) or matcher == {"$partial": {}}):
        return [Flaw((name,), f"this asks nothing of `{name}`, so it cannot fail")]
    return flaws


def _reply_entry(name: str, matcher: Any) -> list[Flaw]:
    return [Flaw((name,), f"`{name}` is empty")] if matcher is None else _entry(name, matcher)


def _usage_entry(name: str, matcher: Any) -> list[Flaw]:
    if name not in USAGE_KEYS:
        return [Flaw((name,), f"unknown key `{name}`", did_you_mean(name, USAGE_KEYS))]
    return amount_flaws(matcher, (name,), whole=name not in ("cost", "seconds"))


def _texts(name: str, what: str) -> ParsedBy:
    def parse(value: Any) -> list[str]:
        texts = as_list(value)
        if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
            raise ValueError(f"`{name}` takes {what}, or a list of them")
        return texts

    return ParsedBy(parse, one_or_more({"type": "string", "minLength": 1}))


_Entries = dict[str, Any] | None
_USAGE = _mapping(
    "usage", _usage_entry, properties=dict.fromkeys(USAGE_KEYS, MATCHER_SCHEMA), additionalProperties=False
)
_STOP = ParsedBy(_stop, {"anyOf": [{"enum": list(STOPS)}, {"type": "object"}]})


class Expect(ChecksSpec):
    """What has to hold."""

    calls: CallsKey = key("The tool calls. A list means exactly these, in this order.")
    reply: Annotated[Any, _subject("reply", "string")] = key("Matches the final reply.")
    replies: Annotated[_Entries, _mapping("replies", _reply_entry)] = key("Matches agents' last replies.")
    speakers: Annotated[Any, _subject("speakers", "array")] = key("Matches the list of agents that spoke.")
    state: Annotated[_Entries, _mapping("state", _entry)] = key("Matches dotted paths into the plugins.")
    request: Annotated[Any, _subject("request", "object")] = key("Matches the first request to the model.")
    stop: Annotated[Any, _STOP] = key("How it ended. A limit fails the case unless it is expected here.")
    usage: Annotated[_Entries, _USAGE] = key("Matches the requests, calls, tokens, cost and time spent.")
    judge: Annotated[list[str] | None, _texts("judge", "a criterion in words")] = key(
        "Criteria that the suite's `judge_model` has to find met."
    )
    python: Annotated[list[str] | None, _texts("python", "a `file.py:function`")] = key(
        "Functions, as `file.py:name`, that are given the transcript."
    )

    @property
    def is_empty(self) -> bool:
        return not self.__pydantic_fields_set__
