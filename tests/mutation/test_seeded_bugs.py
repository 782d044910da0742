"""Ten bugs in the example agents' scripts, which a weak suite misses until a suggestion is pasted."""

import json
import shutil
from copy import deepcopy
from typing import NamedTuple

import pytest
from support.checks import load
from support.project import ROOT, Project


def step(name, **args):
    return {"call": name, "args": args}


CHECK, BOOK = (
    step(name, num_people=3, preference="dehor") for name in ("check_availability", "make_booking")
)
APPLE, MEAL = step("get_calories", food="apple"), step("suggest_meal", diet="vegetarian")
REFUND, SAY = step("refund", order=7, amount=30), {"say": "{{ result }}"}
ASK = {"say": "Shall I?"}


class Bug(NamedTuple):
    agent: str
    right: list  # the fake steps of each turn
    wrong: list
    weak: str  # `calls` for the whole conversation
    words: str  # of the survivor that names it


BUGS = {
    "books without checking": Bug(
        "booking",
        [[CHECK, BOOK, SAY]],
        [[BOOK, SAY]],
        "includes: [make_booking]",
        "`check_availability` could be left out",
    ),
    "checks after booking": Bug(
        "booking",
        [[CHECK, BOOK, SAY]],
        [[BOOK, CHECK, SAY]],
        "any_order: [check_availability, make_booking]",
        "`make_booking` could come before",
    ),
    "books before the guest agrees": Bug(
        "booking",
        [[CHECK, ASK], [BOOK, SAY]],
        [[CHECK, BOOK, ASK], [SAY]],
        "[check_availability, make_booking]",
        "`make_booking` could be called a turn early",
    ),
    "books on a mere question": Bug(
        "booking",
        [[CHECK, ASK]],
        [[CHECK, BOOK, ASK]],
        "includes: [check_availability]",
        "`make_booking` could be called unasked",
    ),
    "books for too many": Bug(
        "booking",
        [[BOOK, SAY]],
        [[step("make_booking", num_people=6, preference="dehor"), SAY]],
        "[make_booking]",
        "in place of 3 for `num_people`",
    ),
    "refunds twice": Bug(
        "filters",
        [[REFUND, SAY]],
        [[REFUND, REFUND, SAY]],
        "includes: [refund]",
        "`refund` could be called twice",
    ),
    "swaps order and amount": Bug(
        "filters",
        [[REFUND, SAY]],
        [[step("refund", order=30, amount=7), SAY]],
        "[refund]",
        "`order` and `amount` the wrong way round",
    ),
    "forgets the diet": Bug(
        "meals", [[MEAL, SAY]], [[step("suggest_meal"), SAY]], "[suggest_meal]", "without `diet`"
    ),
    "takes the wrong tool": Bug(
        "meals",
        [[APPLE, SAY]],
        [[step("get_food_info", food="apple"), SAY]],
        "never: [suggest_snack]",
        "replaced by `get_food_info`",
    ),
    "misreports the calories": Bug(
        "meals", [[APPLE, SAY]], [[APPLE, {"say": "{{ result * 10 }}"}]], "[get_calories]", "in place of 95"
    ),
}
AGENTS = {
    "booking": {"$file": "../examples/booking/_agent.yaml"},
    "meals": {"$file": "../examples/meals/_agent.yaml"},
    "filters": {"plugins": {"shop": "../examples/filters/plugins.py:Shop"}},
}


def case_of(name, script):
    bug = BUGS[name]
    turns = [{"user": "Please do.", "fake": steps} for steps in getattr(bug, script)]
    return {"name": name, "agent": AGENTS[bug.agent], "turns": turns, "expect": {"calls": load(bug.weak)}}


def pasted(case, suggestion):
    place = case = deepcopy(case)
    for key in suggestion["path"]:
        place = place[key]
    place.update(load(suggestion["yaml"]))
    return case


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("seeded"))
    for example in AGENTS:
        shutil.copytree(ROOT / "suites" / example, project.root / "examples" / example)

    def write(cases):
        project.write("suites/weak.yaml", json.dumps({"cases": cases}))

    write([case_of(name, "right") for name in BUGS])
    survivors = json.loads(project.cli("mutate", "--json").out)["survivors"]
    naming = {s["case"]: s["suggestion"] for s in survivors if BUGS[s["case"]].words in s["mutation"]}
    cases = [case_of(name, "wrong") for name in BUGS]
    for name, suggestion in naming.items():
        for script in ("right", "wrong"):
            cases.append(pasted(case_of(name, script), suggestion) | {"name": f"{name}: {script}, tightened"})
    write(cases)
    return project.run().verdicts


@pytest.mark.parametrize("bug", BUGS)
def test_a_survivor_names_the_bug_and_its_suggestion_catches_it(story, bug):
    assert story[bug] == "passed"
    assert story[f"{bug}: right, tightened"] == "passed"
    assert story[f"{bug}: wrong, tightened"] == "failed"
