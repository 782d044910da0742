import subprocess
import sys
from pathlib import Path

import pytest

from agentbench import extensions
from agentbench.config import ModelAlias, Price, ProjectSettings
from agentbench.errors import UsageError
from agentbench.providers import PROVIDERS, resolve
from agentbench.wire import Request
from agentbench.wire.formats import format_named
from agentbench.wire.urls import endpoint_of

CHAT = "/chat/completions"
AZURE = "https://r.openai.azure.com"
DATED = f"{AZURE}/openai/deployments/m{CHAT}?api-version=2024-10-21"


def redirected(model, body, path):
    wire = format_named(endpoint_of(path).format)
    return model.redirect(Request("POST", path, body), wire).body


def model(name, env=None, prices=None, **aliases):
    return resolve(name, ProjectSettings(Path(), models=aliases, prices=prices or {}), env or {})


@pytest.mark.parametrize(
    ("name", "env", "url"),
    [
        ("openai:m", {"OPENAI_BASE_URL": ""}, f"https://api.openai.com/v1{CHAT}"),
        ("openai:m", {"OPENAI_BASE_URL": "http://h/v1/?a=1"}, f"http://h/v1{CHAT}?a=1"),
        ("huggingface:org/m:fastest", {}, f"https://router.huggingface.co/v1{CHAT}"),
        ("ollama:m", {}, f"http://127.0.0.1:11434/v1{CHAT}"),
        ("ollama:m", {"OLLAMA_HOST": "0.0.0.0"}, f"http://127.0.0.1:11434/v1{CHAT}"),
        ("ollama:m", {"OLLAMA_HOST": ":8"}, f"http://127.0.0.1:8/v1{CHAT}"),
        ("ollama:m", {"OLLAMA_HOST": "https://h/v1/"}, f"https://h/v1{CHAT}"),
        ("azure:m", {"AZURE_OPENAI_ENDPOINT": f"{AZURE}/"}, f"{AZURE}/openai/v1{CHAT}"),
        ("azure:m", {"AZURE_OPENAI_ENDPOINT": AZURE, "OPENAI_API_VERSION": "2024-10-21"}, DATED),
        ("azure:m", {"AZURE_OPENAI_ENDPOINT": DATED.replace("/m/", "/other/")}, DATED),
        (
            "azure:m",
            {"AZURE_OPENAI_BASE_URL": f"{AZURE}/openai/v1/", "AZURE_OPENAI_API_VERSION": "2024-10-21"},
            f"{AZURE}/openai/v1{CHAT}",
        ),
    ],
)
def test_addresses(name, env, url):
    assert model(name, env).url(CHAT) == url


def test_a_name_keeps_its_colons_or_comes_from_a_variable():
    assert model("ollama:llama3:8b").id == "llama3:8b"
    assert model("azure", {"AZURE_OPENAI_CHAT_DEPLOYMENT_NAME": "d"}).id == "d"


@pytest.mark.parametrize(
    ("name", "hint"),
    [("opnai:m", "`openai`"), ("smal", "`small`"), ("fak", "`fake`"), ("openai:", "OPENAI_CHAT_MODEL_ID")],
)
def test_unknown_names(name, hint):
    with pytest.raises(UsageError) as raised:
        model(name, small=ModelAlias("openai:m"))
    assert hint in raised.value.hint


@pytest.mark.parametrize(
    ("name", "env", "variable"),
    [
        ("openai:m", {"OPENAI_API_KEY": " "}, "OPENAI_API_KEY"),
        ("openai:m", {"OPENAI_API_KEY": "“sk-secret”"}, "OPENAI_API_KEY"),
        ("openai:m", {"OPENAI_API_KEY": "sk-secret\nx"}, "OPENAI_API_KEY"),
        ("openai:m", {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "localhost:80/v1"}, "OPENAI_BASE_URL"),
        ("openai:m", {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "http://h:port/v1"}, "OPENAI_BASE_URL"),
        ("azure:m", {}, "AZURE_OPENAI_ENDPOINT"),
        ("azure:m", {"AZURE_OPENAI_ENDPOINT": AZURE, "OPENAI_API_KEY": "k"}, "AZURE_OPENAI_API_KEY"),
        ("huggingface:m", {"OPENAI_API_KEY": "k"}, "HF_TOKEN"),
        ("anthropic:m", {}, "ANTHROPIC_API_KEY"),
        ("mine", {"OPENAI_API_KEY": "k"}, "MY_KEY"),
    ],
)
def test_what_is_missing_or_wrong_is_named(name, env, variable):
    resolved = model(name, env, mine=ModelAlias("openai:m", api_key_env="MY_KEY"))
    with pytest.raises(UsageError, match=variable) as raised:
        resolved.require_ready()
    assert "secret" not in raised.value.message


def test_host_and_key_shape_neither_fingerprint_nor_body():
    there = model("openai:m", {"OPENAI_API_KEY": "secret", "OPENAI_BASE_URL": "http://u:secret@h/v1"})
    here, request = model("openai:m"), {"messages": [], "stream": True, "max_tokens": 5}
    assert (there.fingerprint, there.body(request)) == (here.fingerprint, here.body(request))
    assert "secret" not in repr(there) and there.host == "h"
    others = [
        model("openai:n"),
        model("ollama:m"),
        model("a", a=ModelAlias("openai:m", settings={"seed": 1})),
    ]
    assert len({each.fingerprint for each in (here, *others)}) == 4


def test_an_alias_settings_win():
    alias = model("a", a=ModelAlias("openai:m", settings={"temperature": 0, "max_completion_tokens": 9}))
    request = {"temperature": 1, "max_tokens": 5, "stream": True}
    expected = {"model": "m", "temperature": 0, "max_completion_tokens": 9, "stream": True}
    assert alias.body(request) == expected | {"stream_options": {"include_usage": True}}
    assert redirected(alias, request | {"model": "theirs"}, CHAT) == expected
    assert request == {"temperature": 1, "max_tokens": 5, "stream": True}


@pytest.mark.parametrize(
    ("name", "path", "limit"),
    [
        ("openai:o3-mini", CHAT, "max_completion_tokens"),
        ("azure:prod-gpt-5.1", CHAT, "max_completion_tokens"),
        ("openai:gpt-4o", CHAT, "max_tokens"),
        ("azure:gpt-35-turbo", CHAT, "max_tokens"),
        ("ollama:marco-o1", CHAT, "max_tokens"),
        ("openai:gpt-5", "/responses", "max_output_tokens"),
    ],
)
def test_the_limit_on_tokens_has_the_name_that_the_model_wants(name, path, limit):
    assert redirected(model(name), {"max_tokens": 5}, path).keys() == {"model", limit}


def test_prices():
    prices, aliases = (
        {"m": Price(1, 1), "azure:m": Price(2, 2)},
        {"a": ModelAlias("azure:m", price=Price(3, 3))},
    )
    found = [model(name, prices=prices, **aliases).price for name in ("openai:m", "azure:m", "a", "openai:n")]
    assert found == [Price(1, 1), Price(2, 2), Price(3, 3), None]


def test_a_package_adds_a_provider(tmp_path, monkeypatch):
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[agentbench.providers]\nacme = acme_llm:acme\nbad = acme_llm:gone\n"
    )
    code = "import agentbench.providers as p\nacme = p.Provider('https://a.test', key_variables=('A',))"
    (tmp_path / "acme_llm.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    extensions.installed.cache_clear()
    try:
        acme = model("acme:m", {"A": "k"})
        assert (acme.url(CHAT), acme.headers()) == (f"https://a.test{CHAT}", {"authorization": "Bearer k"})
        with pytest.raises(UsageError, match="failed to load"):
            model("bad:m")
    finally:
        PROVIDERS.pop("acme", None)


def test_replay_needs_no_sdk():
    code = """
import sys
from agentbench.providers import LiveService
LiveService("openai:m").model.body({})
print({"openai", "httpx2", "pydantic", "importlib.metadata"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
