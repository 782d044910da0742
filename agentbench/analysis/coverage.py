"""Counts which tools the cases of a run called, checked and made fail."""

from typing import TYPE_CHECKING, Any

from agentbench.values import equal

if TYPE_CHECKING:
    from agentbench.analysis.records import CoverageRow
    from agentbench.results import Result


class _ToolUsage:
    """Records how one suite used one tool."""

    def __init__(self) -> None:
        self.offered = self.args_checked = self.failed = False
        self.calls = 0
        self.enums: dict[str, list[Any]] = {}
        self.unseen: dict[str, list[Any]] = {}

    def offer(self, enums: dict[str, list[Any]]) -> None:
        self.offered = True
        for argument, values in enums.items():
            known = self.enums.setdefault(argument, [])
            new = _without(values, known)
            known += new
            self.unseen[argument] = self.unseen.get(argument, []) + new

    def see(self, args: dict[str, Any]) -> None:
        for argument, unseen in self.unseen.items():
            if unseen and argument in args:
                value = args[argument]
                self.unseen[argument] = _without(unseen, [value, *value] if type(value) is list else [value])


def _without(values: list[Any], others: list[Any]) -> list[Any]:
    return [value for value in values if value not in others or not any(equal(value, o) for o in others)]


class Coverage:
    """Collects tool coverage. Add results in the journal's order, which lists a tool before its calls."""

    def __init__(self) -> None:
        self._uses: dict[tuple[str, str, str], _ToolUsage] = {}

    def add(self, result: "Result") -> None:
        suite = result["suite"]
        for tool in result.get("tools", ()):
            self._use(suite, tool.get("plugin"), tool["name"]).offer(tool.get("enums", {}))
        for turn in result["turns"]:
            for call in turn["calls"]:
                use = self._use(suite, call.get("plugin"), call["name"])
                use.calls += 1
                use.args_checked |= call.get("args_checked", False)
                use.failed |= call["error"] is not None
                if use.unseen and type(call["args"]) is dict:
                    use.see(call["args"])

    def rows(self) -> "list[CoverageRow]":
        """Return a row for each tool, sorted by suite, plugin and name."""
        return [
            {
                "suite": suite,
                "tool": tool,
                "plugin": plugin or None,
                "offered": use.offered,
                "calls": use.calls,
                "args_checked": use.args_checked,
                "enums": [
                    {"argument": name, "seen": _without(values, use.unseen[name]), "unseen": use.unseen[name]}
                    for name, values in use.enums.items()
                ],
                "failure_tried": use.failed,
            }
            for (suite, plugin, tool), use in sorted(self._uses.items())
        ]

    def _use(self, suite: str, plugin: str | None, tool: str) -> _ToolUsage:
        key = (suite, plugin or "", tool)
        return self._uses.get(key) or self._uses.setdefault(key, _ToolUsage())
