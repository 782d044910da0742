import pytest

from agentbench import refs
from agentbench.runner.planning.check_code import check_fingerprint

CODE = """
import functools, re
PROMPT = "Be brief."
WORDS = {"eleven", "noon"}
HOUR = re.compile("[0-9]+")

def agent(messages):
    return PROMPT

class Rules:
    most = 3

@functools.cache
def helper(text, least=1):
    return len(HOUR.findall(text)) >= least

def check(transcript):  # It is strict.
    return helper(transcript.reply) and any(w in transcript.reply for w in WORDS) and Rules.most
"""


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        ("Be brief.", "Be kind.", False),
        ("return PROMPT", "\n    return PROMPT * 2", False),
        ("It is strict.", "It is fair.", False),
        ("and any", "or any", True),
        ('"noon"', '"nine"', True),
        ("[0-9]+", ".", True),
        (">= least", "<= least", True),
        ("least=1", "least=0", True),
        ("most = 3", "most = 4", True),
    ],
)
def test_a_check_is_fingerprinted_with_what_it_uses_and_without_the_agent(tmp_path, old, new, differs):
    marks = set()
    for folder, code in [(tmp_path / "a", CODE), (tmp_path / "b", CODE.replace(old, new))]:
        folder.mkdir()
        (folder / "graded_app.py").write_text(code)
        marks.add(check_fingerprint(refs.resolve("graded_app.py:check", folder), {}))
    assert len(marks) == 1 + differs
