import pytest
from support.journals import results, usage

from agentbench.analysis.comparison import compare
from agentbench.reporting.comparison import comparison_text
from agentbench.reporting.tables import TextFormatter


def text(*journals, markdown=False):
    return comparison_text(compare({"run": [r for journal in journals for r in journal]}), markdown)


def rows(page):
    return [" ".join(line.split()) for line in page.splitlines()]


def test_the_answer_comes_first_and_the_figures_follow():
    lines = rows(
        text(
            results("big", "pp " * 20, usage=usage(2.0, cost=0.5)),
            results("small", "ff " * 18 + "pf pp", usage=usage(0.5, cost=None, tokens=None), source="live"),
        )
    )
    assert lines[0].startswith("small is worse than big: -92.5 points on 20 cases")
    assert {
        "Model Cases Trials Pass rate 95% interval pass@2 pass^2",
        "big 20 40 100.0% 83.2% to 100.0% 100.0% 100.0%",
        "big 4,000 400 $20.00 $0.50 2.00 s 2.00 s",
        "small unknown unknown unknown unknown 0.50 s 0.50 s",
        "Replays report the recorded latency: big.",
        "Cases that flipped from big to small: 19 worse, 0 better",
        "s › c0 100% 0%",
        "… and 4 more, which --json lists.",
        "s › c18 1 2",
    } <= set(lines)


def test_a_small_cost_does_not_read_as_none():
    assert "$0.0000031" in text(results("a", "p", usage=usage(cost=0.0000031)))


def test_one_failure_in_thousands_is_not_rounded_away():
    assert text(results("a", "p " * 3000 + "f")).startswith("a passes 99.9%")


def test_a_suite_in_which_nothing_was_judged_has_no_row():
    page = text(results("a", "p"), results("a", "f", suite="t"), results("a", "e", suite="unjudged"))
    assert "by suite" in page
    assert "unjudged" not in page


def test_each_suite_has_rows_of_its_own():
    assert "t a 1 1 0.0% 0.0% to 97.5%" in rows(text(results("a", "p"), results("a", "f", suite="t")))


@pytest.mark.parametrize(
    ("marks", "lead"),
    [
        ("fpf", "b is better than each of the others."),
        ("ppf", "None is shown to be better than all the others: 2 of 3 pairs have a winner."),
        ("ppp", "None of the 3 is shown to be better than another."),
    ],
)
def test_many_models_open_with_one_sentence(marks, lead):
    assert rows(text(*(results(m, f"{mark} " * 20) for m, mark in zip("abc", marks, strict=True))))[0] == lead


@pytest.mark.parametrize(
    ("journal", "first"),
    [
        ([], "There are no results in run."),
        (results("a", "p"), "a passes 100.0% (95% interval 2.5% to 100.0%), and has nothing to be compared"),
        (results("a", "e") + results("b", "e"), "a and b cannot be compared: no case was judged for both"),
    ],
)
def test_little_to_compare(journal, first):
    assert text(journal).startswith(first)


def test_names_stay_text_in_a_terminal():
    page = text(results("a\x1b[2J\n", "p"), results("007", "f"), results("1e3", "f", suite="\ud800"))
    page.encode()
    assert "\x1b" not in page
    assert {"a\\x1b[2J\\n", "007", "1e3"} <= {row.partition(" ")[0] for row in rows(page)}


def test_names_stay_text_in_markdown():
    markdown_it = pytest.importorskip("markdown_it")
    names = ["x|y <b>*z*</b>", "1. [a](http://b.example) `c` \\", "# h &amp;\n---", "- ~~i~~"]
    page = text(*(results(name, "pf", suite=name) for name in names), markdown=True)
    tokens = markdown_it.MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert not [token for token in tokens if "list" in token.type or token.tag in ("h1", "h2")]
    assert {name.replace("\n", "\\n") for name in names} <= {child.content for child in inline}


def test_a_name_in_a_table_is_no_command_to_a_ci_runner():
    text = TextFormatter(markdown=False).table("Cases", [{"Case": "::error::made up"}])
    assert text.splitlines()[-1] == "\\::error::made up"
