"""Times a case of examples/booking in each framework, with agentbench's share. Prints a Markdown table."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from tabulate import tabulate

HERE = Path(__file__).resolve().parent
BOOKING = HERE.parent / "examples/booking"
WARM_UP = 5


def measure(name, count):
    suite = yaml.safe_load((BOOKING / f"{name}.yaml").read_text("utf-8"))
    first = yaml.safe_load((BOOKING / "_cases.yaml").read_text("utf-8"))[0]
    cases = [first | {"name": f"case {number}"} for number in range(WARM_UP + count + 1)]
    cases[WARM_UP]["fixture"], cases[-1]["fixture"] = "sampler.py:begin", "sampler.py:end"
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(BOOKING, Path(scratch, "booking"))
        shutil.copy(HERE / "sampler.py", root)
        (root / "timed.yaml").write_text(json.dumps(suite | {"cases": cases}), "utf-8")
        command = [sys.executable, "-m", "agentbench", "run", "timed.yaml"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{name} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-2000:]}")
        samples = json.loads((root / "samples.json").read_text("utf-8"))
    share = samples["ours"] / (samples["ours"] + samples["theirs"])
    return name, f"{1000 * samples['seconds'] / count:.0f} ms", f"{share:.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", help="suites of examples/booking, such as langgraph")
    parser.add_argument("--cases", type=int, default=100)
    options = parser.parse_args()
    rows = [measure(name, options.cases) for name in options.names]
    print(tabulate(rows, ("Framework", "A case", "agentbench's share"), "github"))


if __name__ == "__main__":
    main()
