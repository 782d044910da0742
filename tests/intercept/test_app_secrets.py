"""A key is a secret however the app loaded it."""

import io
import netrc
import os
import re
from types import SimpleNamespace

import dotenv
import openai
import pytest
from pydantic import BaseModel, SecretStr

from agentbench.channels import Interaction
from agentbench.channels.cassettes import Cassette, Player
from agentbench.intercept import dummy_keys, watch_secrets
from agentbench.redaction import Redactor
from agentbench.wire import Event, Request, Response

KEY = "sk-crm-Ee55Ff66Gg77Hh88"


class Settings(BaseModel):
    crm: SecretStr


@pytest.fixture
def redactor():
    watch_secrets(redactor := Redactor({}))
    return redactor


def test_a_variable_is_known_even_if_it_was_set_only_for_a_moment(redactor):
    assert redactor.text(KEY) == KEY
    os.environ["CRM_API_KEY"] = KEY
    del os.environ["CRM_API_KEY"]
    assert redactor.text(KEY) == "<redacted:CRM_API_KEY>"


def test_a_dotenv_file_is_known_even_if_it_never_reaches_the_environment(redactor):
    dotenv.dotenv_values(stream=io.StringIO(f"CRM_API_KEY={KEY}\nCITY=Trondheim1\nBARE"))
    assert redactor.text(f"{KEY} Trondheim1") == "<redacted:CRM_API_KEY> Trondheim1"


def test_a_dummy_key_does_not_hide_the_key_in_the_apps_own_dotenv_file(redactor, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with dummy_keys():
        dotenv.load_dotenv(stream=io.StringIO(f"OPENAI_API_KEY={KEY}"))
        assert os.environ["OPENAI_API_KEY"] == KEY


def test_a_dummy_key_gives_way_to_an_env_file_of_pydantic_settings(redactor, monkeypatch, tmp_path):
    from pydantic_settings import BaseSettings

    class Settings(BaseSettings):
        openai_api_key: str

    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    (file := tmp_path / "app.env").write_text(f"OPENAI_API_KEY={KEY}")
    with dummy_keys():
        assert Settings().openai_api_key == "agentbench-dummy-key"
        assert Settings(_env_file=file).openai_api_key == KEY


def test_a_key_in_the_secrets_folder_of_pydantic_settings_is_known(redactor, monkeypatch, tmp_path):
    from pydantic_settings import BaseSettings

    class Settings(BaseSettings):
        crm_api_key: SecretStr

    monkeypatch.setattr("agentbench.intercept.app_secrets._from_modules", [])
    (tmp_path / "crm_api_key").write_text(KEY)
    Settings(_secrets_dir=tmp_path)
    assert redactor.text(KEY) == "<redacted:crm_api_key>"


def test_a_dummy_key_gives_way_to_a_default_that_the_app_sets(redactor, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with dummy_keys():
        assert os.environ.setdefault("OPENAI_API_KEY", KEY) == KEY
        assert os.environ.setdefault("OPENAI_API_KEY", "other") == KEY


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env.local", "DEBUG=\nA_KEY=KEY # ours"),
        (".env", "export A_KEY='KEY'"),
        ("prod.env", '\ufeffA_KEY = "KEY"\r\n'),
        ("config.json", '{"crm":{"A_KEY":"KEY"}}'),
        ("secrets.yaml", "crm:\n  A_KEY: KEY\n"),
        ("A_KEY.txt", "KEY\n"),
    ],
)
def test_a_file_that_the_app_parses_itself_is_known(name, text, redactor):
    redactor.learn_file(name, re.sub(r"\bKEY", KEY, text))
    assert redactor.text(KEY) == "<redacted:A_KEY>"


@pytest.mark.parametrize("entry", [f'login service1 password "{KEY}"', f"login {KEY} password x-oauth-basic"])
def test_a_key_in_netrc_is_known(entry, redactor, tmp_path):
    lines = (
        f"# change this password regularly\nmachine crm.example {entry}\nmachine other password sunshine\n"
    )
    (file := tmp_path / ".netrc").write_text(lines)
    assert KEY in netrc.netrc(file).hosts["crm.example"]
    assert KEY in netrc.netrc(file=file).hosts["crm.example"]
    rest = "regularly service1 x-oauth-basic sunshine"
    assert redactor.text(f"{KEY} {rest}") == f"<redacted:credential> {rest}"


@pytest.mark.parametrize(
    "variables",
    [
        lambda: {"CRM_API_KEY": KEY},
        lambda: {"config": {"crm": {"token": KEY}}},
        lambda: {"agent": SimpleNamespace(client=openai.OpenAI(api_key=KEY))},
        lambda: {"settings": Settings(crm=KEY)},
        lambda: {
            "__name__": __name__,
            "Config": type("Config", (), {"API_KEY": KEY, "__module__": __name__}),
        },
    ],
)
def test_a_key_in_a_modules_variables_is_known(variables, redactor):
    redactor.learn_module(variables())
    assert redactor.text(KEY).startswith("<redacted:")


def test_a_modules_other_texts_stay(redactor):
    variables = {"STATE_KEY": "conversation_state_v2", "ORDER": "Ee55Ff66Gg77Hh88"}
    redactor.learn_module(variables)
    assert redactor.data(variables) == variables


@pytest.mark.parametrize("known, heard", [({"A_KEY": KEY}, KEY), ({}, "<redacted:A_KEY>")])
def test_a_replay_gives_back_a_key_that_the_model_leaked_so_that_a_check_sees_it(known, heard):
    request, said = Request("POST", "https://model.test/v1/other", {}), {"text": "It is <redacted:A_KEY>."}
    recorded = [Response(200, said), Response(200, events=[Event(said)])]
    player = Player(Cassette([Interaction(request, each, "model") for each in recorded]), (), Redactor(known))
    whole, streamed = player.play(request, "model"), player.play(request, "model")
    assert whole.body == streamed.events[0].data == {"text": f"It is {heard}."}
