"""Says on the console what an exploration will do, and what came of it."""

from collections.abc import Sequence
from typing import Any

from agentbench.reporting.text import Paint, one_line
from agentbench.suite import Suite
from agentbench.suite.spec import ExploreSpec
from agentbench.values import plural

_COLOURS = {"broken": "red", "unjudged": "yellow", "not_explored": "dim", "not_broken": "bold"}


def warning_text(suites: Sequence[tuple[Suite, ExploreSpec]], left_out: int) -> str:
    lines = ["These tools really run, with made-up arguments. Their writes to files are real."]
    for suite, spec in suites:
        hosts = f"only {', '.join(spec.allow_hosts)}" if spec.allow_hosts else "no host"
        lines.append(one_line(f"  {suite.name}: {', '.join(spec.tools)}. They can reach {hosts}."))
    if left_out:
        lines.append(f"Left out, for lack of `explore.tools`: {plural(left_out, 'suite')}.")
    return "\n".join(lines) + "\n"


def summary_text(summary: dict[str, Any], paint: Paint) -> str:
    lines = [f"{paint(one_line(summary['suite']), 'bold')}: {summary['examples']:,} tries"]
    for rule in summary["rules"]:
        lines += [f"  {one_line(rule['rule'])}", f"    {paint(rule['text'], _COLOURS[rule['status']])}"]
    if not summary["rules"]:
        lines.append("  It has no rule under `always`, so only crashes could be found.")
    lines += [f"  {paint(one_line(caveat), 'yellow')}" for caveat in summary["caveats"]]
    return "\n".join(lines) + "\n"
