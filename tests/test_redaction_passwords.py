"""Passwords in logs are found by their fields' names."""

import json

import pytest

from agentbench.redaction.passwords import without_passwords

MASK = "<redacted:credential_1>"


@pytest.mark.parametrize(
    "write",
    [
        lambda word: {"rows": [{"db_password": word}]},
        lambda word: json.dumps({"accessToken": word, "n": 1}),
        lambda word: json.dumps({"body": json.dumps({"client_secret": word})}),
        lambda word: repr({"password": word}),
        lambda word: f'login(password="{word}")',
        lambda word: f"Password: {word}. Change it soon.",
        lambda word: [f"It is {word}!", {"password": word}],
    ],
)
def test_a_password_is_masked_in_any_notation(write):
    assert without_passwords(write("hunter22")) == write(MASK)


def test_a_short_password_is_masked_only_in_its_field():
    assert without_passwords({"password": "17", "order": "17"}) == {"password": MASK, "order": "17"}


@pytest.mark.parametrize(
    "value",
    [
        {"properties": {"password": {"type": "string"}}, "has_password": True},
        {"key": "colour", "next_page_token": "a1b2c3d4e5f6", "token": "USDC"},
        "password: at least 8 characters",
        {"password": "<redacted:DB_PASSWORD>"},
    ],
)
def test_what_is_no_password_stays(value):
    assert without_passwords(value) == value
