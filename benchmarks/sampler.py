"""Two fixtures, between which a worker's stacks are sampled to see whose code it is running."""

import json
import sys
import threading
import time
from collections import Counter
from pathlib import Path

NAME = "agentbench-sampler"
WAITING = ("selectors", "threading", "queue", "concurrent.futures.thread", "multiprocessing.connection")
# Both sides use these, so their time goes to whoever called them.
SHARED = {*sys.stdlib_module_names, "pydantic", "pydantic_core", "jinja2", "regex", "yaml", "httpx", "httpx2"}


def owner_of(frame):
    if frame.f_globals.get("__name__") in WAITING or frame.f_globals.get("__name__", "").endswith(
        ".connection"
    ):
        return None
    while frame:
        module = frame.f_globals.get("__name__", "")
        # All asynchronous code runs below the case's loop.
        if module == "agentbench.agents.event_loop" and frame.f_code.co_name == "_run_until_done":
            return "theirs"
        if (package := module.partition(".")[0]) not in SHARED:
            return "ours" if package == "agentbench" else "theirs"
        frame = frame.f_back
    return "theirs"


class Sampler(threading.Thread):
    def __init__(self):
        super().__init__(name=NAME, daemon=True)
        self.counts, self.start_time, self.stopping = Counter(), time.perf_counter(), threading.Event()

    def run(self):
        sys.setswitchinterval(0.0001)
        while not self.stopping.wait(0.002):
            self.counts.update(
                owner_of(frame) for ident, frame in sys._current_frames().items() if ident != self.ident
            )


def begin():
    Sampler().start()
    yield


def end():
    [sampler] = [thread for thread in threading.enumerate() if thread.name == NAME]
    seconds = time.perf_counter() - sampler.start_time
    sampler.stopping.set()
    sampler.join()
    Path(__file__).with_name("samples.json").write_text(
        json.dumps({"seconds": seconds, **{key: sampler.counts[key] for key in ("ours", "theirs")}})
    )
    yield
