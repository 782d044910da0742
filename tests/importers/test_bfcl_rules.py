import pytest

from agentbench.checks import matches


@pytest.mark.parametrize(
    ("kind", "allowed", "passing", "failing"),
    [
        ("integer", [5, ""], [5], [5.0, "5", "", 6, None]),
        ("integer", [1], [1], [True]),
        ("float", [5.0], [5, 5.0], [5.000001, "5.0", 10**400]),
        ("float", [1.0], [1], [True]),
        ("boolean", [True], [True], [1, "true", False]),
        ("string", ["New York, NY"], ["new-york/ny", "NEWYORK^*_.NY"], ["New\tYork NY", "New York", ""]),
        ("string", ["-1.5", "it's", ""], ["15", 'IT"S', "", " "], [15, "its"]),
        ("any", ["5"], ["5"], [5]),
        ("array of float", [[1.0, 3.0]], [[1.0, 3.0]], [[1, 3], [3.0, 1.0], [1.0], []]),
        ("array of float", [[1.0, 3.0], ""], [[1, 3], []], [[1, 4], ""]),
        ("array of float", [[1, 3]], [[1, 3], [1.0, 3]], [[True, 3]]),
        ("tuple of string", [["A b", "c"]], [["ab", "C"]], [["c", "ab"], "ab"]),
        ("array of array", [[["A"], [1]]], [[["A"], [1.0]]], [[["a"], [1]]]),
        # The answer is of another type than the schema's: BFCL's "variables".
        ("array of float", ["data['x']"], ["data['x']"], ["DATA['x']", [1.0]]),
        ("string", ["", None, "a b"], [None, "a b", ""], ["ab"]),
        ("string", ["a", None], ["A"], [None]),
        ("integer", [2.0], [2, 2.0], ["2"]),
        (
            "dict",
            [{"to": ["A b"], "n": [1, ""], "deep": [{"k": "V"}, ""]}, ""],
            [{"to": "ab"}, {"to": "ab", "n": True, "deep": {"k": "V"}}],
            [{}, {"n": 1}, {"to": "ab", "x": 1}, {"to": "ab", "deep": {"k": "v"}}, ""],
        ),
        (
            "array of dict",
            [[{"k": ["a", "b"]}, {"k": ["c"]}], ""],
            [[{"k": "B"}, {"k": "c"}], []],
            [[{"k": "c"}, {"k": "a"}], [{"k": "a"}], ["k", "k"]],
        ),
        ("array of string", [], [], [[], [""]]),
    ],
)
def test_values(kind, allowed, passing, failing):
    assert [value for value in passing + failing if matches({"$bfcl": {kind: allowed}}, value)] == passing
