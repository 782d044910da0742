"""The workloads of the commands other than `run`."""

import json
import re

from workloads import LIVE, Commands, cli, suites, workload, write


@workload("cases to `record`", 100)
def _(root, size):
    write(root, size)
    timed = suites(model=True)
    return Commands(
        {"command line": cli("record", "suites", *LIVE), "pytest": [*timed["pytest"], "--agentbench-record"]}
    )


@workload("cases to `mutate`", 200)
def _(root, size):
    write(root, size, loose=True)
    return Commands({"command line": cli("mutate", "suites")})


@workload("cases to `accept`", 200)
def _(root, size):
    write(root, size)
    file = root / "suites/desk.yaml"
    file.write_text(re.sub(r"\n +expect:\n.*\n.*", "", file.read_text()))
    return Commands({"command line": cli("accept", "suites")})


@workload("changed cassettes to `diff`", 200)
def _(root, size):
    write(root, size)
    record = cli("record", "suites", *LIVE)
    before = [record, ["-c", COMMIT_AND_EDIT], record]
    return Commands({"command line": cli("diff"), "their replay": cli("run", "suites", *LIVE)}, before)


@workload("cases in each of 2 runs to `compare`", 500)
def _(root, size):
    write(root, size)
    before = [cli("record", "suites", *LIVE, "-o", "a"), cli("run", "suites", *LIVE, "-o", "b")]
    return Commands({"command line": cli("compare", "a", "b")}, before)


@workload("results to `report`", 1000)
def _(root, size):
    write(root, size)
    before = [cli("run", "suites", "--shard", f"{n}/2", "-o", f"s{n}") for n in (1, 2)]
    return Commands({"command line": cli("report", "s1", "s2", "-o", "merged")}, before)


@workload("conversations to `import`", 200)
def _(root, size):
    call = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": '{"guest": "g"}'}}
    answer = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "[]"},
        {"role": "assistant", "content": "Found it."},
    ]
    lines = [json.dumps({"messages": [{"role": "user", "content": f"g{n}"}, *answer]}) for n in range(size)]
    (root / "log.jsonl").write_text("\n".join(lines))
    return Commands({"command line": cli("import", "conversation", "log.jsonl", "-o", "imported")})


COMMIT_AND_EDIT = """
import pathlib, re, subprocess
for words in ("init", "add cassettes", "-c user.name=b -c user.email=b@example.com commit -m Record"):
    subprocess.run(["git", "-c", "gc.auto=0", *words.split()], check=True)
suite = pathlib.Path("suites/desk.yaml")
suite.write_text(re.sub(r"\\bg(?=\\d)", "h", suite.read_text()))
"""
