"""Writes the HTML report, which is one file that works offline."""

from agentbench.reporting.html.page import Report, write_report

__all__ = ["Report", "write_report"]
