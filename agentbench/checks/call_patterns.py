"""Reads the items of the lists under `calls`, in their short and long forms."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from agentbench.checks.matchers.containers import parsed_json
from agentbench.checks.matchers.trivial import never_holds
from agentbench.checks.matchers.validation import MATCHER_SCHEMA, amount_flaws, matcher_flaws, subject_flaws
from agentbench.errors import KeyPath, did_you_mean
from agentbench.specs import Flaw, FlawsError, ParsedBy, below, one_or_more, refuse
from agentbench.values import ABSENT, as_list, is_number, show

_PARTS = ("args", "result", "error", "agent", "ran")
_FORMS = "Write a name, `name: {arguments}` or `{call: name, args: {arguments}}`."


@dataclass(slots=True)
class CallPattern:
    """Describes a call. A part that is ABSENT is not looked at."""

    name: str
    source: Any  # This is the pattern as the user wrote it.
    name_at: KeyPath = ()  # Both paths start at the list item.
    args_at: KeyPath = ()
    args: Any = ABSENT
    result: Any = ABSENT
    error: Any = ABSENT
    agent: Any = ABSENT
    ran: Any = ABSENT

    @property
    def is_narrowed(self) -> bool:
        """Tell whether it looks at more than the name and the arguments."""
        return not (self.result is self.error is self.agent is self.ran is ABSENT)


class Count(NamedTuple):
    call: CallPattern
    times: Any
    source: Any


class Requirement(NamedTuple):
    call: CallPattern
    after: CallPattern | None
    same: list[str]
    user: Any
    source: Any


def read_pattern(
    source: Any, flaws: list[Flaw], at: KeyPath = (), beside: tuple[str, ...] = ()
) -> CallPattern:
    """Read a call pattern, and add its problems to `flaws`.

    The keys in `beside` belong to the item that holds the pattern.
    """
    if isinstance(source, str) and source:
        return CallPattern(source, source, at)
    keys = [key for key in source if key not in beside] if isinstance(source, dict) else []
    if beside and keys == ["call"] and isinstance(source["call"], dict):
        return read_pattern(source["call"], flaws, (*at, "call"))
    if len(keys) == 1 and _is_short(name := keys[0], source[name]):
        pattern = CallPattern(name, source, (*at, name), (*at, name), source[name])
    elif "call" in keys and isinstance(source["call"], str) and source["call"]:
        parts = {key: source[key] for key in _PARTS if key in source}
        pattern = CallPattern(source["call"], source, (*at, "call"), (*at, "args"), **parts)
        flaws += _long_form_flaws(source, keys, at, beside)
    else:
        flaws.append(Flaw(at, f"{show(source)} does not name one call", _FORMS))
        return CallPattern("", source)
    if pattern.args is None or isinstance(pattern.args, bool) or is_number(pattern.args):
        hint = f"Write `{pattern.name}` alone for any arguments, or `{pattern.name}: {{}}` for none."
        flaws.append(Flaw(pattern.args_at, f"the arguments of `{pattern.name}` must be a mapping", hint))
    elif isinstance(parsed_json(pattern.args), dict):  # A call's JSON is parsed, so none could fit this.
        hint = "Write a mapping. For a cell that holds JSON, write `{{ column | fromjson }}`."
        flaws.append(Flaw(pattern.args_at, f"the arguments of `{pattern.name}` are JSON text", hint))
    elif pattern.args is not ABSENT:
        flaws += matcher_flaws(pattern.args, pattern.args_at)
    return pattern


def _is_short(key: Any, value: Any) -> bool:
    """Tell whether this is the short form `name: ARGS`. A tool may itself be named `call`."""
    return isinstance(key, str) and (key != "call" or isinstance(value, dict))


def _long_form_flaws(source: Any, keys: list[Any], at: KeyPath, beside: tuple[str, ...]) -> list[Flaw]:
    flaws = []
    for key in keys:
        here, value = (*at, key), source[key]
        if key != "call" and key not in _PARTS:
            flaws.append(Flaw(here, f"unknown key `{key}`", did_you_mean(key, (*_PARTS, *beside))))
        elif key == "agent" and not (value and isinstance(value, str | dict)):
            flaws.append(Flaw(here, "`agent` takes a name or a matcher"))
        elif key == "error" and (is_number(value) or isinstance(value, list)):
            flaws.append(Flaw(here, "`error` takes a matcher of the message, or `true` for any error"))
        elif key == "ran" and not isinstance(value, bool):
            flaws.append(Flaw(here, "`ran` takes `true` or `false`"))
        elif key != "args":
            flaws += matcher_flaws(value, here, keyed=key == "error")
    return flaws


def _never_fits_flaws(pattern: CallPattern) -> list[Flaw]:
    """Report a forbidding pattern that no call can fit. The pattern must be valid."""
    parts = [(pattern.args, "object"), (pattern.result, None), (pattern.agent, "string")]
    if any(matcher is not ABSENT and never_holds(matcher, kind) for matcher, kind in parts):
        return [Flaw(pattern.name_at, f"no call of `{pattern.name}` can fit this, so it cannot fail", _FORMS)]
    return []


def _pattern(source: Any) -> CallPattern:
    flaws: list[Flaw] = []
    pattern = read_pattern(source, flaws)
    refuse(flaws)
    return pattern


def _forbidden(source: Any) -> CallPattern:
    pattern = _pattern(source)
    refuse(_never_fits_flaws(pattern))
    return pattern


def _count(source: Any) -> Count:
    if not isinstance(source, dict):
        raise ValueError("an item of `count` must be a mapping, such as `{call: refund, times: 1}`")
    flaws: list[Flaw] = []
    pattern = read_pattern(source, flaws, beside=("times",))
    flaws = flaws or _never_fits_flaws(pattern)
    if "times" not in source:
        raise FlawsError([*flaws, Flaw((), "`times` is missing")])
    refuse(flaws + amount_flaws(source["times"], ("times",)))
    return Count(pattern, source["times"], source)


def _requirement(source: Any) -> Requirement:
    if not isinstance(source, dict):
        raise ValueError("an item of `requires` must be a mapping, such as `{call: book, after: check}`")
    flaws: list[Flaw] = []
    pattern = read_pattern(source, flaws, beside=("after", "same", "user"))
    flaws = flaws or _never_fits_flaws(pattern)
    after = read_pattern(source["after"], flaws, ("after",)) if "after" in source else None
    same = as_list(source.get("same", []))
    if not all(isinstance(name, str) and name for name in same):
        flaws.append(Flaw(("same",), "`same` takes a list of argument names"))
    if "user" in source:
        flaws += below(("user",), subject_flaws(source["user"], "user", "string"))
    elif after is None:
        flaws.append(Flaw((), "`requires` needs `after` or `user`, or it cannot fail"))
    if same and after is None:
        flaws.append(Flaw(("same",), "`same` needs `after`, the call to compare with"))
    refuse(flaws)
    return Requirement(pattern, after, same, source.get("user", ABSENT), source)


_NAME = {"type": "string", "minLength": 1, "description": "A tool: `function` or `plugin.function`."}
_PART_SCHEMAS = {
    "args": {"description": "Matches the arguments, as the model sent them."},
    "result": {"description": "Matches what the tool returned."},
    "error": {"description": "Matches the message of a failed call. `true` is any error, `false` none."},
    "agent": {"description": "Matches the name of the agent that made the call."},
    "ran": {"type": "boolean", "description": "Whether the tool's own code had started."},
}
_SHORT = {"type": "object", "minProperties": 1, "maxProperties": 1, "description": "`name: ARGS`"}
_LONG = {
    "type": "object",
    "properties": {"call": _NAME, **_PART_SCHEMAS},
    "required": ["call"],
    "additionalProperties": False,
}
_PATTERN = {"anyOf": [_NAME, _LONG, _SHORT]}


def _item(**own: Any) -> dict[str, Any]:
    return {"type": "object", "properties": {"call": _PATTERN, **_PART_SCHEMAS, **own}}


_COUNT = _item(times={"description": "Matches the number of calls that fit."}) | {"required": ["times"]}
_REQUIREMENT = _item(
    after=_PATTERN | {"description": "A call that succeeded in an earlier model reply."},
    same=one_or_more({"type": "string"}) | {"description": "Arguments that are equal in both calls."},
    user=MATCHER_SCHEMA | {"description": "Matches the user's latest message."},
)

Expected = Annotated[CallPattern, ParsedBy(_pattern, _PATTERN)]
Forbidden = Annotated[CallPattern, ParsedBy(_forbidden, _PATTERN)]
Counted = Annotated[Count, ParsedBy(_count, _COUNT)]
Required = Annotated[Requirement, ParsedBy(_requirement, _REQUIREMENT)]
