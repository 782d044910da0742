"""Counts how often the conversations break each rule."""

from collections import Counter
from collections.abc import Iterator

from agentbench.analysis.stats import interval
from agentbench.auditing.names import LoggedNames, Unknown
from agentbench.checks import Expect
from agentbench.checks.expect import CHECK_KEYS
from agentbench.documents.writer import flow
from agentbench.errors import KeyPath
from agentbench.files import shown
from agentbench.results import Result, RuleRate, check_id
from agentbench.suite import Suite

_IMPLICIT = {"tool_errors": "no tool fails", "stop": "no reply is cut off or filtered"}


class Rates:
    """Counts, for each rule under `always`, the conversations that were judged and those that broke it."""

    def __init__(self, suite: Suite, always: Expect) -> None:
        self._suite = suite
        declared = (
            [*agent.known_tools, *(tool.name for tool in agent.tools)] if (agent := suite.agent) else []
        )
        self.names = LoggedNames(always, declared)
        self._paths = {check_id(("always", *path)): path for path in _rule_paths(always)}
        self._judged, self._broken = Counter[str](), Counter[str]()

    def add(self, result: Result) -> None:
        checks = [(self._rule_of(check["id"]), check["passed"]) for check in result["checks"]]
        self._judged.update({rule for rule, _ in checks}.union(_IMPLICIT) if checks else ())
        self._broken.update({rule for rule, passed in checks if not passed})

    def _rule_of(self, id: str) -> str:
        """Return the id of a check's rule. A check for one turn has that turn's index in its id."""
        start, _, end = id.rpartition(".")
        return id if id in self._paths else end if id.startswith("turns.") else start

    def summary(self) -> list[RuleRate]:
        rates, unknown = [], list(self.names.unknown())
        for id, path in self._paths.items():
            keys = ".".join(step for step in path if isinstance(step, str))
            own = [each for each in unknown if _bears_on(each, path)]
            mistakes = [self._placed(each) for each in own if each.is_mistake]
            judged = 0 if mistakes and not self._broken[id] else self._judged[id]
            rate = self._rate(id, f"{keys}: {flow(self._suite.source.at(('always', *path)).data)}", judged)
            if tools := list(dict.fromkeys(each.tool for each in own if each.tool and not each.is_mistake)):
                rate["unknown_tools"] = tools
            if mistakes:
                rate["mistakes"] = mistakes
            rates.append(rate)
        implicit = [self._rate(id, rule, self._judged[id]) for id, rule in _IMPLICIT.items()]
        return rates + [rate for rate in implicit if rate["violations"]]

    def _rate(self, id: str, rule: str, judged: int) -> RuleRate:
        broken = self._broken[id]
        sample = {value: count for value, count in ((1.0, broken), (0.0, judged - broken)) if count}
        return {
            "id": id,
            "rule": rule,
            "judged": judged,
            "violations": broken,
            "rate": broken / judged if judged else None,
            "interval": interval(sample, 0.0) if judged else None,
        }

    def notes(self) -> Iterator[str]:
        """Describe each name in a rule that no log has, unless it is known to be a mistake."""
        broken = [path for id, path in self._paths.items() if self._broken[id]]
        for each in self.names.unknown():
            if not each.is_mistake:
                is_broken = any(_bears_on(each, path) for path in broken)
                yield self._placed(each) + (
                    "" if is_broken else " If that is unexpected, check its spelling."
                )

    def _placed(self, unknown: Unknown) -> str:
        place = self._suite.source.locate(("always", "calls", *unknown.path))
        return f"{shown(place.file)}:{place.line}: {unknown.message}"


def _bears_on(unknown: Unknown, rule: KeyPath) -> bool:
    return rule[0] == "calls" and (unknown.path[0] == "among" or unknown.path[: len(rule) - 1] == rule[1:])


def _rule_paths(always: Expect) -> Iterator[KeyPath]:
    for name, key in CHECK_KEYS.items():
        if (value := getattr(always, name)) is not None:
            yield from (rule[0] for rule in key.rules_for_always(value))
