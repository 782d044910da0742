import json
from difflib import SequenceMatcher

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentbench.documents import parse
from agentbench.documents.editing import with_case
from agentbench.errors import UsageError

CASE = {"name": "new", "user": "Hi", "fake": [{"say": "Yo"}], "expect": {"calls": []}}
NEW = "  - name: new\n    user: Hi\n    fake:\n      - say: Yo\n    expect:\n      calls: []\n"
FLOW = "{name: new, user: Hi, fake: [{say: Yo}], expect: {calls: []}}"
SHAPES = {
    "": f"cases:\n{NEW}",
    "# soon\n": f"# soon\ncases:\n{NEW}",
    "---\n": f"---\ncases:\n{NEW}",
    "name: é😀 # n\n# end\n": f"name: é😀 # n\ncases:\n{NEW}# end\n",
    "name: a": f"name: a\ncases:\n{NEW}",
    "cases:\nname: a\n": f"cases:\n{NEW}name: a\n",
    "cases: [] # none\nname: a\n": f"cases: # none\n{NEW}name: a\n",
    "cases: ~\n": f"cases:\n{NEW}",
    "cases:\n  []\nname: a\n": f"cases:\n{NEW}name: a\n",
    "cases: {$file: _c.yaml} # shared\n": f"cases: # shared\n  - {{$file: _c.yaml}}\n{NEW}",
    "cases:\n  $file: _c.yaml\nname: a\n": f"cases:\n  - $file: _c.yaml\n{NEW}name: a\n",
    "cases:\n  # shared\n  $file: _c.yaml # here\n": f"cases:\n  # shared\n  - $file: _c.yaml # here\n{NEW}",
    "cases: [{name: a}] # c\n": f"cases: [{{name: a}}, {FLOW}] # c\n",
    "cases: [\n  {name: a}, # one\n]\n": f"cases: [\n  {{name: a}}, # one\n  {FLOW},\n]\n",
    "cases: [\n  {name: a} # one\n]\n": f"cases: [\n  {{name: a}}, # one\n  {FLOW}\n]\n",
    "{name: a}\n": f"{{name: a, cases: [{FLOW}]}}\n",
    "{cases: {$file: c.yaml}}\n": f"{{cases: [{{$file: c.yaml}}, {FLOW}]}}\n",
    "cases:\n  - name: a # c\n    # user: b\n\n# The agent.\nagent: {}\n": (
        f"cases:\n  - name: a # c\n    # user: b\n{NEW}\n# The agent.\nagent: {{}}\n"
    ),
    "cases:\n  - name: a\n\n  - name: b\n...\n": f"cases:\n  - name: a\n\n  - name: b\n\n{NEW}...\n",
    "cases:\n  - user: |\n      # a\n\nname: a\n": f"cases:\n  - user: |\n      # a\n{NEW}\nname: a\n",
    "cases:\n  - user: |+\n      a\n\nname: a\n": f"cases:\n  - user: |+\n      a\n\n{NEW}name: a\n",
    "cases:\n  - user: |\n      a": f"cases:\n  - user: |-\n      a\n{NEW}",
    'cases:\n  - user: "\\ud83d\\ude00"\n': f'cases:\n  - user: "\\ud83d\\ude00"\n{NEW}',
    "cases:\n- name: a\n": (
        "cases:\n- name: a\n- name: new\n  user: Hi\n  fake:\n  - say: Yo\n  expect:\n    calls: []\n"
    ),
    "agent:\n    name: a\ncases:\n    -   name: a\n": (
        "agent:\n    name: a\ncases:\n    -   name: a\n    -   name: new\n        user: Hi\n        fake:\n"
        "            - say: Yo\n        expect:\n            calls: []\n"
    ),
}


@pytest.mark.parametrize(("old", "new"), SHAPES.items())
def test_every_shape_keeps_its_text(old, new):
    assert with_case(old, CASE, "s.yaml") == new
    if "\n" in old:
        saved = with_case("\ufeff" + old.replace("\n", "\r\n"), CASE, "s.yaml")
        assert saved == "\ufeff" + new.replace("\n", "\r\n")


def test_json_stays_json():
    old = json.dumps({"cases": [{"name": "a"}], "name": "s"}, indent=2)
    new = with_case(old, CASE, "s.json")
    assert json.loads(new) == {"cases": [{"name": "a"}, CASE], "name": "s"}
    assert {tag for tag, *_ in SequenceMatcher(None, old, new, False).get_opcodes()} == {"equal", "insert"}


def test_an_alias_becomes_the_first_item():
    assert with_case("x: &a [b]\ncases: *a\n", CASE, "s.yaml") == f"x: &a [b]\ncases:\n  - *a\n{NEW}"


def test_an_edit_that_would_change_anything_else_is_refused():
    with pytest.raises(UsageError, match="cannot be added"):
        with_case("cases: &all\n  - name: a\ngiven: *all\n", CASE, "s.yaml")


texts = st.text() | st.text("a \n#:-{,'\"\\|") | st.sampled_from(["no", "<<", "1e3", "~", "012", "x" * 200])
scalars = texts | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8))
def test_any_value_reads_back(value):
    case = {"name": "n", "stubs": {"tool": value}}
    for old in ("cases:\r\n- a\r\n", "cases: [a]\n"):
        assert parse(with_case(old, case, "s.yaml"), "s").data == {"cases": ["a", case]}
