from support.journals import result

from agentbench.analysis.coverage import Coverage

BOOK = {"name": "book", "plugin": "tables", "enums": {"where": ["in", "out"], "size": [0, 1]}}


def rows(*trials):
    coverage = Coverage()
    for suite, tools, calls in trials:
        turn = {"calls": [{"name": "book", "plugin": "tables", "args": {}, "error": None} | c for c in calls]}
        coverage.add(result("m", 1, suite=suite, turns=[turn], **({"tools": tools} if tools else {})))
    return coverage.rows()


def test_a_tool_that_was_only_offered():
    assert rows(("s", [{"name": "idle", "enums": {"unit": ["c"]}}], [])) == [
        {
            "suite": "s",
            "tool": "idle",
            "plugin": None,
            "offered": True,
            "calls": 0,
            "args_checked": False,
            "enums": [{"argument": "unit", "seen": [], "unseen": ["c"]}],
            "failure_tried": False,
        }
    ]


def test_later_results_add_to_the_tools_of_their_suite():
    first, second = rows(
        ("s", [BOOK], [{"args": {"where": "out"}, "args_checked": True}]),
        ("s", None, [{"args": "{oops", "error": "not JSON"}]),
        ("s", [BOOK | {"enums": {"where": ["out", "roof"]}}], [{}]),
        ("t", [BOOK], [{}]),
    )
    assert (first["calls"], first["args_checked"], first["failure_tried"]) == (3, True, True)
    assert first["enums"][0] == {"argument": "where", "seen": ["out"], "unseen": ["in", "roof"]}
    assert (second["calls"], second["args_checked"], second["failure_tried"]) == (1, False, False)


def test_enum_values_are_seen_in_lists_and_by_json_type():
    (row,) = rows(
        ("s", [BOOK], [{"args": {"where": ["in", {"x": 1}], "size": True}}, {"args": {"size": 0.0}}])
    )
    assert [(enum["seen"], enum["unseen"]) for enum in row["enums"]] == [(["in"], ["out"]), ([0], [1])]


def test_a_made_up_tool_is_not_offered():
    assert [(r["tool"], r["offered"]) for r in rows(("s", [BOOK], [{"name": "fly"}]))] == [
        ("book", True),
        ("fly", False),
    ]
