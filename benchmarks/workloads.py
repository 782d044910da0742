"""What is timed. Each workload writes a project of a given size, and gives its commands by interface."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

PLUGINS = "plugins: {desk: 'plugin.py:Desk'}"
LIVE = ["--model", "openai:m"]


@dataclass
class Commands:
    """Arguments to `python`. `before` is not timed."""

    timed: dict[str, list[str]]
    before: list[list[str]] = field(default_factory=list)
    exit_code: int = 0
    typed: str = ""  # what the timed commands read from stdin


WORKLOADS: dict[str, tuple[Callable[[Path, int], Commands], int]] = {}


def workload(name: str, usual: int):
    def register(write):
        WORKLOADS[name] = write, usual
        return write

    return register


def cli(*words: str) -> list[str]:
    return ["-m", "agentbench", *words]


def suites(*, model: bool = False) -> dict[str, list[str]]:
    by_pytest = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "suites"]
    return {
        "command line": cli("run", "suites", *LIVE * model),
        "pytest": by_pytest + ["--agentbench-model", "openai:m"] * model,
    }


def application(cases: int, turns: int = 2, rows: int = 1, tools: int = 1) -> dict[str, list[str]]:
    return {"Python": ["suites/application.py", *map(str, (cases, turns, rows, tools))]}


def turn(guest: str, rows: int = 1, expected: str | None = None, loose: bool = False) -> str:
    calls = "{includes: [look_up]}" if loose else f"[look_up: {{guest: {expected or guest}, rows: {rows}}}]"
    return f"""
      - user: {guest}
        fake:
          - call: look_up
            args: {{guest: {guest}, rows: {rows}}}
          - say: Found it.
        expect:
          calls: {calls}
          reply: {{$contains: Found}}"""


def write(root: Path, cases: int, turns: int = 2, *, name: str = "desk", agent: str = PLUGINS, **how) -> None:
    lines = [f"\n  - name: case {n}\n    turns:{turn(f'g{n}', **how) * turns}" for n in range(cases)]
    (root / f"suites/{name}.yaml").write_text(f"agent: {{{agent}}}\ncases:{''.join(lines)}\n")


@workload("cases", 1000)
def _(root, size):
    write(root, size)
    return Commands(suites() | application(size))


@workload("files of 5 cases", 100)
def _(root, size):
    for number in range(size):
        write(root, 5, name=f"desk{number}")
    return Commands(suites())


@workload("logged conversations", 1000)
def _(root, size):
    def conversation(guest):
        call = {
            "id": "1",
            "function": {"name": "look_up", "arguments": json.dumps({"guest": guest, "rows": 1})},
        }
        return 2 * [
            {"role": "user", "content": guest},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": json.dumps([{"guest": guest}])},
            {"role": "assistant", "content": "Found it."},
        ]

    (root / "logs.jsonl").write_text("".join(json.dumps(conversation(f"g{n}")) + "\n" for n in range(size)))
    rules = "always: {calls: {never: [look_up: {rows: {$gt: 1}}]}, reply: {$contains: Found}}"
    (root / "rules.yaml").write_text(rules)
    return Commands({"`check`": cli("check", "logs.jsonl", "--rules", "rules.yaml")})


@workload("`each` rows", 1000)
def _(root, size):
    (root / "suites/rows.csv").write_text("guest\n" + "".join(f"g{n}\n" for n in range(size)))
    case = "\n  - name: row\n    each: rows.csv\n    turns:" + turn('"{{ guest }}"') * 2
    (root / "suites/desk.yaml").write_text(f"agent: {{{PLUGINS}}}\ncases:{case}")
    return Commands(suites())


@workload("turns in each of 20 cases", 30)
def _(root, size):
    write(root, 20, size)
    return Commands(suites() | application(20, turns=size))


@workload("turns in each of 5 replayed cases", 15)
def _(root, size):
    write(root, 5, size)
    return Commands(suites(model=True), [cli("record", "suites", *LIVE)])


@workload("rows in each of 40 tool results", 1000)
def _(root, size):
    write(root, 20, rows=size)
    return Commands(suites() | application(20, rows=size))


@workload("tools, in 200 cases", 200)
def _(root, size):
    write(root, 200, agent=f"plugins: {{desk: 'plugin.py:Desk{size}'}}")
    return Commands(suites() | application(200, tools=size))


@workload("replayed cases", 200)
def _(root, size):
    write(root, size)
    return Commands(suites(model=True), [cli("record", "suites", *LIVE)])


@workload("replayed cases with streams", 100)
def _(root, size):
    write(root, size, agent=PLUGINS + ", settings: {stream: true}")
    return Commands(suites(model=True), [cli("record", "suites", *LIVE)])


@workload("failing cases", 500)
def _(root, size):
    write(root, size, expected="another")
    return Commands(suites(), exit_code=1)


@workload("stale cases", 200)
def _(root, size):
    write(root, size, agent=PLUGINS + ", instructions: Be kind.")
    edit = "t = open('suites/desk.yaml').read(); open('suites/desk.yaml', 'w').write(t.replace('kind', 'x'))"
    return Commands(suites(model=True), [cli("record", "suites", *LIVE), ["-c", edit]], exit_code=3)


@workload("cases of an outside agent", 100)
def _(root, size):
    write(root, size, agent="python: 'plugin.py:outside'")
    (root / "test_plain.py").write_text(PLAIN_TEST.replace("SIZE", str(size)))
    return Commands(suites() | {"Python": ["-m", "pytest", "-q", "-p", "no:cacheprovider", "test_plain.py"]})


@workload("cases of an agent that makes new clients", 50)
def _(root, size):
    write(root, size, agent="python: 'plugin.py:with_new_client'")
    return Commands(suites())


@workload("items in each of 3 failing `$unordered`", 20)
def _(root, size):
    wanted = [{"guest": "g", "table": table, "note": "by the door"} for table in range(size)]
    call = {"call": "look_up", "args": {"guest": "g", "rows": size}}
    turn = {"user": "g", "fake": [call, {"say": "Found it."}]}
    expect = {"calls": [{"call": "look_up", "result": {"$unordered": wanted}}]}
    cases = [{"name": f"case {n}", **turn, "expect": expect} for n in range(3)]
    (root / "suites/desk.yaml").write_text(f"agent: {{{PLUGINS}}}\ncases: {json.dumps(cases)}")
    return Commands(suites(), exit_code=1)


@workload("OpenAPI operations", 50)
def _(root, size):
    def reference(number):
        return {"$ref": f"#/components/schemas/Model{number}"}

    schemas, paths = {}, {}
    for n in range(size):
        fields = {f"field_{n}_{k}": {"type": "string", "description": "A field."} for k in range(10)}
        schemas[f"Model{n}"] = {"properties": fields | ({"parent": reference(n // 3)} if n else {})}
        paths[f"/r{n}"] = {
            "post": {"requestBody": {"content": {"application/json": {"schema": reference(n)}}}}
        }
    api = {"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}
    (root / "suites/api.json").write_text(json.dumps(api))
    agent = {"plugins": {"api": {"openapi": "api.json", "base_url": "https://api.example"}}}
    case = {"name": "greets", "user": "Hi.", "fake": [{"say": "Hello."}], "expect": {"calls": []}}
    (root / "suites/desk.yaml").write_text(json.dumps({"agent": agent, "cases": [case]}))
    return Commands(suites())


@workload("records in a module, in 100 cases", 3000)
def _(root, size):
    write(root, 100)
    with (root / "suites/plugin.py").open("a") as plugin:
        plugin.write(
            f"GUESTS = {{n: {{'name': str(n), 'visits': [{{'table': n}}]}} for n in range({size})}}\n"
        )
    return Commands(suites())


@workload("cases of a Node service", 200)
def _(root, size):
    script = Path(__file__).parents[1] / "examples/booking/with_node.mjs"
    agent = {
        "url": "http://127.0.0.1:{{ port }}/",
        "start": ["node", str(script), "--serve"],
        "request": {"messages": "{{ messages }}"},
        "reply": "reply",
    }
    call = {"call": "check_availability", "args": {"num_people": 2, "preference": "indoor"}}
    turns = [{"user": "A table?", "fake": [call, {"say": "Yes."}], "expect": {"calls": [call]}}] * 2
    cases = [{"name": f"case {n}", "turns": turns} for n in range(size)]
    (root / "suites/desk.yaml").write_text(json.dumps({"agent": agent, "cases": cases}))
    return Commands(suites())


PLAIN_TEST = """
import pytest
from suites.plugin import outside

@pytest.mark.parametrize("guest", map(str, range(SIZE)))
def test_desk(agentbench, guest):
    for _ in range(2):
        with agentbench.fake({"call": "look_up", "args": {"guest": guest}}, "Found it."):
            outside([{"role": "user", "content": guest}])
        agentbench.expect(turn=-1, calls=[{"look_up": {"guest": guest}}], reply={"$contains": "Found"})
"""
