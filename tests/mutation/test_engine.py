import json
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.checks import call, expect, load, talk, turn

from agentbench.checks import Expectations, evaluate, unknown_tools
from agentbench.documents import dump
from agentbench.kernel.validation import schema_validator
from agentbench.mutation import mutate, summarise
from agentbench.mutation.summary import for_report
from agentbench.specs import validate
from agentbench.suite.spec import SuiteSpec
from agentbench.transcript import Finding, Tool
from agentbench.values import equal


def tool(name, optional=(), **types):
    properties = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in types.items()}
    schema = {"properties": properties, "required": [key for key in types if key not in optional]}
    return Tool(name, None, schema, schema_validator(name, schema))


TOOLS = [
    tool("find", order="integer"),
    tool(
        "refund", ["notify"], order="integer", amount="number", notify={"type": "boolean", "default": False}
    ),
    tool("ship", origin="string", to="string", speed={"enum": ["fast", "slow"]}),
    tool("cancel", order="integer"),
]


def ran(name, **args):
    return call(name, args, received=args)


def find():
    return ran("find", order=7)


def refund(**changes):
    return ran("refund", **{"order": 7, "amount": 30, "notify": True} | changes)


def ship(**changes):
    return ran("ship", **{"origin": "Rome", "to": "Oslo", "speed": "slow"} | changes)


def shop(first=None, second=None, third=None, reply="Refunded 30 euros."):
    return talk(
        turn(*first or [], reply="Shall I?"),
        turn(*second or [find(), refund()], reply=reply),
        turn(*third or [ship()]),
        tools=TOOLS,
    )


def expectations(case, **options):
    turns = [expect(each.get("expect")) for each in case.get("turns", ())]
    return Expectations(turns, expect(case.get("expect")), **options)


def pasted(case, *suggestions):
    case = deepcopy(case)
    for suggestion in dict.fromkeys(suggestions):
        place = case
        for key in suggestion.path:
            place = place[key]
        [(key, value)] = load(suggestion.yaml).items()
        assert (key in place) is suggestion.replaces or key == "expect"
        place[key] = place[key] | value if key == "expect" and key in place else value
    return case


WEAK = load("""
turns:
  - {}
  - expect: {calls: {includes: [refund]}, reply: {$icontains: refunded}}
  - expect: {calls: [ship]}
""")
BUGS = {
    "refunds twice": (shop(second=[find(), refund(), refund()]), "repeated", "refund"),
    "skips the look-up": (shop(second=[refund()]), "dropped", "find"),
    "refunds before looking": (shop(second=[refund(), find()]), "reordered", "refund"),
    "acts before the user agrees": (shop(first=[find()], second=[refund()]), "early", "find"),
    "cancels instead of looking": (shop(second=[ran("cancel", order=7), refund()]), "replaced", "find"),
    "also cancels": (shop(second=[find(), refund(), ran("cancel", order=7)]), "added", "cancel"),
    "does not notify": (
        shop(second=[find(), ran("refund", order=7, amount=30)]),
        "missing_argument",
        "refund",
    ),
    "refunds cents": (shop(second=[find(), refund(amount=3000)]), "other_value", "refund"),
    "ships backwards": (shop(third=[ship(origin="Oslo", to="Rome")]), "swapped", "ship"),
    "misreports the sum": (shop(reply="Refunded 300 euros."), "other_number", None),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_survivor_names_a_seeded_bug_and_its_suggestion_catches_it(bug):
    buggy, cause, name = BUGS[bug]
    assert evaluate(expectations(WEAK), buggy).verdict == "passed"
    survivors = mutate(expectations(WEAK), shop(), []).survivors
    survivor = next(
        each for each in survivors if (each.cause, each.tool, each.turn > 1) == (cause, name, True)
    )
    tightened = expectations(pasted(WEAK, survivor.suggestion))
    assert evaluate(tightened, shop()).verdict == "passed"
    assert evaluate(tightened, buggy).verdict == "failed"


@pytest.mark.parametrize(
    "calls",
    [
        "[find, refund]",
        "{never: [cancel]}",
        "{in_order: [refund]}",
        "{only: [find, refund, ship]}",
        "{among: [refund], exactly: [refund]}",
        "{among: [cancel], exactly: []}",
        "{any_order: [find, {call: refund, args: {$partial: {amount: {$gt: 0}}}, result: ok}]}",
        "{includes: [{refund: {$schema: {required: [order]}}}], count: [{call: find, times: {$lt: 9}}]}",
    ],
)
def test_pasting_every_suggestion_leaves_no_survivor(calls):
    case = {"turns": [{"expect": {"calls": []}}, {"expect": {"calls": load(calls)}}, {}]}
    survivors = mutate(expectations(case), shop(), []).survivors
    tightened = expectations(pasted(case, *(each.suggestion for each in survivors)))
    after = mutate(tightened, shop(), [])
    assert survivors
    assert (after.not_mutated, after.survivors) == (None, [])
    assert not any(unknown_tools(each, TOOLS) for each in tightened.turns)
    assert evaluate(tightened, shop(reply="That is €30 back on your card.")).verdict == "passed"


VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, 1, 1.0, 1e22, "", "1", "no", "a: b", "it's \\d", "\x85\n😀", "something else"]
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner, max_size=2),
    max_leaves=3,
)
CALLS = st.tuples(st.sampled_from(["find", "cancel"]), st.dictionaries(st.sampled_from("ab"), VALUES))
TURNS = st.lists(st.lists(st.lists(CALLS, min_size=1, max_size=2), max_size=3), min_size=1, max_size=2)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(TURNS)
def test_an_exact_case_catches_every_mutant(turns):
    made = [
        turn(*([call(*each) for each in reply] for reply in replies), reply="9 or 9.5") for replies in turns
    ]
    exact = [
        expect(
            {"calls": [{name: args} for reply in replies for name, args in reply[::-1]], "reply": "9 or 9.5"}
        )
        for replies in turns
    ]
    found = mutate(Expectations(exact), talk(*made, tools=TOOLS), [])
    assert found.calls.caught and found.replies.caught
    assert (found.survivors, found.calls.unjudged) == ([], 0)


@settings(derandomize=True, deadline=None)
@given(VALUES)
def test_suggested_yaml_reads_back(value):
    data = {"calls": {"includes": [{"a": value}, "b"]}, "reply": value}
    assert equal(load(dump(data, compact=True)), data)


def causes(found):
    return {each.cause for each in found.survivors}


def test_no_mutant_means_the_same():
    transcript = talk(turn([find(), refund(order=30.0, notify=False)]), tools=TOOLS)
    found = mutate(Expectations([expect("reply: Done.")], allow_tool_errors=True), transcript, [])
    sentences = " ".join(each.sentence for each in found.survivors)
    assert "reordered" not in causes(found)
    assert "without `amount`" in sentences
    assert "without `notify`" not in sentences
    assert "`order` and `amount`" not in sentences


def test_arguments_that_the_tool_would_reject_are_caught():
    found = mutate(Expectations([expect("calls: [ship]")]), talk(turn(ship()), tools=TOOLS), [])
    assert causes(found) == {"other_value", "swapped", "empty_reply"}
    assert '"fast" in place of "slow"' in found.survivors[2].sentence


@pytest.mark.parametrize(
    ("text", "reply_is_judged"),
    [("state: {x: 1}", True), ("judge: fair", False), ("python: f", True)],
)
def test_what_cannot_be_judged_is_counted_apart(text, reply_is_judged):
    def results_are_fine(transcript):
        assert all(each.result == "ok" for each in transcript.calls)

    made = turn(find(), refund(), state={"x": 1}, findings={"fair": Finding(True, "")})
    case = Expectations([expect(text)], allow_tool_errors=True, functions={"f": results_are_fine})
    found = mutate(case, talk(made, tools=TOOLS), [])
    assert found.calls.unjudged >= 10
    assert "repeated" not in causes(found)
    assert found.replies.survived == reply_is_judged


def test_a_result_after_the_change_is_not_taken_for_granted():
    case = Expectations([expect("calls: {includes: [{call: refund, result: ok}]}")])
    found = mutate(case, talk(turn(find(), refund()), tools=TOOLS), [])
    assert "dropped" not in causes(found)
    assert found.calls.unjudged


def test_intended_freedoms_are_no_survivors_and_suggestions_leave_them():
    intended = validate(
        SuiteSpec, {"intended": load("[{repeated: find}, {other_value: refund.amount}, empty_reply]")}
    ).intended
    found = mutate(expectations(WEAK), shop(), intended)
    left = {each.intended for each in found.survivors}
    assert {"repeated: refund", "other_value: refund.order"} <= left
    assert left.isdisjoint({"repeated: find", "other_value: refund.amount", "empty_reply"})
    tightened = expectations(pasted(WEAK, *(each.suggestion for each in found.survivors)))
    after = mutate(tightened, shop(), intended)
    assert (after.survivors, after.calls.intended) == ([], 2)


def test_a_simulated_case_gets_its_suggestions_at_the_case():
    case = load("expect: {calls: {includes: [refund]}}")
    found = mutate(expectations(case), shop(), [])
    repeated = next(each for each in found.survivors if each.cause == "repeated")
    assert repeated.suggestion.path == ("expect",)
    assert (
        evaluate(expectations(pasted(case, repeated.suggestion)), BUGS["refunds twice"][0]).verdict
        == "failed"
    )


def test_the_summary():
    transcript = shop()
    failing = mutate(Expectations([expect("calls: [find]")]), transcript, [])
    weak = mutate(expectations(WEAK), transcript, [])
    assert transcript == shop()
    assert weak == mutate(expectations(WEAK), shop(), [])
    names = [{"suite": "s", "case": name} for name in "abc"]
    summary = json.loads(json.dumps(summarise(zip(names, [weak, failing, weak], strict=True))))
    assert summary["not_mutated"] == [{"suite": "s", "case": "b", "reason": "the case fails"}]
    assert summary["mutants"] == summary["calls"]["mutants"] + summary["replies"]["mutants"]
    assert summary["calls"]["score"] == weak.calls.caught / (weak.calls.caught + weak.calls.survived)
    assert [(each["case"], each["mutation"]) for each in summary["survivors"][:2]] == [
        (name, "`find` could be left out and this case would still pass.") for name in "ac"
    ]
    assert summary["survivors"][-1]["cause"] == "other_number"
    assert summarise([])["score"] is None


def test_a_rejected_call_survives_where_errors_are_allowed():
    case = {"expect": {"calls": {"includes": ["find"]}}}
    strict, lenient = (
        mutate(expectations(case, allow_tool_errors=allow), shop(), []) for allow in (False, True)
    )
    sentence = "`find` could be called without `order` and this case would still pass."
    assert sentence in [each.sentence for each in lenient.survivors]
    assert sentence not in [each.sentence for each in strict.survivors]


def test_the_report_holds_each_suggestion_once():
    found = mutate(expectations({"expect": {"calls": {"includes": ["find"]}}}), shop(), [])
    findings = summarise([({"suite": "s", "case": name, "model": "fake"}, found) for name in "ab"])
    texts = [each["suggestion"] for each in for_report(findings)["survivors"] if each["suggestion"]]
    assert len(texts) == 2 * len(found.suggestions) < len(found.survivors)


def test_a_call_may_overtake_only_read_only_calls_and_a_number_needs_no_check_for_text():
    def survivors(*read_only):
        checks = Expectations(whole=expect({"calls": {"includes": ["refund"]}}))
        transcript = talk(turn(find(), refund(), reply="Refunded 30."), tools=TOOLS)
        return {each.cause: each for each in mutate(checks, transcript, [], read_only=read_only).survivors}

    assert "reordered" in survivors("ship") and "reordered" not in survivors("find")
    assert survivors()["empty_reply"].suggestion.value == {"$regex": r"\b30\b"}


def test_an_intended_mutant_need_not_be_judged():
    checks = Expectations(whole=expect({"calls": {"never": [{"call": "find", "result": "gone"}]}}))
    transcript = talk(turn(call("find", {"order": 7}, result="here")), tools=TOOLS[:1])
    assert mutate(checks, transcript, []).calls.unjudged
    assert not mutate(checks, transcript, [], read_only=["find"]).calls.unjudged
