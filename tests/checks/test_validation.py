import jsonschema
import pytest
from support.checks import call, expect, flaws, load, talk, turn

from agentbench.checks import Expect, Expectations, agent_names, checked_arguments, unknown_tools
from agentbench.specs import FlawsError, validate
from agentbench.suite.schema import json_schema
from agentbench.suite.spec import SuiteSpec
from agentbench.transcript import Tool

INVALID = """
reply: {$contians: a} => reply.$contians => Did you mean `$contains`?
reply: {contains: a} => reply => start with `$`, as in `$contains`
reply: {status: ok} => reply => use `$json`
reply: [a, b] => reply => $one_of
said: {$not: {$one_of: [a, {regex: b}]}} => said.$not.$one_of.1 => as in `$regex`
speakers: {contains: Chef} => speakers => `speakers` is a list
usage: {cost: {lt: 1}} => usage.cost => as in `$lt`
calls: {count: [{call: a, times: {gt: 1}}]} => calls.count.0.times => as in `$gt`
reply: {$contains: a, b: 1} => reply.$contains => beside the plain key `b`
reply: {$contains: ""} => reply.$contains => checks nothing
reply: {$icontains: 4} => reply.$icontains => put it in quotes
reply: {$contains: 4} => reply.$contains => put it in quotes
said: {$not: {$contains: [a, b]}} => said.$not.$contains => a `$contains` for each
reply: {$not_contains: a} => reply.$not_contains => under `$not`
reply: {$not: {$regex: "\\bcode\\b"}} => reply.$not.$regex => backspace
reply: {$not: {$regex: '\\\\d+'}} => reply.$not.$regex => one backslash
reply: {$not: {$regex: /code/i}} => reply.$not.$regex => (?i)
reply: {$not: {$regex: /code/im}} => reply.$not.$regex => (?i)
reply: {$not: {$contains: "the code\\n"}} => reply.$not.$contains => `|-`
reply: {$any: true} => reply => cannot fail
reply: {$any: false} => reply.$any => takes `true`
reply: {$type: string} => reply => cannot fail
reply: {$not: 4} => reply => cannot fail
reply: {$one_of: [a, {$any: true}]} => reply => cannot fail
reply: {$one_of: [a, {$not: a}]} => reply => cannot fail
reply: {$regex: "("} => reply.$regex => not a regular expression
reply: {$regex: ".*"} => reply.$regex => fits every text
reply: {$regex: "yes|"} => reply.$regex => fits every text
reply: {$regex: "^(sure)?"} => reply.$regex => fits every text
reply: {$regex: "(?s)^.*$"} => reply.$regex => fits every text
reply: {$len: {$gte: 0}} => reply.$len => cannot fail
reply: {$len: long} => reply.$len => takes a number
reply: {$all: []} => reply.$all => checks nothing
reply: {$optional: a} => reply.$optional => no key here
reply: {$json: {$schema: {}}} => reply.$json.$schema => cannot fail
reply: {$schema: {title: x}} => reply.$schema => cannot fail
reply: {$schema: {type: string}} => reply => cannot fail
reply: {$schema: {minLength: 0}} => reply.$schema => cannot fail
reply: {$schema: {type: text}} => reply.$schema.type => not valid JSON Schema
reply: {$schema: {items: {minimun: 1}}} => reply.$schema.items.minimun => Did you mean `minimum`?
reply: {$schema: {format: emial}} => reply.$schema.format => Did you mean `email`?
reply: {$schema: {then: {const: 1}}} => reply.$schema.then => without `if`
reply: {$schema: {$ref: other.json}} => reply.$schema.$ref => Nothing is fetched
reply: => reply => is empty
state: {} => state => checks nothing
state: {a: {$tolerance: 1}} => state.a.$tolerance => needs `$approx`
state: {a: {$gt: "1"}} => state.a.$gt => takes a number
state: {a: {$gt: .nan}} => state.a.$gt => takes a number
state: {a: {$type: str}} => state.a.$type => Choose from: string
state: {a: {$optional: {$any: true}}} => state.a => cannot fail
state: {a: {$optional: true, $gt: 1}} => state.a.$optional => stands alone
state: {a: {$partial: {}}} => state.a => cannot fail
state: {a: {2: x}} => state.a.2 => must be text
state: {a: [{$optional: 1}]} => state.a.0.$optional => no key here
state: {$partial: {a: 1}} => state.$partial => a name belongs here
request: {$partial: {}} => request => cannot fail
speakers: {$type: array} => speakers => cannot fail
stop: max_round => stop => Did you mean `max_rounds`?
stop: {$not: max_round} => stop.$not => Did you mean `max_rounds`?
stop: {$one_of: [done,max_rounds,max_iterations,length,filtered,paused,max_turns]} => stop => cannot fail
usage: {tokens: 1} => usage.tokens => unknown key
usage: {cost: {$gte: 0}} => usage.cost => cannot fail
usage: {cost: null} => usage.cost => takes a number
judge: [] => judge => is empty
judge: [4] => judge => takes a criterion
judge: " " => judge => takes a criterion
python: => python => takes a `file.py:function`
calls: => calls => `calls: []`
calls: {} => calls => checks nothing
calls: {among: [a]} => calls => checks nothing
calls: {includes: []} => calls.includes => checks nothing
calls: {in_order: []} => calls.in_order => checks nothing
calls: {never: []} => calls.never => checks nothing
calls: {exactly: null} => calls.exactly => checks nothing
calls: {include: [a]} => calls.include => Did you mean `includes`?
calls: {among: [a], never: [b]} => calls.never.0 => hides every call of `b`
calls: {among: [a], only: [a]} => calls.only => cannot fail
calls: [{a: }] => calls.exactly.0.a => must be a mapping
calls: [{a: {}, b: {}}] => calls.exactly.0 => does not name one call
calls: [{call: a, arg: {}}] => calls.exactly.0.arg => Did you mean `args`?
calls: [{a: {n: {$gtt: 1}}}] => calls.exactly.0.a.n.$gtt => Did you mean `$gt`?
calls: {never: [{a: amount}]} => calls.never.0.a => cannot fail
calls: {never: [{a: {n: {$gt: 9, $lt: 1}}}]} => calls.never.0.a => cannot fail
calls: {count: [{call: a}]} => calls.count.0 => `times` is missing
calls: {count: [{call: a, times: {$gte: 0}}]} => calls.count.0.times => cannot fail
calls: {count: [{call: a, times: {$one_of: [0, {$gt: 0}]}}]} => calls.count.0.times => cannot fail
calls: {count: [{call: a, times: true}]} => calls.count.0.times => takes a number
calls: {requires: [{call: a}]} => calls.requires.0 => needs `after` or `user`
calls: {requires: [{call: a, user: {$any: true}}]} => calls.requires.0.user => cannot fail
calls: {requires: [{call: a, user: x, same: [n]}]} => calls.requires.0.same => needs `after`
"""

VALID = """
calls: []
calls: {only: [], any_order: []}
calls: [a, {p.b: {n: {$any: true}, m: {$partial: {}}}}, {call: c, result: null, error: null, agent: X}]
calls: [{call: {n: 1}}, {call: a, args: '{"cut'}]
calls: {count: [{call: a, args: {n: 1}, times: 0}, {call: {a: {n: 1}}, times: {$not: 7}}]}
calls: {requires: [{call: {b: {n: 1}}, after: {call: a, result: true}, same: [n]}], among: [b]}
reply: ""
reply: {$regex: "^$"}
reply: {$regex: "^(?!.*sorry)"}
reply: {$regex: "^[^@]*$"}
reply: {$json: {$any: true}}
reply: {$len: {$gt: 0}}
state: {a.b: null, c: {$any: true}, d: {$optional: {$not: {$any: true}}}}
state: {a: {$schema: {properties: {minimun: {const: {unknown: 1}}}}}}
replies: {Writer: {$any: true}}
usage: {cost: {$gt: 0}, tool_calls: 0}
stop: {$not: done}
{judge: Is polite., python: [a.py:f, a.py:g], speakers: [A, B]}
"""


@pytest.mark.parametrize("row", INVALID.strip().splitlines())
def test_invalid(row):
    text, path, words = row.split(" => ")
    [flaw] = flaws(text)
    assert ".".join(map(str, flaw.path)).startswith(path)
    assert words in f"{flaw.message} {flaw.hint}"


@pytest.mark.parametrize("text", VALID.strip().splitlines())
def test_valid_also_by_the_json_schema(text):
    assert not expect(text).is_empty
    jsonschema.validate(load(text), json_schema(Expect))


@pytest.mark.parametrize("text", ["rply: a", "reply_: 1", "calls: a", "calls: {never: [3]}", "stop: end"])
def test_the_json_schema_refuses(text):
    assert not jsonschema.Draft202012Validator(json_schema(Expect)).is_valid(load(text))


def test_all_flaws_come_at_once():
    assert len(flaws("{calls: [{a: {n: {$x: 1}, m: {$y: 1}}}, 3], reply: {$z: 1}, stat: {}}")) == 5


def test_deep_nesting_is_refused():
    matcher = 1
    for _ in range(2000):
        matcher = [matcher]
    assert "levels deep" in flaws({"state": {"a": matcher}})[0].message


def test_an_empty_expect_has_no_check():
    assert expect("{}").is_empty


TOOLS = [
    Tool("refund", "shop", {"properties": {"amount": {}, "order": {}}}),
    Tool("math.sqrt", None, {"properties": {"x": {}}, "additionalProperties": True}),
    Tool("get_weather", "Weather"),
]


@pytest.mark.parametrize(
    ("calls", "path", "hint"),
    [
        ("{never: [refnud]}", ("never", 0), "`refund`"),
        ("[{call: shp.refund}]", ("exactly", 0, "call"), "`shop.refund`"),
        ("{never: [{refund: {amout: 1}}]}", ("never", 0, "refund", "amout"), "`amount`"),
        ("{count: [{call: refund, args: {ordr: 1}, times: 0}]}", ("count", 0, "args", "ordr"), "`order`"),
        ("{requires: [{call: refund, after: sqrt}]}", ("requires", 0, "after"), "math.sqrt"),
        (
            "{requires: [{call: refund, after: math.sqrt, same: [ordr]}]}",
            ("requires", 0, "same", 0),
            "`order`",
        ),
        ("{among: [refund, wether], includes: [refund]}", ("among", 1), "get_weather"),
    ],
)
def test_a_typo_in_a_name_is_a_flaw(calls, path, hint):
    [flaw] = unknown_tools(expect({"calls": load(calls)}), TOOLS)
    assert flaw.path == ("calls", *path)
    assert hint in flaw.hint


@pytest.mark.parametrize(("kind", "hints"), [("number", ["Write `{$gte: 100}`."]), ("string", [])])
def test_a_comparison_in_words_is_a_flaw_unless_the_argument_is_text(kind, hints):
    tool = Tool("pay", parameters={"properties": {"amount": {"type": kind}}})
    found = unknown_tools(expect("calls: {never: [pay: {amount: '>= 100'}]}"), [tool])
    assert [flaw.hint for flaw in found] == hints


def test_names_that_exist():
    never = "[shop.refund, {math.sqrt: {y: 1}}, {Weather.get_weather: {z: 1}}, Weather-get_weather]"
    assert unknown_tools(expect(f"calls: {{never: {never}}}"), TOOLS) == []


def test_agent_names():
    text = (
        "{replies: {A: x}, speakers: [B, {$contains: part}], calls: {never: [{call: f, agent: {$not: C}}]}}"
    )
    assert list(agent_names(expect(text))) == [
        (("replies", "A"), "A"),
        (("speakers", 0), "B"),
        (("calls", "never", 0, "agent", "$not"), "C"),
    ]
    assert [name for _, name in agent_names(expect("speakers: {$not: {$contains: D}}"))] == ["D"]


def test_what_the_runner_has_to_gather():
    turns = [None, expect("{state: {a: 1}, judge: [x, y]}")]
    expectations = Expectations(turns, expect("{state: {b: 1, a: 2}, judge: x}"), expect("judge: x"))
    assert expectations.state_paths == ["a", "b"]
    assert [(turn, each.criterion) for turn, each in expectations.criteria()] == [
        (1, "x"),
        (1, "y"),
        (None, "x"),
    ]


def test_checked_arguments():
    transcript = talk(turn(*(call(name, {"n": 1}, id=name) for name in "abcde")))
    calls = "{includes: [a, {b: {n: 1}}, {e: {$any: true}}], requires: [{call: d, after: c, same: [n]}]}"
    assert checked_arguments(Expectations([expect(f"calls: {calls}")]), transcript) == {"b", "c", "d"}


@pytest.mark.parametrize("text", ["[repeat]", "[{repeated: }]", "[{empty_reply: a}]", "[{early: []}]", "[1]"])
def test_invalid_intended(text):
    with pytest.raises(FlawsError):
        validate(SuiteSpec, {"intended": load(text)})


def test_a_type_that_is_no_name_is_refused():
    [flaw] = flaws("reply: {$type: [[string]]}")
    assert flaw.message.startswith("unknown type")


@pytest.mark.parametrize("regex", ['"(?x) sorry\\n | regret\\n"', "/static/img", "'Thought:\\n'"])
def test_a_regex_that_only_looks_mistaken_is_valid(regex):
    assert expect(f"reply: {{$not: {{$regex: {regex}}}}}").reply
