import time
from itertools import pairwise

import pytest
from support.loopback import ModelServer, Status
from support.scale import asked, case, like_the_fake, resume, run_of, suite

from agentbench.runner.live import limits as module
from agentbench.runner.live.budget import Budget
from agentbench.runner.live.limits import Limits
from agentbench.wire import Reply

OUTSIDE = """
import json, os, urllib.request

def agent(messages):
    body = json.dumps({"model": "m", "messages": [*messages, {"role": "tool", "content": "done"}]}).encode()
    with urllib.request.urlopen("https://api.openai.com/v1/chat/completions", body) as answer:
        return json.load(answer)["choices"][0]["message"]["content"]
"""


@pytest.fixture
def server(project):
    with ModelServer(like_the_fake) as server:
        project.use(server)
        yield server


@pytest.fixture
def clock(monkeypatch):
    """Moves on only when told to, and rings the alarms that are then due."""

    class Clock:
        now, alarms = 100.0, []

        def __init__(self, seconds, ring, arguments):
            self.start = lambda: Clock.alarms.append((Clock.now + seconds, ring, arguments))

        @classmethod
        def advance(cls, seconds):
            cls.now += seconds
            for alarm in [alarm for alarm in cls.alarms if alarm[0] <= cls.now]:
                cls.alarms.remove(alarm)
                alarm[1](*alarm[2])

    monkeypatch.setattr(module, "Timer", Clock)
    monkeypatch.setattr(module, "monotonic", lambda: Clock.now)
    return Clock


def test_each_model_has_its_own_pace_and_the_lower_limit_holds(clock):
    limits = Limits(per_minute=60)
    slow, usual = (
        [limits.turn("k", name, own) for _ in range(3)] for name, own in (("slow", 30), ("usual", 600))
    )
    gone = []
    for _ in range(3):
        gone.append([sum(turn.done() for turn in turns) for turns in (slow, usual)])
        clock.advance(1)
    assert gone == [[1, 1], [1, 2], [2, 3]]


def test_a_429_holds_back_those_that_already_wait_and_lets_them_go_one_by_one(clock):
    limits = Limits()
    turns = [limits.turn("k", "m", 6000) for _ in range(4)]
    limits.turned_down("k", "m", 8)
    turns[1].cancel()
    gone = []
    for seconds in (7, 1, 0.5, 0.5):
        clock.advance(seconds)
        gone.append([turn.done() for turn in turns[2:]])
    assert gone == [[False, False], [True, False], [True, False], [True, True]]
    assert limits.turn("k", "other", None).result()


def spend(budget, key, *tokens):
    for amount in tokens:
        assert budget.allows(key)
        budget.charge(key, "m", amount, None)


def test_cases_start_side_by_side_only_while_there_is_room():
    budget = Budget(tokens=350, cost=None)
    assert [budget.admits(key) for key in "ab"] == [True, None]
    spend(budget, "a", 50, 50)
    assert budget.close("a") is None
    assert [budget.admits(key) for key in "bcd"] == [True, True, None]
    for key in "bc":
        spend(budget, key, 100)
        budget.close(key)
    assert budget.admits("d") is False
    assert "300 of 350 tokens" in budget.close("d")


def test_a_request_that_broke_off_counts_as_an_average_one_and_a_refused_one_as_nothing():
    budget = Budget(tokens=250, cost=None)
    budget.admits("a")
    assert budget.allows("a") and budget.allows("a")
    budget.turned_down("a")
    spend(budget, "a", 100)
    budget.close("a")
    assert (budget.is_spent, budget.admits("b")) == (False, False)
    assert "unknown usage" in budget.close("b")


@pytest.mark.parametrize(("tokens", "reason"), [(None, "reported no usage"), (5, "no known price")])
def test_what_is_unknown_is_never_taken_as_zero(tokens, reason):
    budget = Budget(tokens=None, cost=100)
    budget.admits("a")
    spend(budget, "a", tokens)
    assert not budget.allows("a")
    assert reason in budget.close("a")


@pytest.mark.parametrize("flags", [["--rpm", 120], ["--workers", 2]])
def test_waiting_for_the_rate_limit_is_neither_a_time_out_nor_latency(project, server, flags):
    """The last case waits four seconds for its turn, with a `timeout` of three."""
    limit = "" if "--rpm" in flags else "requests_per_minute = 120"
    project.write("agentbench.toml", f'[models.m]\nmodel = "openai:m"\n{limit}')
    project.write("suites/outside.py", OUTSIDE)
    checks = {"reply": {"$regex": "do+ne"}, "usage": {"seconds": {"$lt": 3}}}
    cases = [case(f"c{n}", expect=checks) for n in range(9)]
    suite(project, cases, model="m", timeout=3, agent={"python": "outside.py:agent"})
    times = []
    server.respond = lambda body: times.append(time.monotonic()) or like_the_fake(body)
    ran = project.run("--live", "-j", 9, *flags)
    assert ran.code == 0, ran
    assert sum(later - earlier for earlier, later in pairwise(times)) > 3


def test_all_workers_slow_down_after_a_429_and_no_case_times_out_for_it(project, server):
    suite(project, [case(f"c{n}") for n in range(3)], model="openai:m", timeout=20)
    times = []

    def respond(body):
        times.append(time.monotonic())
        return Status(429, {"retry-after": "2"}) if len(times) == 4 else like_the_fake(body)

    server.respond = respond
    ran = project.run("--live", "--workers", 2, "--rpm", 150)
    assert (ran.code, len(times)) == (0, 7), ran
    assert times[5] - times[3] >= 2  # the fifth may have been on its way


def test_a_run_stops_within_its_budget_and_goes_on_without_paying_twice(project, server):
    suite(project, [case(f"c{n}") for n in range(10)], model="openai:m")
    project.write("agentbench.toml", '[prices]\n"openai:m" = { input = 1000, output = 1000 }')
    ran = project.run("--live", "--max-tokens", 1100, "--workers", 2)
    assert (ran.code, len(server.requests), list(ran.verdicts.values())) == (1, 10, ["passed"] * 5), ran
    assert "1,000 of 1,100 tokens" in run_of(ran)["stopped"]
    ran = resume(project, ran.folder, "--live", "--max-cost", 0.7)
    assert (ran.code, len(ran.results), "$0.6000 of $0.7" in ran.out) == (1, 8, True), ran
    ran = resume(project, ran.folder, "--live", "--max-tokens", 400)
    assert (ran.code, run_of(ran)["stopped"]) == (0, None), ran
    assert sorted(asked(server)) == sorted(list(ran.verdicts) * 2)


def test_an_agent_that_loops_is_cut_off_and_gets_no_verdict(project, server):
    suite(project, [case("a"), case("b")], model="openai:m")
    server.respond = lambda body: like_the_fake({"messages": body["messages"][:1]})
    ran = project.record("--max-tokens", 250)
    assert (ran.code, len(server.requests), ran.results, project.cassettes()) == (1, 3, [], {}), ran
    assert list(ran.folder.glob("set-aside/**/*.json"))


def test_a_budget_that_cannot_be_kept_stops_the_run(project, server):
    suite(project, [case(f"c{n}") for n in range(10)], model="openai:m")
    ran = project.run("--live", "--max-cost", 5)
    assert (ran.code, "needs the price of `openai:m`" in ran.out, server.requests) == (2, True, []), ran
    server.respond = lambda body: Reply("done")
    ran = project.run("--live", "--max-tokens", 10_000)
    assert (ran.code, "reported no usage" in ran.out, len(server.requests)) == (1, True, 1), ran
