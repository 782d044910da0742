"""Decides whether one call fits one pattern."""

from typing import Any

from agentbench.checks.call_patterns import CallPattern
from agentbench.checks.changed_arguments import arguments_as_run
from agentbench.checks.matchers import Fit, fit, is_operators
from agentbench.checks.matchers.base import role_of
from agentbench.checks.matchers.fitting import may_be_absent
from agentbench.checks.scope import unobserved
from agentbench.checks.text_results import may_have_failed, result_fit
from agentbench.errors import CaseError
from agentbench.transcript import UNOBSERVED, Call, Tool, Unobserved
from agentbench.values import ABSENT

CallFit = bool | Unobserved  # UNOBSERVED means that it depends on something that was not seen.

_SPELLINGS_OF_NULL = ({"$eq": None}, {"$type": None}, {"$type": "null"})
_WATCH_HINT = (
    "A tool is seen to run only as a Python function of the same name in the agent's process.\n"
    "Give its function that name, and list it under `watch`."
)


def is_named(tool: Call | Tool, name: str) -> bool:
    """Tell whether `name` means this tool, as `function`, `plugin.function` or `plugin-function`."""
    if name == tool.name:
        return True
    if tool.plugin is None or not name.endswith(tool.name):
        return False
    return name.removesuffix(tool.name) in (f"{tool.plugin}.", f"{tool.plugin}-")


def fits(pattern: CallPattern, call: Call) -> CallFit:
    """Match a call strictly, for a pattern that expects it. A matcher that cannot apply does not fit."""
    if not is_named(call, pattern.name):
        return False
    if pattern.args is not ABSENT and fit(pattern.args, call.args) is not True:
        return False
    if not pattern.is_narrowed:
        return True
    if pattern.ran is True and not fits_as_run(pattern, call):
        return False
    return _outcome_and_agent_fit(pattern, call, False)


def fits_as_run(pattern: CallPattern, call: Call) -> bool:
    """Tell whether the arguments fit after any change that the agent made to them."""
    return pattern.args is ABSENT or fit(pattern.args, arguments_as_run(call)) is True


def fits_widely(pattern: CallPattern, call: Call) -> CallFit:
    """Match a call widely, for a pattern that forbids it. It fits unless it clearly differs."""
    if not is_named(call, pattern.name):
        return False
    if pattern.args is not ABSENT and wide_args_fit(pattern.args, call) is False:
        return False
    return _outcome_and_agent_fit(pattern, call, True)


def wide_args_fit(matcher: Any, call: Call) -> Fit:
    sent = fit(matcher, call.args, True) if isinstance(call.args, dict) else None
    if sent or not isinstance(call.received, dict) or not isinstance(call.args, dict):
        return sent
    # The arguments that the tool received decide what the sent ones left open, as when "50" became 50.
    received = fit(matcher, call.received, True)
    if received is None:  # An argument that got a default of null counts as left out.
        given = {key: value for key, value in call.received.items() if value is not None or key in call.args}
        return fit(matcher, given, True)
    return received


def has_known_outcome(call: Call) -> bool:
    """Tell whether the call was seen to fail or to return. A text for the model may hide an exception."""
    has_value = call.result is not UNOBSERVED and call.result_text is None
    return call.error is not None or call.returned or has_value or call.is_held_back


def expects_an_outcome(pattern: CallPattern) -> bool:
    """Tell whether the pattern describes how a call ended, and so fits none that was held back."""
    return pattern.result is not ABSENT or (pattern.error is not ABSENT and pattern.ran is not False)


def has_usable_result(call: Call) -> bool:
    """Tell whether the model got an answer to the call that does not read like a failure."""
    return (call.returned or call.has_ended or call.result_text is not None) and not may_have_failed(call)


def _outcome_and_agent_fit(pattern: CallPattern, call: Call, wide: bool) -> CallFit:
    found: list[Fit | Unobserved] = []
    if pattern.agent is not ABSENT:
        found.append(UNOBSERVED if call.agent is None else fit(pattern.agent, call.agent))
    if pattern.ran is not ABSENT:
        found.append(UNOBSERVED if call.ran is None else call.ran == pattern.ran)
    if call.is_held_back and expects_an_outcome(pattern):
        return False
    if pattern.error is not ABSENT:
        found.append(error_fit(pattern.error, call) if has_known_outcome(call) else UNOBSERVED)
    if pattern.result is not ABSENT:
        if call.error is not None:
            return False
        found.append(result_fit(pattern.result, call, wide))
    if False in found or (None in found and not wide):
        return False
    return UNOBSERVED if UNOBSERVED in found else True


def error_fit(matcher: Any, call: Call) -> Fit:
    if call.error is None:
        return _allows_success(matcher)
    return matcher is True or fit(matcher, call.error)


def _allows_success(matcher: Any) -> bool:
    """Tell whether an `error` matcher fits a call that did not fail.

    A missing error counts as an absent key or `null`, so `{$any: true}` asks for some error.
    """
    if not is_operators(matcher):
        return matcher is None or matcher is False
    options = [option for key in matcher if role_of(key) == "any" for option in matcher[key]]
    return may_be_absent(matcher) or matcher in _SPELLINGS_OF_NULL or any(map(_allows_success, options))


def unobserved_error(pattern: CallPattern, call: Call) -> CaseError:
    """Return the error for a match that depends on something that was not observed."""
    if pattern.agent is not ABSENT and call.agent is None:
        return unobserved(f"the agent that called {call.name}")
    if pattern.ran is not ABSENT and call.ran is None:
        return unobserved(f"whether {call.name} ran", _WATCH_HINT)
    if call.result_text is not None:
        hint = "Only the text that went to the model was seen, which does not say. Match it with `result`."
        hint += "" if call.returned else f"\n{_WATCH_HINT}"
        return unobserved(f"whether {call.name} succeeded, or the type of its result", hint)
    hint = "The call did not run, or the agent never sent its result on to the model."
    return unobserved(f"the result of {call.name}", hint)
