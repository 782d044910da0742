"""Plans trials, runs them through the one harness, and keeps the journal."""

from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Entry, Job, Outcome
from agentbench.runner.options import Options, Progress
from agentbench.runner.planning.selection import Selection, jobs_for, last_failed

__all__ = [
    "Entry",
    "Harness",
    "Job",
    "Options",
    "Outcome",
    "Progress",
    "Selection",
    "jobs_for",
    "last_failed",
]
