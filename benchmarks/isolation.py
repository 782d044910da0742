"""Times what a case costs more when it changes a module's variable, so that its worker is replaced."""

import os
import tempfile
from pathlib import Path

from run import new_project, run
from workloads import PLUGINS, cli, write

CASES, ROUNDS = 300, 3
AGENTS = {"kernel": PLUGINS, "SDK": "python: 'plugin.py:outside'"}
COUNTING = """
_visits, _look_up = [], Desk.look_up

@kernel_function
def look_up(self, guest: str, rows: int = 1) -> list:
    {statement}
    return _look_up(self, guest, rows)

Desk.look_up = look_up
"""


def measure(agent, statement):
    with tempfile.TemporaryDirectory() as scratch:
        root = new_project(Path(scratch))
        write(root, CASES, agent=agent)
        with (root / "suites/plugin.py").open("a") as plugin:
            plugin.write(COUNTING.format(statement=statement) + "_client()\n" * (agent != PLUGINS))
        env = os.environ | {"OPENAI_API_KEY": "unused"}
        return min(run(cli("run", "suites"), root, env) for _ in range(ROUNDS))


if __name__ == "__main__":
    for name, agent in AGENTS.items():
        more = measure(agent, "_visits.append(guest)") - measure(agent, "pass")
        print(f"{name} agent: {more / CASES * 1000:.1f} ms more for each case")
