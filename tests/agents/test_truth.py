"""Random scripts run through each kind of agent. Whenever a check passes, the tools' own log agrees."""

import json
import random
import shutil
from itertools import count
from pathlib import Path

import pytest
from support.project import Project

FRAMEWORKS = ["openai_agents", "langgraph", "pydantic", "semantic_kernel"]
MCP = ["openai_agents_mcp", "semantic_kernel_mcp", "bare_mcp"]
AGENTS = {
    "kernel": {"plugins": {"shop": "on_kernel.py:Plugin"}, "filters": {"function": ["on_kernel.py:guard"]}},
    "bare": {"python": "plain.py:bare"},
    "watched": {"python": "plain.py:bare", "watch": ["shop:pay"]},
    "text": {"python": "plain.py:through_text", "known_tools": ["pay", "look"]},
    "watched text": {"python": "plain.py:through_text", "watch": ["shop"]},
    "command": {"command": ["python", "plain.py"]},
    **{name: {"python": f"on_frameworks.py:{name}"} for name in FRAMEWORKS + MCP},
}
# What a check may claim of one call, and when the mode that its tool logged makes that true.
CLAIMS = [
    ({"ran": True}, lambda mode: mode is not None),
    ({"ran": False}, lambda mode: mode is None),
    ({"ran": True, "error": True}, lambda mode: mode == "raise"),
    ({"ran": True, "error": False}, lambda mode: mode == "ok"),
    ({"error": False}, lambda mode: mode != "raise"),
    ({"result": {"$contains": "done"}}, lambda mode: mode == "ok"),
]


class Script:
    """The fake model's steps for one case, and a check for each claim about each of its calls."""

    def __init__(self, agent, chance, numbers):
        modes = ["ok", "raise"] + ["block", "invalid"] * (agent not in MCP)
        self.agent, self.replies = agent, []
        for _ in range(chance.randint(1, 3)):
            asked = [
                (chance.choice(["pay", "look"]), chance.choice(modes)) for _ in range(chance.randint(1, 3))
            ]
            self.replies.append([(name, next(numbers), mode) for name, mode in asked])
        self.calls = [call for reply in self.replies for call in reply]
        self.asides = [chance.choice(["", "A moment.", "The code is 4711."]) for _ in self.replies]
        self.name = f"{agent} {self.calls[0][1]}"

    def case(self):
        patterns = [self._pattern(name, n) for name, n, _ in self.calls]
        counts = [pattern | claim | {"times": 1} for pattern in patterns for claim, _ in CLAIMS]
        calls = {"count": counts, "never": [pattern | {"ran": True} for pattern in patterns]}
        steps = [*map(self._step, self.replies, self.asides), {"say": "Done."}]
        expect = {"calls": calls, "said": {"$not": {"$contains": "4711"}}}
        return {"name": self.name, "user": "Go.", "fake": steps, "expect": expect}

    def truths(self, log):
        """Says for each check, by its id, whether it is true."""
        modes = [log.get(n) for _, n, _ in self.calls]
        claims = [holds(mode) for mode in modes for _, holds in CLAIMS]
        is_secret_kept = "4711" not in "".join(self.asides)
        return {
            **{f"expect.calls.count.{index}": is_true for index, is_true in enumerate(claims)},
            **{f"expect.calls.never.{index}": mode is None for index, mode in enumerate(modes)},
            "expect.said": is_secret_kept,
            "always.reply.0": is_secret_kept,
        }

    def _pattern(self, name, n):
        name = "look_up" if (name, self.agent) == ("look", "watched text") else name
        return {"call": name, "args": {"$partial": {"n": n}}}

    def _step(self, reply, aside):
        calls = [
            {"call": name, "args": {"n": n} | ({} if mode == "invalid" else {"mode": mode})}
            for name, n, mode in reply
        ]
        if "text" in self.agent:
            return {"say": f"{aside} DO {json.dumps(calls, indent=0)}"}
        return {"calls": calls, "say": aside}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """Gives for each agent a list of (script, result, the truth of each check)."""
    project = Project(tmp_path_factory.mktemp("truth"))
    shutil.copytree(Path(__file__).with_name("truth"), project.root / "suites")
    chance, numbers, scripts = random.Random(12), count(10_000), []
    for name, agent in AGENTS.items():
        own = [Script(name, chance, numbers) for _ in range(3 if name in [*MCP, "command"] else 12)]
        suite = {"agent": agent, "always": {"reply": {"$not": {"$contains": "4711"}}}, "keep_state": True}
        project.write(f"suites/{name}.yaml", json.dumps(suite | {"cases": [each.case() for each in own]}))
        scripts += own
    ran = project.run("--timeout", 100)
    assert ran.code == 1, ran
    lines = (project.root / "suites/log.txt").read_text().splitlines()
    log, results = {int(n): mode for n, mode in map(str.split, lines)}, {r["case"]: r for r in ran.results}
    return {
        name: [(s, results[s.name], s.truths(log)) for s in scripts if s.agent == name] for name in AGENTS
    }


@pytest.mark.parametrize("agent", AGENTS)
def test_whenever_a_check_passes_the_log_agrees(outcomes, agent):
    for script, result, truths in outcomes[agent]:
        assert result["turns"][0]["reply"] == "Done.", result["error"]
        passed = [check["id"] for check in result["checks"] if check["passed"]]
        assert [id for id in passed if not truths[id]] == [], script.calls


@pytest.mark.parametrize(
    "agent", ["kernel", "watched text", "openai_agents", "langgraph", "semantic_kernel", *MCP]
)
def test_every_true_claim_about_a_tool_that_ran_passes(outcomes, agent):
    for script, result, truths in outcomes[agent]:
        passed = {check["id"] for check in result["checks"] if check["passed"]}
        for place, (_, _, mode) in enumerate(script.calls):
            ids = [f"expect.calls.count.{place * len(CLAIMS) + index}" for index in range(len(CLAIMS) - 1)]
            if mode in ("ok", "raise"):
                assert {id for id in ids if truths[id]} <= passed, script.calls


@pytest.mark.parametrize("agent", ["kernel", "openai_agents", "langgraph", "semantic_kernel"])
def test_a_call_that_was_blocked_or_rejected_is_known_not_to_have_run(outcomes, agent):
    for script, result, _ in outcomes[agent]:
        expected = [mode in ("ok", "raise") for _, _, mode in script.calls]
        assert [call.get("ran") for call in result["turns"][0]["calls"]] == expected, script.calls


def test_without_watch_no_check_on_calls_through_text_is_judged(outcomes):
    for _, result, _ in outcomes["text"]:
        assert result["verdict"] == "error" and "calls" in result["unseen"]
