"""`agentbench mutate` on cases with rows, with many calls and with `python` checks."""

import json
from textwrap import indent

import pytest

SUITE = """
agent:
  tools:
    - name: book
      parameters:
        properties: {people: {type: integer}, note: {type: string}, late: {type: boolean}, id: {}}
      returns: ok
cases:
"""
ROWS = """\
  - name: books
    each: rows.csv
    user: Book for {{ who }}.
    fake:
      - call: book
        args: %s
      - say: A table for {{ people }}.
    expect:
      calls: {includes: [book]}
"""
IN_COLUMNS = """{people: "{{ people | int }}", note: "for {{ who }}", late: "{{ late == 'true' }}", id: 1}"""


@pytest.fixture
def rows(project):
    lines = [f"{n},Guest{'xyz'[n % 3]},{str(n > 25).lower()}" for n in range(1, 31)]
    project.write("suites/rows.csv", "\n".join(["people,who,late", *lines]))
    project.write("suites/s.yaml", SUITE + ROWS % IN_COLUMNS)
    return project


def findings(project, *words):
    return json.loads(project.cli("mutate", "--json", *words).out)


def paste(project, survivors):
    texts = dict.fromkeys(each["suggestion"]["yaml"] for each in survivors if each["suggestion"])
    project.edit("suites/s.yaml", "      calls: {includes: [book]}\n", indent("".join(texts), " " * 6))
    return "".join(texts)


def test_rows_share_their_findings_and_one_suggestion_with_expressions(rows):
    found = findings(rows)
    assert sum(each["rows"] for each in found["survivors"]) == found["survived"]
    assert len(found["survivors"]) < 20
    printed = rows.cli("mutate").out
    assert printed.count("TO CATCH") == printed.count("could be called twice") == 1
    assert "(likewise in 29 more rows)" in printed

    pasted = paste(rows, found["survivors"])
    for part in ('people: "{{ people | int }}"', "for {{ who }}", "id: 1", "times: 1", r"\b{{ people }}\b"):
        assert part in pasted
    after = findings(rows)
    assert (after["cases"], after["survivors"]) == (30, [])


def test_a_value_that_is_in_no_column_gets_no_suggestion_and_the_rest_still_do(rows):
    rows.write("suites/s.yaml", SUITE + ROWS % '{id: "{{ (people | int) * 2 + (user | length) }}"}')
    survivors = findings(rows)["survivors"]
    suggested = {each["cause"]: bool(each["suggestion"]) for each in survivors}
    assert (suggested["repeated"], suggested["other_value"]) == (True, False)
    assert "No check that fits every row was found for: `book` could get" in rows.cli("mutate").out
    paste(rows, survivors)
    after = findings(rows)
    assert after["cases"] == 30
    assert "repeated" not in after["causes"]


def test_nothing_is_suggested_from_only_some_rows(rows):
    assert not any(each["suggestion"] for each in findings(rows, "-k", "people=7")["survivors"])
    rows.edit("suites/s.yaml", "[book]", "[book: {$partial: {late: false}}]")
    assert "none is suggested until all are mutated" in rows.cli("mutate").out


def long_case(calls):
    steps = [{"call": "book", "args": {"id": n}} for n in range(40)]
    case = {"name": "long", "agent": {"settings": {"max_rounds": 50}}, "user": "Go."}
    return SUITE + "  - " + json.dumps(case | {"fake": [*steps, {"say": "Ok."}], "expect": {"calls": calls}})


def test_in_a_long_case_one_call_stands_for_its_like_and_a_loose_one_is_still_found(project):
    calls = [{"book": {"id": {"$gt": 16, "$lt": 99} if n == 17 else n}} for n in range(40)]
    project.write("suites/s.yaml", long_case(calls))
    found = findings(project)
    assert found["calls_passed_over"] > 35
    assert "could get 18 in place of 17" in str(found["survivors"])


def test_a_long_case_is_tightened_by_one_paste(project):
    project.write("suites/s.yaml", long_case({"includes": ["book"]}))
    [text] = {each["suggestion"]["yaml"] for each in findings(project)["survivors"] if each["tool"]}
    assert text.count("- book: {id: ") == 40


def test_a_python_check_may_print_or_hang_on_a_mutant(project):
    project.write(
        "suites/c.py",
        """
        import time

        def prints(transcript):
            print("noise")

        def hangs(transcript):
            while not transcript.calls:
                time.sleep(0.1)
        """,
    )
    case = "  - {name: %s, timeout: %s, user: Go, fake: [call: book, say: Ok], expect: {python: c.py:%s}}\n"
    project.write("suites/s.yaml", SUITE + case % ("hangs", 1, "hangs") + case % ("prints", 60, "prints"))
    found = findings(project)
    assert [(each["case"], each["reason"]) for each in found["not_mutated"]] == [
        ("hangs", "its `python` checks were still running after 1 s")
    ]
    assert {each["case"] for each in found["survivors"]} == {"prints"}


@pytest.mark.parametrize("command", [("mutate", "suites"), ("compare", "paid")])
def test_the_report_of_live_results_is_never_overwritten(rows, command):
    result = {"suite": "s", "case": "c", "model": "m", "trial": 1, "source": "live", "verdict": "passed"}
    rows.write("paid/results.jsonl", json.dumps(result | {"error": None, "checks": [], "turns": []}))
    report = rows.write("paid/report.html", "kept")
    ran = rows.cli(*command, "-o", "paid")
    assert (ran.code, report.read_text()) == (2, "kept")
    assert "holds live results" in ran.out


COUNTER = """
from agentbench import kernel_function

class Shop:
    paid = 0

    @kernel_function
    def pay(self, order: str, amount: int, note: str) -> str:
        self.paid += amount
        return "ok"
"""
PAYS = """
agent: {plugins: {shop: "shop.py:Shop"}}
cases:
  - name: pays
    user: Pay.
    fake: [{call: pay, args: {order: A, amount: 5, note: B}}, say: Paid.]
    expect: {state: {shop.paid: 5}, calls: [pay]}
"""


def test_a_score_that_leaves_out_most_mutants_does_not_pass_the_gate(project):
    project.write("suites/shop.py", COUNTER)
    project.write("suites/s.yaml", PAYS.replace(", calls: [pay]", "") + "    tool_errors: allow\n")
    project.edit("suites/s.yaml", "5}}\n", "5}, calls: {includes: [pay]}}\n")
    assert findings(project)["calls"]["score"] == 1
    ran = project.cli("mutate", "--fail-under", "95")
    assert (ran.code, "calls    only 1 of" in ran.out, "100%" in ran.out) == (1, True, False), ran
    assert "mutants could be judged, so --fail-under fails" in ran.out
    assert project.cli("mutate", "--fail-under", "5").code == 0


def test_a_score_that_leaves_out_most_cases_does_not_pass_the_gate(project):
    project.write("suites/shop.py", COUNTER)
    others = "".join(
        f"  - {{name: {name}, user: Hi, fake: [say: A], expect: {{reply: B}}}}\n" for name in "ab"
    )
    exact = PAYS.replace("[pay]", "[pay: {order: A, amount: 5, note: B}]")
    project.write("suites/s.yaml", exact + others)
    ran = project.cli("mutate", "--fail-under", "95")
    assert (ran.code, "Only 1 of 3 cases could be mutated" in ran.out) == (1, True), ran
    project.write("suites/s.yaml", exact + others.replace("user:", "skip: later, user:"))
    assert project.cli("mutate", "--fail-under", "95").code == 0
