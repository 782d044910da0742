"""Measures the time and the peak memory of three large runs. It needs Linux."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from run import ModelServer, new_project, respond
from workloads import LIVE, PLUGINS, WORKLOADS, cli, turn, write

SECONDS_BETWEEN_SAMPLES = 0.25


def many_rows(root):
    (root / "suites/rows.csv").write_text("guest\n" + "".join(f"g{n}\n" for n in range(100_000)))
    case = "\n  - name: row\n    each: rows.csv\n    turns:" + turn('"{{ guest }}"')
    (root / "suites/desk.yaml").write_text(f"agent: {{{PLUGINS}}}\ncases:{case}")
    return cli("run", "suites")


def many_logs(root):
    write_logs, _ = WORKLOADS["logged conversations"]
    return write_logs(root, 100_000).timed["`check`"]


def many_workers(root):
    write(root, 512)
    return cli("run", "suites", *LIVE, "--live", "-j", "64")


def respond_slowly(body):
    time.sleep(0.2)
    return respond(body)


def megabytes_of(process):
    """Add up the proportional set sizes of a process and of all that it has started."""
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            total += each.memory_full_info().pss
    return total / 1e6


def measure(write_project, env):
    with tempfile.TemporaryDirectory() as scratch:
        words = write_project(root := new_project(Path(scratch)))
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, *words], cwd=root, env=env, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, megabytes_of(process))
            time.sleep(SECONDS_BETWEEN_SAMPLES)
        if process.returncode:
            sys.exit(f"{' '.join(words)} exited with {process.returncode}")
        return time.perf_counter() - start, peak


if __name__ == "__main__":
    runs = {"100,000 cases": many_rows, "100,000 logs": many_logs, "512 live cases at -j 64": many_workers}
    with ModelServer(respond_slowly) as server:
        env = os.environ | {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "unused"}
        for name, write_project in runs.items():
            print("{}: {:.0f} s, {:.0f} MB".format(name, *measure(write_project, env)), flush=True)
