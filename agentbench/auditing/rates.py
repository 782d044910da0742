"""Counts how often the conversations break each rule, and finds the rules that may hold a typo."""

from collections import Counter
from collections.abc import Iterator

from agentbench.analysis.stats import interval
from agentbench.checks import Expect, unknown_tools
from agentbench.checks.call_matching import is_named
from agentbench.checks.expect import CHECK_KEYS
from agentbench.errors import KeyPath
from agentbench.files import shown
from agentbench.logs.playback import tools_of
from agentbench.logs.records import Log
from agentbench.results import Result, RuleRate
from agentbench.suite import Suite
from agentbench.transcript import Tool, as_text

_IMPLICIT = {"tool_errors": "no tool fails", "stop": "no reply is cut off or filtered"}


class Rates:
    """Counts, for each rule under `always`, the conversations that were judged and those that broke it."""

    def __init__(self, suite: Suite, always: Expect) -> None:
        self._suite, self._always = suite, always
        self._paths = {".".join(map(str, ("always", *path))): path for path in _rule_paths(always)}
        self._named = always.tool_names
        self._tools: dict[str, Tool] = {}
        self._judged, self._broken = Counter[str](), Counter[str]()

    def add_tools(self, log: Log) -> None:
        """Note the tools that a log offers or calls."""
        for name, tool in tools_of(log, self._named).items():
            if tool.parameters or name not in self._tools:
                self._tools[name] = tool

    def add(self, result: Result) -> None:
        checks = [(self._rule_of(check["id"]), check["passed"]) for check in result["checks"]]
        self._judged.update({rule for rule, _ in checks}.union(_IMPLICIT) if checks else ())
        self._broken.update({rule for rule, passed in checks if not passed})

    def _rule_of(self, id: str) -> str:
        """Return the id of a check's rule. A check for one turn has that turn's index in its id."""
        start, _, end = id.rpartition(".")
        return id if id in self._paths else end if id.startswith("turns.") else start

    def summary(self) -> list[RuleRate]:
        rates = []
        for id, path in self._paths.items():
            keys = ".".join(step for step in path if isinstance(step, str))
            rate = self._rate(id, f"{keys}: {as_text(self._suite.source.at(('always', *path)).data)}")
            if unknown := self._unknown_in(path):
                rate["unknown_tools"] = unknown
            rates.append(rate)
        return rates + [self._rate(id, rule) for id, rule in _IMPLICIT.items() if self._broken[id]]

    def _rate(self, id: str, rule: str) -> RuleRate:
        judged, broken = self._judged[id], self._broken[id]
        sample = {value: count for value, count in ((1.0, broken), (0.0, judged - broken)) if count}
        return {
            "id": id,
            "rule": " ".join(rule.split()),
            "judged": judged,
            "violations": broken,
            "rate": broken / judged if judged else None,
            "interval": interval(sample, 0.0) if judged else None,
        }

    def _unknown_in(self, path: KeyPath) -> list[str]:
        patterns = self._always.calls.patterns() if self._always.calls and path[0] == "calls" else ()
        names = dict.fromkeys(pattern.name for at, pattern in patterns if at[: len(path) - 1] == path[1:])
        return [name for name in names if not any(is_named(tool, name) for tool in self._tools.values())]

    def typos(self) -> Iterator[str]:
        """Describe each tool and argument that a rule names, and that no log knew."""
        for flaw in unknown_tools(self._always, list(self._tools.values())):
            place = self._suite.source.locate(("always", *flaw.path))
            problem = flaw.message.replace("the agent has no tool", "no log offered or called")
            hint = flaw.hint if self._tools else ""
            yield f"{shown(place.file)}:{place.line}: {problem}, so this may be a typo. {hint}".rstrip()


def _rule_paths(always: Expect) -> Iterator[KeyPath]:
    for name, key in CHECK_KEYS.items():
        if (value := getattr(always, name)) is not None:
            yield from (rule[0] for rule in key.rules_for_always(value))
