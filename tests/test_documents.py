import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agentbench.documents import Reader, dump, load, parse
from agentbench.errors import UsageError

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=8,
)


def problem(text):
    with pytest.raises(UsageError) as caught:
        parse(text, "f.yaml")
    return getattr(caught.value, "problems", [caught.value])[0]


@pytest.mark.parametrize(
    "text", ["no", "on", "y", "12:30", "2027-01-02", "01234", "1_000", "1.2.3", "-", "007.5"]
)
def test_what_yaml_1_1_would_convert_is_text(text):
    assert parse(f"[{text} ]" if text != "-" else '["-"]', "f").data == [text]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0", 0),
        ("-12", -12),
        ("1e3", 1000.0),
        (".5", 0.5),
        ("0x1F", 31),
        ("~", None),
        ("True", True),
        ("!!str 4", "4"),
    ],
)
def test_core_scalars(text, value):
    data = parse(f"a: {text}", "f").data["a"]
    assert (data, type(data)) == (value, type(value))


def test_keys_are_text():
    assert parse("200: a\ntrue: b", "f").data == {"200": "a", "true": "b"}


def test_a_key_beside_a_merge_overrides_it_wherever_it_stands():
    document = parse("a: &a {x: 1, y: 2}\nb: &b {x: 9, z: 3}\nc:\n  y: 5\n  <<: [*a, *b]\n", "f")
    assert document.data["c"] == {"x": 1, "y": 5, "z": 3}
    assert str(document.locate(("c", "z"))) == "f:2:14"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: 3", 3, "duplicate key `a`"),
        ("a: 1\nb: {{ x }}", 2, "needs quotes"),
        ("a: {city: Paris, France}", 1, "comma needs quotes"),
        ("a:\n\tb: 1", 2, "spaces"),
        ("a: b: c", 1, "needs quotes"),
        ("a: 1\n---\nb: 2", 3, "second YAML document"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\n", 2, "merge-conflict"),
        ("a: !!python/object:os.system x", 1, "not supported"),
        ("a: .inf", 1, "JSON"),
        ("a: 1\nb: 'open\n\n", 2, "not valid YAML"),
        ("a: &a [*a]", 1, "holds itself"),
        ("a: *b", 1, "no anchor"),
        ("a: 1\nb: \x00", 2, "U+0000"),
        ("a: " + "[" * 100_000, 1, "nest"),
        ("- " * 100_000, 1, "nested deeper"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_yaml_names_its_line_and_cause(text, line, words):
    found = problem(text)
    assert found.position.line == line
    assert words in f"{found.message} {found.hint}"


def test_aliases_that_expand_without_bound_are_refused():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    assert "expand past the limit" in problem("\n".join(["a0: &a0 [lol]", *levels])).message


def test_nesting_through_aliases_is_counted():
    levels = [f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 200)]
    assert "nested deeper" in problem("\n".join(["a0: &a0 []", *levels])).message


@pytest.mark.parametrize(
    "content", [b"\xef\xbb\xbfa: |\r\n  x\r\n  y\r\n", b"---\na: |\n  x\n  y\n...\n---\n"]
)
def test_a_file_as_editors_save_it(tmp_path, content):
    (tmp_path / "f.yaml").write_bytes(content)
    assert load(tmp_path / "f.yaml").data == {"a": "x\ny\n"}


def test_a_file_that_is_not_utf8_is_named(tmp_path):
    (tmp_path / "f.yaml").write_bytes("a: 1\nb: café".encode("cp1252"))
    with pytest.raises(UsageError, match="not UTF-8") as caught:
        load(tmp_path / "f.yaml")
    assert caught.value.position.line == 2


def test_file_brings_text_and_data_with_their_own_positions(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "f.yaml").write_text("a: {$file: sub/a.yaml}\nb: {<<: {$file: b.json}, y: 2}")
    (tmp_path / "sub/a.yaml").write_text("\ntext: {$file: t.md}")
    (tmp_path / "sub/t.md").write_text("Be brief.\n")
    (tmp_path / "b.json").write_text('{\n\t"x": 1,\n\t"y": 1\n}')
    document = Reader().read(tmp_path / "f.yaml")
    assert document.data == {"a": {"text": "Be brief."}, "b": {"x": 1, "y": 2}}
    assert str(document.locate(("a", "text"))).endswith("a.yaml:2:1")


def test_a_loop_of_files_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("x: {$file: b.yaml}")
    (tmp_path / "b.yaml").write_text("x: {$file: a.yaml}")
    with pytest.raises(UsageError, match=r"loop: .*a\.yaml → .*b\.yaml → .*a\.yaml"):
        Reader().read(tmp_path / "a.yaml")


def test_files_that_multiply_are_refused(tmp_path):
    (tmp_path / "0.yaml").write_text("[lol]")
    for number in range(1, 8):
        (tmp_path / f"{number}.yaml").write_text(f"- $file: {number - 1}.yaml\n" * 30)
    with pytest.raises(UsageError, match="expand past the limit"):
        Reader().read(tmp_path / "7.yaml")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(JSON)
def test_what_is_dumped_or_written_as_json_reads_back(value):
    for text in (dump([value]), json.dumps([value])):
        assert repr(parse(text, "f").data) == repr([value])


_TEXTS = [
    "a: b",
    "a:",
    "a:b",
    "a #b",
    "a, b",
    "a?",
    "a ",
    "No",
    "<<",
    "012",
    "1:30",
    "2027-01-02",
    "é",
    "a\\b'",
]


@pytest.mark.parametrize("text", [*_TEXTS, "a\n  b\n \nc", "a\n", "a\x85b", "a\tb", "k" * 2000])
@pytest.mark.parametrize("compact", [False, True])
def test_text_that_looks_like_syntax_reads_back_in_either_yaml_version(text, compact):
    data = {"a": text, "b": [text, {text: text}, {"c": {text: [text, 1e20]}}], "expect": {text: text}}
    written = dump(data, compact=compact)
    assert parse(written, "f").data == yaml.safe_load(written) == data
