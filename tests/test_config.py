import os
import subprocess
import sys

import pytest

from agentbench.config import ModelAlias, Price, ProjectSettings, find_root, load_settings, read_env
from agentbench.errors import InvalidInputError

FULL = """\
record_hosts = ["api.open-meteo.com"]
allow_hosts = ["localhost:5432", "[::1]:80"]
suites = "evals"

[models.small]
model = "ollama:llama3:8b"
base_url = "http://127.0.0.1:8080/v1"
api_key_env = "MY_KEY"
settings = { temperature = 0 }
price = { input = 0.5, output = 2 }
requests_per_minute = 30

[prices]
"gpt-4.1" = { input = 2, output = 8 }
"""


def problems(root, text):
    (root / "agentbench.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InvalidInputError) as raised:
        load_settings(root)
    return raised.value.problems


def test_the_root_is_the_nearest_folder_with_either_file(tmp_path, monkeypatch):
    for folder in ("outer/inner/suites", "none", "here"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "outer/agentbench.toml").touch()
    monkeypatch.chdir(tmp_path / "here")
    suite = tmp_path / "outer/inner/suites/a.yaml"
    assert find_root(suite) == find_root(tmp_path / "outer") == tmp_path / "outer"
    (tmp_path / "outer/inner/pyproject.toml").touch()
    assert find_root(suite) == tmp_path / "outer/inner"
    assert find_root(tmp_path / "none") == tmp_path / "here"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("agentbench.toml", FULL),
        ("agentbench.toml", "\ufeff" + FULL.replace("\n", "\r\n")),
        ("pyproject.toml", "[tool.agentbench]\n" + FULL.replace("\n[", "\n[tool.agentbench.")),
    ],
    ids=["own", "BOM and CRLF", "pyproject"],
)
def test_every_setting(tmp_path, name, text):
    (tmp_path / "agentbench.toml").write_text("# nothing here\n")
    (tmp_path / name).write_bytes(text.encode())
    small = ModelAlias(
        "ollama:llama3:8b", "http://127.0.0.1:8080/v1", "MY_KEY", {"temperature": 0}, Price(0.5, 2), 30
    )
    assert load_settings(tmp_path) == ProjectSettings(
        tmp_path,
        record_hosts=["api.open-meteo.com"],
        allow_hosts=["localhost:5432", "[::1]:80"],
        suites=["evals"],
        models={"small": small},
        prices={"gpt-4.1": Price(2, 8)},
    )


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("record_hosts", "record_host", 1, "Did you mean `record_hosts`?"),
        ('"localhost:5432"', '"https://localhost/"', 2, "without a scheme"),
        ('"evals"', "3", 3, "the path of a folder"),
        ('"evals"', "evals", 3, "Not valid TOML"),
        ("models.small", "models.fake", 5, "built-in"),
        ("models.small", "models.gpt-4.1", 5, 'needs quotes: "gpt-4.1"'),
        ('model = "ollama:llama3:8b"', "", 5, "`model` is missing"),
        ("model =", "modle =", 6, "Did you mean `model`?"),
        ("ollama:llama3:8b", "llama3", 6, "a provider and a name"),
        ("http://127", "127", 7, "http://"),
        ("temperature = 0", "seed = 2027-01-02", 9, "JSON value"),
        ("temperature = 0", "messages = []", 9, "not a model parameter"),
        ("input = 0.5", "input = -1", 10, "greater than or equal to 0"),
        ("input = 0.5, ", "", 10, "`input` is missing"),
        ("= 30", "= 0", 11, "greater than 0"),
        ("= 30", "= true", 11, "must be a number"),
        ("{ input = 2, output = 8 }", "2", 14, "must be a mapping"),
        ("[prices]", "[tool.agentbench]", 13, "without `tool.agentbench`"),
    ],
)
def test_a_problem_has_its_line_and_a_next_step(tmp_path, old, new, line, words):
    (problem,) = problems(tmp_path, FULL.replace(old, new))
    assert problem.position.file.endswith("agentbench.toml") and problem.position.line == line
    assert words in f"{problem.message} {problem.hint}"


def test_all_problems_come_at_once(tmp_path):
    assert [p.position.line for p in problems(tmp_path, "a = 1\nsuites = 1\nmodels = 1")] == [1, 2, 3]


@pytest.mark.parametrize("line", ['api_key = "sk-abc123"', 'api_key_env = "sk-abc123"'])
def test_a_pasted_key_is_never_quoted(tmp_path, line):
    (problem,) = problems(tmp_path, FULL.replace('api_key_env = "MY_KEY"', line))
    assert problem.position is None and "agentbench.toml:8" in problem.message
    assert "abc123" not in problem.message + problem.hint


def test_settings_in_both_files(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.agentbench]\nsuites = "a"')
    assert "Both" in problems(tmp_path, FULL)[0].message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (FULL.encode("utf-16"), "UTF-8"),
        (FULL.encode("utf-16-le"), "UTF-8"),
        ("a = " + "[" * 10**5, "nested"),
        ("#" * 5 * 2**20, "4 MB"),
        ('a = "', "Not valid TOML"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read(tmp_path, content, words):
    assert words in problems(tmp_path, content)[0].message


def test_the_process_wins_over_dotenv(tmp_path, monkeypatch):
    (tmp_path / ".env").write_bytes(b'\xef\xbb\xbfFIRST="a b"\r\nexport SECOND=file # why\r\nBARE\r\n')
    monkeypatch.setenv("SECOND", "process")
    env = read_env(tmp_path)
    assert (env["FIRST"], env["SECOND"]) == ("a b", "process")
    assert "BARE" not in env and "FIRST" not in os.environ


def test_a_virtual_environment_named_dotenv(tmp_path):
    (tmp_path / ".env").mkdir()
    assert read_env(tmp_path) == dict(os.environ)


def test_no_settings_load_no_parser(tmp_path):
    (tmp_path / "agentbench.toml").touch()
    (tmp_path / "pyproject.toml").write_text("[project]\n")
    code = """
import sys, pathlib, agentbench.config as config
root = config.find_root(pathlib.Path())
config.read_env(root)
suites = config.load_settings(root).suites
print(suites, {"tomllib", "dotenv", "pydantic", "agentbench.wire"} & set(sys.modules))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "['suites'] set()\n"
    )
