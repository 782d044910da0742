"""What the harness lends each trial."""

from dataclasses import dataclass, field

from agentbench.agents import EventLoop
from agentbench.redaction import Redactor
from agentbench.runner.jobs import Job
from agentbench.runner.live.meter import Ledger, Meter
from agentbench.runner.live.network import Network


@dataclass(slots=True)
class Services:
    redactor: Redactor
    network: Network
    loop: EventLoop
    timeout: float | None = None  # in place of each case's own
    blocked_loops: list[EventLoop] = field(default_factory=list)
    ledger: Ledger | None = None

    def meter(self, job: Job) -> Meter:
        if job.mode == "replay":
            return Meter(None, job.key)
        from agentbench.runner.live.limits import Limits

        self.ledger = self.ledger or Limits()
        return Meter(self.ledger, job.key)
