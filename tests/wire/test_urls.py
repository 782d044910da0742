"""A request's format is told from its URL, and only the formats that a run speaks are imported."""

import re
import subprocess
import sys

import pytest

from agentbench.wire import Request, format_of
from agentbench.wire.urls import endpoint_of


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/v1/chat/completions/?api-version=1", ("chat", "/chat/completions", "", "")),
        (
            "/v1/projects/p/publishers/google/models/g-2:streamGenerateContent?alt=sse",
            ("gemini", "/models/g-2:streamGenerateContent", "g-2", "streamGenerateContent"),
        ),
        (
            "/v1beta/tunedModels/t%3AgenerateContent",
            ("gemini", "/tunedModels/t:generateContent", "tunedModels/t", "generateContent"),
        ),
        ("/model/arn%3Aa%2Fb/converse", ("bedrock", "/model/arn:a/b/converse", "arn:a/b", "converse")),
        ("/v1beta/models/g-2:countTokens", ("", "", "", "")),
    ],
)
def test_a_url_names_its_endpoint(path, expected):
    assert endpoint_of(f"https://model.example{path}") == expected


def test_the_body_has_to_fit_too():
    assert format_of(Request("POST", "https://chat.example/v1/messages", {"text": "Hi."})) is None


def test_a_case_on_the_fake_imports_one_format_and_nothing_for_cassettes_or_logs(tmp_path):
    (tmp_path / "agentbench.toml").touch()
    (tmp_path / "hi.yaml").write_text(
        "agent: {instructions: Hi.}\ncases: [{name: a, user: Hi., fake: [say: Hi.], expect: {reply: Hi.}}]\n"
    )
    command = [sys.executable, "-v", "-m", "agentbench", "run", "hi.yaml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = re.findall(r"import '([\w.]+)'", done.stderr)
    assert "agentbench.wire.chat" in imported
    formats = [f"wire.{name}" for name in ("responses", "anthropic", "gemini", "bedrock", "ollama")]
    unused = tuple(f"agentbench.{name}" for name in (*formats, "logs", "channels.cassettes."))
    assert [name for name in imported if name.startswith(unused)] == []
