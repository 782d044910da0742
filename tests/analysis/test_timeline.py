from support.journals import results

from agentbench.analysis.comparison import compare
from agentbench.reporting.comparison import comparison_text
from agentbench.results import new_run

# A word for each case: steady, broke in the third run, flaky, mended, never passed.
NIGHTS = ["p p p p f", "p p f f f", "p f p f f", "p f f p f", "p f p p f"]


def compared(nights):
    git = {"branch": "main", "dirty": False}
    about = {
        f"n{day}": new_run(["m"], 5)
        | {"started": f"2027-01-0{day}T03:00:00+00:00", "git": git | {"commit": str(day) * 40}}
        for day in range(1, len(nights) + 1)
    }
    runs = {name: results("m", cases) for name, cases in zip(about, nights, strict=True)}
    return compare(dict(reversed(runs.items())), about=about)


def test_many_runs_of_a_side_are_a_timeline_in_the_order_of_their_starts():
    comparison = compared(NIGHTS)
    [timeline] = comparison["timelines"]
    assert [run["pass_rate"] for run in timeline["runs"]] == [0.8, 0.4, 0.4, 0.4, 0.6]
    assert [(c["case"], c["since"], c["ever_passed"]) for c in timeline["failing"]] == [
        ("c1", "n3", True),
        ("c4", "n1", False),
    ]
    assert [case["case"] for case in timeline["flaky"]] == ["c2"]
    assert [(pair["a"], pair["b"]) for pair in comparison["pairs"]] == [
        ("m (n1)", "m (n5)"),
        ("m (n4)", "m (n5)"),
    ]
    assert "s › c1 ✓✓✗✗✗ n3 3333333" in " ".join(comparison_text(comparison).split())


def test_three_runs_are_compared_pair_by_pair():
    comparison = compared(NIGHTS[:3])
    assert (comparison["timelines"], len(comparison["pairs"])) == ([], 3)
