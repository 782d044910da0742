"""Writes the HTML report, which is one file that works offline."""

from agentbench.reporting.html.page import write_report

__all__ = ["write_report"]
