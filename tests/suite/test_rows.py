import pytest

from agentbench.checks.matchers import fit, matches
from agentbench.documents import Document, Reader
from agentbench.errors import Position, UsageError
from agentbench.suite import each, rows

CLEAN = [{"name": "Ada, Jr", "n": "04"}, {"name": "Bo", "n": ""}]


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    return rows.read_rows(Document(name, Position(str(tmp_path / "suite.yaml")), {}), Reader())


@pytest.mark.parametrize(
    "content",
    [
        'name,n\n"Ada, Jr",04\nBo,\n',
        '\ufeffname,n\r\n"Ada, Jr",04\r\nBo,',
        "name;n\nAda, Jr;04\nBo;\n",
        "name\tn\nAda, Jr\t04\nBo\t\n",
        "sep=;\nname;n\nAda, Jr;04\nBo;\n",
        '\nname, n\n\n"Ada, Jr", 04\n,\nBo,\n\n',
        'name,n,,\n"Ada, Jr",04,,\nBo,,,\n',
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    assert read(tmp_path, "rows.csv", content) == CLEAN


def test_json_lines_keep_their_types(tmp_path):
    assert read(tmp_path, "r.jsonl", '{"n": 4, "s": "a\u2028b"}\r\n\r\n{"n": null}') == [
        {"n": 4, "s": "a\u2028b"},
        {"n": None},
    ]


@pytest.mark.parametrize(
    ("name", "content", "line", "words"),
    [
        ("r.csv", "a,b\n1,2\n1,2,3\n", 3, "do not fit"),
        ("r.csv", "a,b\n1\n", 2, "do not fit"),
        ("r.csv", "a,a\n1,2\n", 1, "duplicate column"),
        ("r.csv", 'a,b\n1,"2\n3,4\n', 2, "not valid CSV"),
        ("r.csv", "a,b\n", 1, "no rows"),
        ("r.jsonl", '{"a": 1}\n{"a": \n', 2, "not a JSON object"),
        ("r.jsonl", '{"a": 1, "a": 2}\n', 1, "twice"),
        ("r.jsonl", '{"a": NaN}\n', 1, "not JSON"),
        ("r.jsonl", "[1]\n", 1, "not a JSON object"),
        ("r.xlsx", "", 1, "must end in"),
    ],
)
def test_bad_rows_name_their_line(tmp_path, name, content, line, words):
    with pytest.raises(UsageError, match=words) as caught:
        read(tmp_path, name, content)
    assert caught.value.position.line == line


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 2)
    with pytest.raises(UsageError, match="limit of 2 rows"):
        read(tmp_path, "r.csv", "a\n1\n2\n3\n")


def test_a_row_is_known_by_its_id_or_content_and_never_by_its_place():
    table = [{"id": 7, "x": 1}, {"y": "b", "x": 2}, {"x": "long " * 40}, {"x": "long " * 41}]
    names = list(each.names("books", table))
    assert names[:2] == ["books [7]", "books [x=2, y=b]"]
    assert len(set(names)) == 4
    assert list(each.names("books", table[::-1])) == names[::-1]


def test_a_name_that_tells_the_rows_apart_is_kept():
    table = [{"id": "a", "n": 1}, {"id": "b", "n": 2}, {"id": "c", "n": 2}]
    assert list(each.names("for {{ n }}", table)) == ["for 1", "for 2 [b]", "for 2 [c]"]


def crossed(*sets):
    return rows.read_rows(Document({"product": list(sets)}, Position("suite.yaml"), {}), Reader())


def test_a_product_crosses_rows_and_names_each_after_its_parts():
    table = crossed([{"id": "a", "x": 1}, {"id": "b", "x": 2}], [{"y": 3}, {"y": 4}])
    assert [(row["x"], row["y"]) for row in table] == [(1, 3), (1, 4), (2, 3), (2, 4)]
    assert list(each.names("c", table)) == ["c [a, y=3]", "c [a, y=4]", "c [b, y=3]", "c [b, y=4]"]
    assert crossed([{"id": "a"}], [{"id": 7}]) == [{"id": "a, 7"}]


@pytest.mark.parametrize(
    ("sets", "words"),
    [
        ([], "takes a list"),
        ([[{"x": 1}], []], "no rows"),
        ([[{"x": 1}], [{"x": 2}]], "have the column `x`"),
        ([[{name: n} for n in range(1000)] for name in "abcd"], "limit of 1,000,000 rows"),
    ],
)
def test_a_bad_product_is_refused(sets, words):
    with pytest.raises(UsageError, match=words):
        crossed(*sets)


def test_row_reaches_any_column_and_a_cell_does_not_let_a_number_past_a_guard(project):
    project.write("suites/rows.csv", "Order no.\n1\n2\n")
    project.write(
        "suites/s.yaml",
        """
        agent: {tools: [{name: refund}]}
        cases:
          - &case
            name: never {{ row["Order no."] }}
            each: {product: [rows.csv, [{tone: kind}]]}
            user: Hi.
            fake: [{call: refund, args: {order: 1}}, {say: '{{ row["Order no."] }} {{ tone }}'}]
            expect:
              reply: '{{ row["Order no."] }} kind'
              calls: {never: [refund: {order: '{{ row["Order no."] }}'}]}
          - <<: *case
            name: not {{ row["Order no."] }}
            expect: {calls: [refund: {order: {$not: '{{ row["Order no."] }}'}}]}
        """,
    )
    ran = project.run()
    assert ran.verdicts == {"never 1": "failed", "never 2": "passed", "not 1": "failed", "not 2": "passed"}
    project.edit("suites/s.yaml", "user: Hi.", "user: '{{ Order no. }}'")
    assert 'Write `{{ row["Order no."] }}`' in project.run().out


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1", 1),
        ("4.0", 4),
        ("007", 7),
        (" 2.50", 2.5),
        ("1,234", 1234),
        ("1,5", 1.5),
        ("TRUE", True),
        ("$1\xa0200", 1200),
        ("A1 ", "A1"),
    ],
)
def test_text_that_spells_a_value_neither_fits_it_nor_its_negation(text, value):
    for matcher, other in (text, value), ({"$eq": [{"n": text}]}, [{"n": value}]):
        assert not matches(matcher, other)
        assert not matches({"$not": matcher}, other)
    assert not matches({"$not": {"$contains": text}}, [value])
    assert matches({"$not": text}, 99)
    assert fit(value, text, wide=True) is None


@pytest.mark.parametrize(
    "content",
    [
        "Lunches\ndish,price\nSoup,4\nPie,6\n",
        "Lunches\nWinter\n\ndish;price\nSoup;4\nPie;6\n",
        "Lunches,\n,\ndish,price\nSoup,4\nPie,6\n",
        "dish,price\nSoup,4\nPie,6\nTotal,10\n",
        'dish,price\nSoup,4\nPie,6\n\nGrand total:,"10,00"\n',
    ],
)
def test_a_title_and_a_row_of_totals_are_no_cases(tmp_path, content):
    assert read(tmp_path, "r.csv", content) == [{"dish": "Soup", "price": "4"}, {"dish": "Pie", "price": "6"}]


def test_a_row_that_only_resembles_totals_is_never_dropped_in_silence(tmp_path):
    assert len(read(tmp_path, "r.csv", "word,meaning\nhalf,one of two\ntotal,all of it\n")) == 2
    with pytest.raises(UsageError, match="a row of totals, or a case"):
        read(tmp_path, "r.csv", "firm,shares\nShell,4\nTotal,7\n")


JSON_CELL = """
agent: {tools: [{name: book, returns: ok}]}
cases:
  - name: books
    each: rows.csv
    user: Book.
    fake: [{call: book, args: {city: Zürich, nights: 1}}, say: Done.]
    expect: {calls: [book: "{{ row['Expected Args'] | fromjson }}"]}
"""


def test_a_cell_of_json_is_usable_as_arguments(project):
    cells = [f'{n},"{{""city"": ""Zürich"", ""nights"": {n}}}"' for n in (1, 2)]
    project.write("suites/rows.csv", "\n".join(["id,Expected Args", *cells]))
    project.write("suites/s.yaml", JSON_CELL)
    assert [result["verdict"] for result in project.run().results] == ["passed", "failed"]
    project.write("suites/s.yaml", JSON_CELL.replace(" | fromjson", ""))
    ran = project.run()
    assert (ran.code, "`{{ column | fromjson }}`" in ran.out) == (2, True), ran
    project.write("suites/s.yaml", JSON_CELL)
    project.write("suites/rows.csv", "id,Expected Args\n1,{city: Bern}\n")
    ran = project.run()
    assert (ran.code, "'{city: Bern}' is not JSON" in ran.out) == (2, True), ran
