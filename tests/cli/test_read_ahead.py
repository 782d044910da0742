"""A large suite is parsed by a second process, which must change nothing that a user sees."""

import pytest

from agentbench.documents import Reader
from agentbench.documents.packing import pack
from agentbench.documents.reader import parsed_ahead
from agentbench.errors import AgentbenchError

TEXT = """\
base: &base {a: 1, b: [x, 2.5]}
cases:
  - *base
  - <<: [*base, {c: null}]
    d: []
"""
PADDING = "# " + "x" * 100_000 + "\n"
SUITE = """\
agent: {instructions: Be kind.}
cases:
  - name: greets
    user: Hi
    fake: [{say: Hello}]
    expect:
      reply: Goodbye
"""


def test_a_packed_file_has_the_same_data_and_positions(tmp_path):
    (file := tmp_path.resolve() / "a.yaml").write_text(TEXT)
    usual = Reader().read(file)
    parsed_ahead[TEXT, str(file)] = pack(TEXT, str(file))
    unpacked = Reader().read(file)
    assert not parsed_ahead
    assert unpacked.data == usual.data
    assert unpacked.data["cases"][0] is unpacked.data["base"]
    for path in [
        (),
        ("base", "b", 1),
        ("cases", 0, "a"),
        ("cases", 1, "b"),
        ("cases", 1, "c"),
        ("cases", 1, "d"),
    ]:
        assert unpacked.locate(path) == usual.locate(path)


@pytest.mark.parametrize("text", ["a: {$file: b.yaml}", "{a: 1, a: 2}"])
def test_a_file_that_includes_another_or_has_a_problem_is_not_packed(text):
    with pytest.raises(AgentbenchError):
        pack(text, "a.yaml")


def test_a_large_suite_shows_where_a_check_failed_and_where_it_is_invalid(project):
    project.write("suites/a.yaml", SUITE + PADDING)
    ran = project.run()
    assert ran.code == 1 and "a.yaml:7:7" in ran.out
    project.write("suites/a.yaml", SUITE + "    user: Again\n" + PADDING)
    ran = project.run()
    assert ran.code == 2 and "duplicate key `user`" in ran.out and "a.yaml:8:5" in ran.out
