"""Lays out tables and figures, for terminals and Markdown."""

import re
from collections.abc import Sequence

from agentbench.analysis.records import CaseName
from agentbench.reporting.text import one_line

MOST_ROWS = 15  # A list of cases is cut after this many. The JSON has them all.

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#]|:(?=//)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\d*)([-+.)])")


class TextFormatter:
    """Writes paragraphs and tables. All text passes through `plain`, so that a name is never markup."""

    def __init__(self, markdown: bool) -> None:
        self.markdown = markdown

    def plain(self, text: str) -> str:
        text = one_line(text).replace("\t", "\\t")
        return _MARKUP.sub(r"\\\g<0>", text.strip()) if self.markdown else text

    def lines(self, lines: Sequence[str]) -> str:
        if not self.markdown:
            return "\n".join(map(self.plain, lines))
        return "\n\n".join(_LIST_MARK.sub(r"\1\\\2", self.plain(line)) for line in lines)

    def table(self, title: str, rows: Sequence[dict[str, str]], names: int = 1) -> str:
        """Write a table whose first `names` columns are aligned left, and the others right."""
        from tabulate import tabulate

        body = tabulate(
            [[self.plain(cell) for cell in row.values()] for row in rows],
            headers=[self.plain(header) for header in rows[0]],
            tablefmt="pipe" if self.markdown else "simple",
            colalign=["left" if column < names else "right" for column in range(len(rows[0]))],
            disable_numparse=True,
        )
        return f"{'### ' if self.markdown else ''}{self.plain(title)}\n\n{body}"

    def cut_table(self, title: str, rows: Sequence[dict[str, str]], total: int, names: int = 1) -> str:
        """Write a table of the first rows, and say how many of the `total` it leaves out."""
        rest = f"\n\n… and {total - len(rows):,} more, which --json lists." * (total > len(rows))
        return self.table(title, rows, names) + rest


def case_title(case: CaseName) -> str:
    return f"{case['suite']} › {case['case']}"


def or_unknown(form: str, value: float | None) -> str:
    return "unknown" if value is None else form.format(value)


def percent(share: float | None) -> str:
    """Write a share as a percentage. Rounding never turns it into 0% or 100%."""
    return or_unknown("{:.1%}", min(max(share, 0.001), 0.999) if share and share < 1 else share)


def percent_span(interval: Sequence[float] | None) -> str:
    return " to ".join(map(percent, interval)) if interval else "unknown"
