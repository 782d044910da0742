import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.checks import call, flaws, judge, load, talk, turn

from agentbench import extensions, patterns
from agentbench.checks import matchers
from agentbench.checks.matchers import matches
from agentbench.checks.matchers.base import OPERATORS
from agentbench.checks.matchers.differences import differences

HOLDS, FAILS, CANNOT_APPLY = True, False, None
TABLE = [
    ("4", 4.0, HOLDS),
    ("4", "4", FAILS),
    ("1", True, FAILS),
    ("false", 0, FAILS),
    ("null", None, HOLDS),
    ("'yes'", True, CANNOT_APPLY),
    ("'no'", True, FAILS),
    ("{$icontains: can't pay}", "I can\u2019t\u00a0pay.", HOLDS),
    ("null", "", FAILS),
    ("{a: 1}", {"a": 1, "b": 2}, FAILS),
    ("{a: null}", {}, FAILS),
    ("{}", [], FAILS),
    ("{contains: a}", "a", CANNOT_APPLY),
    ("{contains: a}", {"contains": "a"}, HOLDS),
    ("{type: a}", "a", FAILS),
    ("[1, 2]", [2, 1], FAILS),
    ("[[1]]", [[True]], FAILS),
    ("{$eq: {$gt: 1}}", {"$gt": 1}, HOLDS),
    ("{$eq: {a: [1]}}", {"a": [True]}, FAILS),
    ("{a: {$any: true}}", {"a": None}, HOLDS),
    ("{a: {$any: true}}", {}, FAILS),
    ("{a: {$not: 1}}", {}, FAILS),
    ("{$partial: {a: 1}}", {"a": 1, "b": 2}, HOLDS),
    ("{$partial: {a: {b: 1}}}", {"a": {"b": 1, "c": 2}}, FAILS),
    ("{$partial: {$top: 1}}", {"$top": 1}, HOLDS),
    ("{$partial: {a: 1}}", "a", CANNOT_APPLY),
    ("{a: {$optional: 1}}", {}, HOLDS),
    ("{a: {$optional: 1}}", {"a": None}, FAILS),
    ("{a: {$one_of: [2, {$optional: 1}]}}", {}, HOLDS),
    ("{$one_of: [a, {$gt: 1}]}", "a", HOLDS),
    ("{$one_of: [a, {$gt: 1}]}", "b", CANNOT_APPLY),
    ("{$all: [{$type: number}, {$gt: 1}]}", "b", FAILS),
    ("{$gt: 1, $lt: 3}", 3, FAILS),
    ("{$gte: 1, $lte: 1}", 1.0, HOLDS),
    ("{$gt: 1}", "5", CANNOT_APPLY),
    ("{$gt: 0}", True, CANNOT_APPLY),
    ("{$gt: 0}", float("nan"), CANNOT_APPLY),
    ("{$contains: b}", "abc", HOLDS),
    ("{$contains: b}", ["abc"], FAILS),
    ("{$contains: 1}", [True], FAILS),
    ("{$contains: {$gt: 1}}", [0, 2], HOLDS),
    ("{$contains: 4}", "4", CANNOT_APPLY),
    ("{$contains: a}", {"a": 1}, CANNOT_APPLY),
    ("{$icontains: STRASSE}", "Die Straße", HOLDS),
    ("{$icontains: A}", ["a"], HOLDS),
    ("{$iequals: CAFÉ}", "cafe\u0301", HOLDS),
    ("{$iequals: cafe}", "café", FAILS),
    ("{$iequals: '1'}", 1, CANNOT_APPLY),
    ("{$regex: b+}", "abbc", HOLDS),
    ("{$regex: '^b'}", "ab", FAILS),
    ("{$regex: '1'}", 1, CANNOT_APPLY),
    ("{$approx: 1, $tolerance: 0.1}", 1.1, HOLDS),
    ("{$approx: 1, $tolerance: 0.1}", 1.11, FAILS),
    ("{$approx: 0.3}", 0.1 + 0.2, HOLDS),
    ("{$approx: 1.5}", 10**400, FAILS),
    ("{$approx: 1, $tolerance: 0}", True, CANNOT_APPLY),
    ("{$len: 2}", "ab", HOLDS),
    ("{$len: {$gt: 1}}", [1], FAILS),
    ("{$len: 1}", 5, CANNOT_APPLY),
    ("{$unordered: [{$any: true}, 1]}", [1, 2], HOLDS),
    ("{$unordered: [1, 1]}", [1, 2], FAILS),
    ("{$unordered: [{$gt: 1}]}", ["a"], CANNOT_APPLY),
    ("{$type: integer}", 4.0, HOLDS),
    ("{$type: number}", True, FAILS),
    ("{$type: [string, null]}", None, HOLDS),
    ("{$json: {a: 1}}", '{"a": 1}', HOLDS),
    ("{$json: null}", "null", HOLDS),
    ("{$json: {a: 1}}", "prose", CANNOT_APPLY),
    ("{$json: {$any: true}}", "NaN", CANNOT_APPLY),
    ("{$json: {a: 1}}", {"a": 1}, CANNOT_APPLY),
    ("{$schema: {type: object, required: [a]}}", {"a": 1}, HOLDS),
    ("{$schema: {type: object, required: [a]}}", "text", FAILS),
    ("{$schema: {required: [a]}}", "text", CANNOT_APPLY),
    ("{$schema: {pattern: '^a'}}", "ba", FAILS),
    ("{$schema: {format: date-time}}", "2027-01-02T10:00:00Z", HOLDS),
    ("{$schema: {format: date-time}}", "soon", FAILS),
    ("{$schema: {patternProperties: {^x: {const: 1}}, additionalProperties: false}}", {"x1": 1}, HOLDS),
    ("{$schema: {patternProperties: {^x: {const: 1}}, additionalProperties: false}}", {"y": 1}, FAILS),
    ("{$schema: {items: {$ref: '#/$defs/n'}, $defs: {n: {type: number}}}}", [1, "2"], FAILS),
]


@pytest.mark.parametrize(("text", "value", "outcome"), TABLE, ids=[row[0] for row in TABLE])
def test_a_matcher_and_its_negation(text, value, outcome):
    matcher = load(text)
    assert flaws({"state": {"x": matcher}}) == []
    assert matches(matcher, value) is (outcome is HOLDS)
    assert matches({"$not": matcher}, value) is (outcome is FAILS)
    assert matches({"$not": {"$not": matcher}}, value) is (outcome is HOLDS)
    assert bool(list(differences(matcher, value))) is (outcome is not HOLDS)


VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.5, "", "a", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner, max_size=2),
    max_leaves=4,
)
MATCHERS = st.recursive(
    st.sampled_from([load(row[0]) for row in TABLE]),
    lambda inner: (
        st.dictionaries(st.sampled_from(["$not", "$contains", "$json"]), inner, min_size=1, max_size=1)
        | st.dictionaries(
            st.sampled_from(["$one_of", "$all", "$unordered"]), st.tuples(inner, inner).map(list)
        )
        | st.dictionaries(st.sampled_from("ab"), inner)
    ),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(MATCHERS, VALUES)
def test_every_mismatch_is_explained_and_widening_only_catches_more(matcher, value):
    assert matches(matcher, value) is not bool(list(differences(matcher, value)))
    assert not matches(matcher, value) or matchers.fit(matcher, value, wide=True) is True


@pytest.mark.parametrize("wrap", ["{$regex: '%s'}", "{$schema: {pattern: '%s'}}"])
def test_a_runaway_regex_ends_at_the_deadline(wrap, monkeypatch):
    reply = {"reply": load(wrap % "^(a|aa)+$")}
    assert flaws(reply) == []
    monkeypatch.setattr(patterns, "seconds_left", lambda: 0.01)
    evaluation = judge(talk(turn(reply="a" * 80 + "!")), reply)
    assert (evaluation.verdict, evaluation.error.kind) == ("error", "timeout")


def test_a_schema_that_refers_to_itself_is_an_error():
    assert judge(talk(turn()), "reply: {$schema: {$ref: '#'}}").verdict == "error"


def test_a_package_adds_a_matcher(tmp_path, monkeypatch, request):
    info = tmp_path / "more_matchers-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: more-matchers\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[agentbench.matchers]\nwords = more_matchers:words\n")
    (tmp_path / "more_matchers.py").write_text("def words(n, text): return len(text.split()) == int(n)")
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: OPERATORS.pop("$words", None))
    extensions.installed.cache_clear()
    transcript = talk(turn(reply="two words"))
    assert judge(transcript, "reply: {$words: 2}").verdict == "passed"
    assert judge(transcript, "reply: {$words: 3}").verdict == "failed"
    assert "`$words` raised" in judge(transcript, "reply: {$not: {$words: x}}").error.message


@pytest.mark.parametrize(
    "check", ["state: {n: {gt: 1}}", "state: {n: {$not: {gt: 1}}}", "calls: {never: [pay: {n: {gt: 1}}]}"]
)
def test_a_forgotten_dollar_fails_and_is_named(check):
    [failed] = judge(talk(turn(call("pay", {"n": 5}), state={"n": 5})), check).checks
    assert not failed.passed and "start with `$`, as in `$gt`" in failed.message
