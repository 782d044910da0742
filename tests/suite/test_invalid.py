"""Everything that is wrong is said at once, with its place, and nothing runs."""

import json

import jsonschema
import pytest
from support.project import ROOT

from agentbench.config import suite_files
from agentbench.documents import parse
from agentbench.errors import UsageError
from agentbench.runner import Harness, Options
from agentbench.suite.schema import json_schema

AGENT = "agent: {tools: [{name: refund, parameters: {properties: {amount: {}}}}]}\n"
CASE = "name: a, user: hi, expect: {calls: []}"


def problems(project, text):
    project.write("suites/s.yaml", text)
    files = suite_files([project.root / "suites"])
    with pytest.raises(UsageError) as caught, Harness(files, Options(), print, owns_process=False) as harness:
        harness.load(files)
    return [f"{p.position.line}: {p.message} {p.hint}" for p in caught.value.problems]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("name: a, user: hi", "no check"),
        ("name: a, user: hi, expect: {}", "no check"),
        ("name: a, turns: [{user: hi, expect: null}]", "no check"),
        ("user: hi, expect: {calls: []}", "`name` is missing"),
        ("name: a, expect: {calls: []}", "exactly one of"),
        (CASE + ", turns: [{user: b}]", "exactly one of"),
        (CASE + ", stub: {}", "Did you mean `stubs`?"),
        (CASE + ", stubs: {refnd: real}", "Did you mean `refund`?"),
        (CASE + ", stubs: {refund: sunny}", "{returns: sunny}"),
        (CASE + ", stubs: {refund: {returns: 1, raises: x}}", "a stub is"),
        (CASE + ", stubs: {refund: []}", "empty"),
        (CASE + ", each: []", "no rows"),
        (CASE + ", each: rows.csv", "does not exist"),
        (CASE + ", each: [{a: 1}, {a: 1}]", "duplicate row"),
        (CASE + ", each: [{id: 1, a: 1}, {id: 1, a: 2}]", "duplicate row"),
        ("name: a, user: '{{ nme }}', each: [{name: x}], expect: {calls: []}", "Did you mean `name`?"),
        ("name: a, user: a, each: [{w: ''}], expect: {reply: {$contains: '{{ w }}'}}", "checks nothing"),
        (CASE + ", fake: [{sey: x}]", "Did you mean `say`?"),
        (CASE + ", fake: [{args: {}}]", "needs a `call`"),
        (CASE + ", fake: [{say: x, error: 500}]", "`error` alone"),
        (CASE + ", fake: [{say: '{{ result'}]", "never closed"),
        (CASE + ", now: tomorrow", "not a date"),
        (CASE + ", given: {db.rows: []}", "no plugin `db`"),
        (CASE + ", history: [{role: usr, content: x}]", "Did you mean `user`?"),
        (CASE + ", min_pass_rate: 80", "less than or equal to 1"),
        (CASE + ", tool_errors: alow", "Did you mean `allow`?"),
        (CASE + ", skip: true", "must be text"),
        (CASE + ", fixture: 'json:loads'", "must be a generator"),
        (CASE + ", agent: {settings: {max_round: 1}}", "Did you mean `max_rounds`?"),
        (CASE + ", agent: {model: nope}", "Unknown model"),
        (CASE + ", agent: {plugins: {p: 'absent.py:P'}}", "does not exist"),
        (CASE + ", agent: {plugins: {p: 'numbers:Real'}}", "Real is abstract"),
        (CASE + ", agent: {filters: {prompt: 'json:loads'}}", "not async"),
        (CASE + ", agent: {tools: [{name: a}, {name: a}]}", "duplicate tool"),
        ("name: a, user: hi, expect: {calls: {never: [refnd]}}", "Did you mean `refund`?"),
        ("name: a, user: hi, expect: {replies: {Bob: hi}}", "no agent is named `Bob`"),
        ("name: a, user: hi, expect: {judge: polite}", "`judge_model`"),
        ("name: a, user: hi, expect: {python: 'json:nope'}", "has no `nope`"),
        ("name: a, simulate: {goal: g, model: fake}, expect: {calls: []}", "a real model"),
    ],
)
def test_an_invalid_case(project, case, words):
    [found] = problems(project, f"{AGENT}cases:\n  - {{{case}}}\n")
    assert found.startswith("3: ")
    assert words in found


def test_all_problems_of_all_files_come_at_once(project):
    project.write("suites/a.yaml", "cases: [unclosed")
    project.write("suites/plugin.py", "import json\n\nraise KeyError('broken')\n")
    project.write("suites/c.yaml", f"agent: {{plugins: {{p: 'plugin.py:P'}}}}\ncases: [{{{CASE}}}]")
    project.write(
        "suites/b.yaml",
        """
        modle: fake
        cases:
          - name: one
            user: hi
            expect: {replyy: x}
          - name: one
            user: hi
            user: ho
            expect:
              calls: {includes: []}
        """,
    )
    ran = project.run()
    assert ran.code == 2
    for place in (
        "a.yaml:",
        "b.yaml:1:1",
        "b.yaml:5:14",
        "b.yaml:6:5",
        "b.yaml:8:5",
        "b.yaml:10:15",
        "plugin.py:3:1",
    ):
        assert f"suites/{place}" in ran.out, ran
    assert "Did you mean `model`?" in ran.out
    assert "KeyError: 'broken'" in ran.out
    assert "Traceback" not in ran.out
    assert not ran.folder.exists()


def test_one_problem_of_a_case_hides_no_other(project):
    found = problems(
        project,
        AGENT
        + """cases:
  - name: a
    user: hi
    tagz: [x]
    stubs: {mail: real}
    expect:
      python: json:nope
      reply: {$contains: ""}
      calls:
        includes: []
        never: [refnd]
""",
    )
    assert [problem.partition(":")[0] for problem in found] == ["5", "6", "8", "9", "11", "12"]


@pytest.mark.parametrize(("value", "hint"), [("{gt: 100}", "start with `$`"), ("[1, 2]", "$one_of")])
def test_a_guard_that_no_argument_can_equal_is_invalid(project, value, hint):
    properties = "{amount: {type: number}, note: {}}"
    [found] = problems(
        project,
        f"""
        agent: {{tools: [{{name: refund, parameters: {{properties: {properties}}}}}]}}
        cases:
          - {{name: a, user: hi, expect: {{calls: {{never: [refund: {{amount: {value}, note: {value}}}]}}}}}}
        """,
    )
    assert "`amount` of `refund` is a single value" in found
    assert hint in found


def test_two_suites_of_one_name_are_invalid(project):
    project.write("suites/other/s.yaml", "cases: []")
    assert "duplicate suite name `s`" in problems(project, "cases: []")[0]


def test_cases_that_are_no_list_are_invalid(project):
    assert "a case is a mapping" in problems(project, "cases: 5")[0]


def test_only_suites_are_found(project):
    names = ["a.yaml", "b/c.YML", "_d.yaml", ".e.yaml", "_f/g.yaml", "h.json"]
    for name in names:
        project.write(f"suites/{name}", "cases: []")
    project.write("suites/api.yaml", "# The API\ninfo: {}\nopenapi: 3.1.0\n")
    project.write("suites/old.yaml", '{"swagger": "2.0"}')
    project.write("suites/uses.yaml", "agent:\n  plugins:\n    api:\n      openapi: 3.yaml\n")
    found = suite_files([project.root / "suites", project.root / "suites/a.yaml"])
    assert [path.name for path in found] == ["a.yaml", "c.YML", "uses.yaml"]


def test_the_schema_takes_the_examples_and_refuses_a_typo():
    schema = json.loads(json.dumps(json_schema()))
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    for file in suite_files([ROOT / "suites"]):
        validator.validate(parse(file.read_text("utf-8"), str(file)).data)
    assert not validator.is_valid({"cases": [{"name": "a", "user": "hi", "expct": {}}]})


def test_a_rule_under_always_cannot_read_a_row(project):
    [found] = problems(
        project,
        """
        agent: {tools: [{name: refund}]}
        always: {calls: {never: [refund: {order: "{{ order }}"}]}}
        cases: [{name: a, user: hi, each: [{order: A1}, {order: B2}]}]
        """,
    )
    assert "not filled in from rows" in found
