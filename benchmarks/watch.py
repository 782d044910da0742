"""Times `--watch` from saving a LangGraph agent to the verdict of 30 cases, against a cold run."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

BOOKING = Path(__file__).resolve().parents[1] / "examples/booking"
COMMAND = [sys.executable, "-m", "agentbench", "run", "langgraph.yaml", "--repeat", "6"]  # of 5 cases
MOST = 1 / 3


def read_until(process, words):
    for line in process.stdout:
        if words in line:
            return
    sys.exit(f"the run ended without printing `{words}`")


def measure(root, watcher):
    """Return the seconds to the verdict of a cold run, and of a watched one."""
    start = time.perf_counter()
    with subprocess.Popen(COMMAND, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        read_until(process, "30 passed")
        cold = time.perf_counter() - start
        process.communicate()
    start = time.perf_counter()
    with (root / "with_langgraph.py").open("a") as agent:
        agent.write("# an edit\n")
    read_until(watcher, "30 passed")
    warm = time.perf_counter() - start
    read_until(watcher, "Watching")
    return cold, warm


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(BOOKING, Path(scratch, "project"))
        (root / "agentbench.toml").touch()
        with subprocess.Popen([*COMMAND, "--watch"], cwd=root, stdout=subprocess.PIPE, text=True) as watcher:
            try:
                read_until(watcher, "Watching")
                times = [measure(root, watcher) for _ in range(rounds)]
            finally:
                watcher.terminate()
    cold, warm = map(median, zip(*times, strict=True))
    print(f"cold {cold:.2f} s, watched {warm:.2f} s, ratio {warm / cold:.2f}")
    return int(warm / cold > MOST)


if __name__ == "__main__":
    sys.exit(main())
