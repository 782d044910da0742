"""The pairing of calls, against trying every way."""

from itertools import pairwise, permutations, product

from hypothesis import given, settings
from hypothesis import strategies as st
from support.checks import call, judge, talk, turn

FORMS = st.sampled_from(["exactly", "in_order", "any_order", "includes"])
CALLS = st.tuples(st.integers(0, 2), st.sampled_from([None, None, "raised", "stub"]))
REPLIES = st.lists(st.lists(CALLS, min_size=1, max_size=3), min_size=1, max_size=3)
ERRORS = {"must": {"error": True}, "may": {"error": {"$optional": "boom"}}, None: {}}


@st.composite
def lists_for(draw, made):
    """Patterns that are near the calls, so that both verdicts are common."""
    chosen = draw(st.permutations(made) | st.just(made))[draw(st.integers(0, len(made) - 1)) :][:5]
    errors = {True: st.sampled_from(["must", "may", None]), False: st.sampled_from(["may", None])}
    return [({n} | draw(st.sets(st.integers(0, 2))), draw(errors[bool(error)])) for n, error, _ in chosen]


def excused_by_each_pairing(form, patterns, made):
    if form in ("exactly", "any_order") and len(patterns) != len(made):
        return
    for picked in permutations(range(len(made)), len(patterns)):
        pairs = [(*pattern, *made[i]) for pattern, i in zip(patterns, picked, strict=True)]
        fitting = all(n in allowed and (error or wanted != "must") for allowed, wanted, n, error, _ in pairs)
        ordered = all(one[-1] <= other[-1] for one, other in pairwise(pairs))
        if fitting and (ordered or form in ("any_order", "includes")):
            yield frozenset(i for i, (_, wanted) in zip(picked, patterns, strict=True) if wanted)


def built(n, error):
    return call("f", {"n": n}, **({"error": "boom", "error_by_stub": error == "stub"} if error else {}))


@settings(derandomize=True, deadline=None, max_examples=600)
@given(
    REPLIES.filter(lambda replies: sum(map(len, replies)) <= 6),
    st.lists(FORMS, min_size=1, max_size=2),
    st.data(),
)
def test_against_brute_force(replies, forms, data):
    made = [(n, error, round) for round, reply in enumerate(replies) for n, error in reply]
    lists = [(form, data.draw(lists_for(made))) for form in forms]
    ways = [set(excused_by_each_pairing(form, patterns, made)) for form, patterns in lists]
    raised = {i for i, (_, error, _) in enumerate(made) if error == "raised"}
    passes = any(raised <= frozenset().union(*way) for way in product(*ways))

    def written(allowed, wanted):
        return {"call": "f", "args": {"n": {"$one_of": sorted(allowed)}}, **ERRORS[wanted]}

    first, *second = ({"calls": {form: [written(*each) for each in patterns]}} for form, patterns in lists)
    transcript = talk(turn(*([built(*each) for each in reply] for reply in replies)))
    evaluation = judge(transcript, first, whole=second[0] if second else None)
    assert [check.passed for check in evaluation.checks[: len(ways)]] == [bool(way) for way in ways]
    assert evaluation.verdict == ("passed" if passes else "failed")
