"""Saves the logged conversations that break a rule, each as a suite whose case breaks it again."""

import re
from pathlib import Path

from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.importers.log_cases import REDACTED, add_case
from agentbench.importers.suite_draft import SuiteDraft
from agentbench.importers.writing import agent_of, suite_text, write_suites
from agentbench.logs.records import Log
from agentbench.redaction import Redactor
from agentbench.results import Result
from agentbench.suite import Suite, fingerprint
from agentbench.values import plural

MOST_SAVED = 1000


class FailingLogs:
    """Writes a suite into `folder` for each log that is added with a failed check."""

    def __init__(self, folder: Path, rules: Suite, redactor: Redactor) -> None:
        self._folder, self._redactor = folder, redactor
        self._agent, self._include = agent_of(rules.path, folder, as_rules=True)
        self._named = rules.spec.always.tool_names if rules.spec.always else []
        self._saved = self._over = self._stubbed = self._redacted = 0
        self._problems: list[str] = []

    def add(self, result: Result, log: Log) -> None:
        if all(check["passed"] for check in result["checks"]):
            return
        if self._saved + len(self._problems) >= MOST_SAVED:
            self._over += 1
            return
        # The digest keeps two conversations apart whose names give the same stem.
        stem = re.sub(r"[^A-Za-z0-9]+", "-", result["case"])[-60:].strip("-") or "log"
        draft = SuiteDraft(f"{stem}-{fingerprint([result['case'], result['turns']])[:6]}")
        try:
            add_case(draft, result["case"], log, self._agent, self._redactor, rule_tools=self._named)
            write_suites(
                {self._folder / f"{draft.name}.yaml": suite_text(draft, self._include, Path(log.start.file))}
            )
        except UsageError as error:
            self._problems.append(f"{result['case']} was not saved: {error.detail or error.message}")
        else:
            self._saved += 1
            self._redacted += REDACTED in log.notes
            broken = [check["id"] for check in result["checks"] if not check["passed"]]
            self._stubbed += all(id.endswith("tool_errors") for id in broken)

    @property
    def notes(self) -> list[str]:
        notes = [f"Saved {plural(self._saved, 'failure')} under {shown(self._folder)}.", *self._problems]
        if self._stubbed:
            notes.append(
                f"In {self._stubbed:,} of them only a tool failed. A stub's error fails no case, "
                "so add a check on what the agent should do then."
            )
        if self._redacted:
            notes.append(
                f"In {self._redacted:,} of them {REDACTED}. If a rule looks for such a value, "
                "put a made-up one in its place, or the case will pass."
            )
        if self._saved and self._agent and self._agent.kind not in ("kernel", "group"):
            notes.append(
                "The agent's real tools will run in them: stub those with side effects by import path."
            )
        return notes + [f"{self._over:,} more are over the limit of {MOST_SAVED:,}."] * bool(self._over)
