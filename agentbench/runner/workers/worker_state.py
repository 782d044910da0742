"""What the parent knows of one worker."""

import re
from collections import deque
from dataclasses import dataclass, field
from traceback import FrameSummary

from agentbench.errors import CaseError
from agentbench.refs import format_frames
from agentbench.runner.jobs import Job, TrialKey
from agentbench.runner.workers.messages import Outcomes
from agentbench.runner.workers.process import Link, Lost

_FRAME = r'File "(.*)", line (\d+) in (.*)'


@dataclass(eq=False, slots=True)
class Hand:
    seat: str
    link: Link = field(init=False)
    jobs: dict[TrialKey, Job] = field(default_factory=dict)
    outcomes: Outcomes = field(default_factory=Outcomes)
    silence: float = 0.0  # seconds since its last word, while it had jobs
    held_up: set[TrialKey] = field(default_factory=set)  # the jobs that it had during a silence
    hung_after: float | None = None  # the time-out for which it was killed
    last_words: deque[str] = field(default_factory=lambda: deque(maxlen=1000))

    def cause_of_death(self, ending: str) -> CaseError:
        if isinstance(ending, Lost):
            return CaseError("outage", f"the case could not be run: {ending}")
        if self.hung_after is not None:
            message = f"the case timed out: it held the interpreter for more than {self.hung_after:g} s"
            hint = "If it needs longer, raise `timeout` or `--timeout`."
            return CaseError("timeout", message, detail=self._last_stand(), hint=hint)
        return CaseError("crash", f"the case took its process down ({ending})", detail=self._last_stand())

    def _last_stand(self) -> str:
        """The user's frames, from what `faulthandler` wrote of each thread."""
        stacks = (re.findall(_FRAME, thread) for thread in "".join(self.last_words).split("\n\n"))
        frames = ([FrameSummary(file, int(line), name) for file, line, name in s[::-1]] for s in stacks)
        return next(filter(None, map(format_frames, frames)), "")
