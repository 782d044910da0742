"""Measures the processor time of one try of `explore`, against a scripted case of its length."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

FEW, MANY, TOOLS = 100, 600, 5
MOST_COST, MOST_GROWTH = 10, 12
HEAD = """
from agentbench import kernel_function

class Bank:
    def __init__(self):
        self.totals = [0, 0]
"""
TOOL = """
    @kernel_function
    def add_{0}(self, account: str, amount: int) -> int:
        self.totals[account == "savings"] += amount
        return amount
"""


def write_project(root, tools):
    names = [f"add_{number}" for number in range(tools)]
    (root / "bank.py").write_text(HEAD + "".join(map(TOOL.format, range(tools))))
    (root / "agentbench.toml").touch()
    return {
        "agent": {"plugins": {"bank": "bank.py:Bank"}},
        "explore": {"tools": names},
        "always": {"state": {"bank.totals": {"$len": 2}}},
    }


def seconds_for(root, suite, *words):
    (root / "bank.yaml").write_text(json.dumps(suite))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "agentbench", *words, "bank.yaml"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def scripted(count, length):
    steps = [{"call": "add_0", "args": {"account": "savings", "amount": 5}}] * length + [{"say": "Done."}]
    rows = [{"id": number} for number in range(count)]
    return [{"name": "case {{ id }}", "each": rows, "user": "Hello.", "fake": steps}]


def measure(tools):
    """Return the seconds of one try and of one scripted case, and their number of calls."""
    with tempfile.TemporaryDirectory() as scratch:
        suite = write_project(root := Path(scratch), tools)
        one = suite | {"cases": scripted(1, 1)}
        (few, _), (many, said) = (
            seconds_for(root, one, "explore", "--json", f"--examples={n}") for n in (FEW, MANY)
        )
        length = round(sum(tool["calls"] for tool in json.loads(said)["suites"][0]["tools"]) / MANY)
        suite["agent"]["settings"] = {"max_rounds": length + 1}
        short, long = (
            seconds_for(root, suite | {"cases": scripted(n, length)}, "run")[0] for n in (FEW, MANY)
        )
    return (many - few) / (MANY - FEW), (long - short) / (MANY - FEW), length


def main():
    print("| Tools | Calls | A try | A scripted case | Ratio |\n|--:|--:|--:|--:|--:|")
    rows = {tools: measure(tools) for tools in (TOOLS, 10 * TOOLS)}
    for tools, (tried, case, length) in rows.items():
        print(f"| {tools} | {length} | {tried * 1000:.1f} ms | {case * 1000:.1f} ms | ×{tried / case:.1f} |")
    growth = rows[10 * TOOLS][0] / rows[TOOLS][0]
    print(f"\nTen times the tools take {growth:.1f} times as long.")
    return growth > MOST_GROWTH or any(tried > MOST_COST * case for tried, case, _ in rows.values())


if __name__ == "__main__":
    sys.exit(main())
