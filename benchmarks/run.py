"""Times whole processes on each workload, at a usual size and at ten times that. Prints a Markdown table."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import commands  # noqa: F401  (It adds its workloads.)
from tabulate import tabulate
from workloads import WORKLOADS

from agentbench.wire import Reply, ToolCall

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from support.loopback import ModelServer  # noqa: E402

MOST_GROWTH = 12


def respond(body):
    if body["model"] == "judge":
        return Reply(json.dumps({"reason": "It is polite.", "met": True}))
    last = body["messages"][-1]
    if last["role"] == "tool":
        return Reply("Found it." + " And more." * 20, input_tokens=100, output_tokens=60)
    arguments = json.dumps({"guest": last["content"], "rows": 1})
    return Reply(calls=[ToolCall("1", "look_up", arguments)], input_tokens=100, output_tokens=10)


def run(words, root, env, exit_codes=(0,), typed=""):
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as said:
        command = [sys.executable, *words]
        done = subprocess.run(command, cwd=root, env=env, input=typed.encode(), stdout=said, stderr=said)
        seconds = time.perf_counter() - start
        if done.returncode not in exit_codes:
            said.seek(0)
            sys.exit(f"{' '.join(words)} exited with {done.returncode}:\n{said.read()[-2000:]}")
    return seconds


def new_project(root):
    (root / "suites").mkdir(parents=True)
    (root / "agentbench.toml").touch()
    for name in ("plugin.py", "application.py"):
        shutil.copy(HERE / name, root / "suites")
    return root


def measure(write, size, env, rounds):
    """The best time of each interface. Every run starts from a fresh copy, with nothing cached."""
    with tempfile.TemporaryDirectory() as scratch:
        root = new_project(Path(scratch, "project"))
        plan = write(root, size)
        for words in plan.before:
            run(words, root, env)
        times = {}
        for interface, words in plan.timed.items():
            codes = (plan.exit_code, min(plan.exit_code, 1))  # pytest has one code for all failures
            copies = (shutil.copytree(root, Path(scratch, f"{interface} {n}")) for n in range(rounds))
            times[interface] = min(run(words, copy, env, codes, plan.typed) for copy in copies)
        return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="TEXT", help="only workloads whose name has this text")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="a factor on every size")
    options = parser.parse_args()
    rows = []
    with ModelServer(respond) as server:
        env = os.environ | {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "unused"}
        for name, (write, usual) in WORKLOADS.items():
            if options.k in name:
                size = max(round(usual * options.scale), 2)
                small, large = (measure(write, size * times, env, options.rounds) for times in (1, 10))
                server.requests.clear()
                rows += [
                    (f"{size:,} {name}", key, small[key], large[key], large[key] / small[key])
                    for key in small
                ]
                print(
                    name,
                    *(f"{key}: {small[key]:.2f}, {large[key]:.2f} s" for key in small),
                    sep=" | ",
                    file=sys.stderr,
                )
    print(
        tabulate(
            rows, ("Usual size", "Through", "Seconds", "At ten times", "Ratio"), "github", floatfmt=".2f"
        )
    )
    return int(any(row[-1] > MOST_GROWTH for row in rows))


if __name__ == "__main__":
    sys.exit(main())
