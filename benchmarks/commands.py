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
    found = [{"table": n, "guests": [{"name": "Ada", "wishes": ["window", "quiet"]}]} for n in range(5)]
    answer = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(found)},
        {"role": "assistant", "content": "Found it."},
    ]
    lines = [json.dumps({"messages": [{"role": "user", "content": f"g{n}"}, *answer]}) for n in range(size)]
    (root / "log.jsonl").write_text("\n".join(lines))
    return Commands({"command line": cli("import", "conversation", "log.jsonl", "-o", "imported")})


@workload("moved suites to `record` again", 10)
def _(root, size):
    for number in range(size):
        write(root, 2, name=f"desk{number}")
    before = [cli("record", "suites", *LIVE), ["-c", "import os; os.renames('suites', 'moved/suites')"]]
    return Commands({"command line": cli("record", "moved", "--all", *LIVE)}, before)


@workload("cases to `list`", 1000)
def _(root, size):
    write(root, size)
    return Commands({"command line": cli("list", "suites")})


@workload("cassettes to `prune`", 200)
def _(root, size):
    write(root, size // 2)
    write(root, size // 2, name="gone")
    before = [cli("record", "suites", *LIVE), ["-c", "import os; os.remove('suites/gone.yaml')"]]
    return Commands({"command line": cli("prune", "--yes")}, before)


@workload("tries of `explore`", 100)
def _(root, size):
    write(root, 1)
    with (root / "suites/desk.yaml").open("a") as suite:
        suite.write("stubs: {look_up: {returns: []}}\nexplore: {tools: [look_up]}\n")
    return Commands({"command line": cli("explore", "suites", "--examples", str(size))})


@workload("labels to `calibrate`", 100)
def _(root, size):
    turn = {"fake": [{"say": "Hello."}], "expect": {"judge": "polite"}}
    cases = [{"name": f"case {n}", "user": f"g{n}", **turn} for n in range(size)]
    (root / "suites/desk.yaml").write_text(
        json.dumps({"agent": {}, "judge_model": "openai:judge", "cases": cases})
    )
    labels = "".join(f"case {n},polite,{json.dumps(n % 3 > 0)}\n" for n in range(size))
    (root / "labels.csv").write_text("case,name,met\n" + labels)
    timed = cli("calibrate", "judged", "--labels", "labels.csv", "-o", "calibrated")
    return Commands({"command line": timed}, [cli("record", "suites", "-o", "judged")])


@workload("turns of `chat`", 10)
def _(root, size):
    write(root, 1)
    timed = cli("chat", "suites/desk.yaml", *LIVE, "--save", "a talk")
    return Commands({"command line": timed}, typed="".join(f"g{n}\n" for n in range(size)))


@workload("other files in the project", 1000)
def _(root, size):
    for number in range(size):
        (folder := root / f"src/package{number // 10}").mkdir(parents=True, exist_ok=True)
        (folder / f"module{number}.py").touch()
    timed = cli("init", "--agent", "suites/plugin.py:outside")
    return Commands({"`init`": timed, "`schema`": cli("schema")})


COMMIT_AND_EDIT = """
import pathlib, re, subprocess
for words in ("init", "add cassettes", "-c user.name=b -c user.email=b@example.com commit -m Record"):
    subprocess.run(["git", "-c", "gc.auto=0", *words.split()], check=True)
suite = pathlib.Path("suites/desk.yaml")
suite.write_text(re.sub(r"\\bg(?=\\d)", "h", suite.read_text()))
"""
