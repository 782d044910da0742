import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentbench.redaction import Redactor

KEY = "sk-proj-Zq81xLm4Tt09aBcD"
MARK = "<redacted:OPENAI_API_KEY>"
HIDDEN = "<redacted:credential>"


@pytest.fixture
def redactor():
    return Redactor({"OPENAI_API_KEY": KEY})


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("HF_TOKEN", "hf_abcdefghij", None),
        ("OPENAI_KEY_PROD", KEY, None),
        ("PGPASSWORD", "hunter2", None),
        ("DB_PASSWORD", "/xK29sk3mz", None),
        ("client_secret", "correct horse battery", None),
        ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", None),
        ("MY_TOKEN", f"{KEY}\r\n", KEY),
        ("API_KEYS", f"first-key-1,{KEY}", KEY),
        ("DATABASE_URL", "postgres://app:p%40ss-w0rd@db/app", "p@ss-w0rd"),
        ("REDIS_URL", "redis://:p@ss-w0rd@cache:6379", "p@ss-w0rd"),
        ("SENTRY_DSN", "https://0123456789abcdef0123@sentry.example/1", "0123456789abcdef0123"),
        ("FLOW_URL", "https://logic.example/run?sp=x&sig=Ab3dEf6hIj", "Ab3dEf6hIj"),
        ("SLACK_WEBHOOK", "https://hooks.example/T1/B2/Xy12Xy12Xy12Xy12Xy12", "Xy12Xy12Xy12Xy12Xy12"),
        ("STORAGE", "AccountName=shop;AccountKey=Ab3dEf6hIj==;Suffix=x", "Ab3dEf6hIj=="),
        ("SERVICES", '[{"crm": {"apiKey": "Ab3dEf6hIjKl"}}]', "Ab3dEf6hIjKl"),
        ("APP", '{"headers": {"Authorization": "Bearer Ab3dEf6hIjKl"}}', "Ab3dEf6hIjKl"),
        ("APP", '{"env": {"STRIPE_KEY": "Ab3dEf6hIjKl"}}', "Ab3dEf6hIjKl"),
        ("APP", '{"api_keys": {"crm": "Ab3dEf6hIjKl"}}', "Ab3dEf6hIjKl"),
        ("APP", '{"tokens": ["Ab3dEf6hIjKl"]}', "Ab3dEf6hIjKl"),
        ("APP", '{"db_pass": "Ab3dEf6hIjKl"}', "Ab3dEf6hIjKl"),
        ("DATABASE", '{"user": "app", "pass": "correct-horse"}', "correct-horse"),
        ("DATABASE", '{"db_pass": "correct-horse"}', "correct-horse"),
        ("DATABASE", '{"password": "/xK29/sk3mz"}', "/xK29/sk3mz"),
        ("DATABASE", '{"pwd": "/xK29/sk3mz"}', "/xK29/sk3mz"),
        ("DATABASE", '{"dbpass": "correct-horse"}', "correct-horse"),
        ("DATABASE", '{"dbPwd": "correct-horse"}', "correct-horse"),
        ("DATABASE", '{"passwords": ["correct-horse"]}', "correct-horse"),
        ("DATABASE", '{"username": "app", "password": "correct-horse"}', "correct-horse"),
        ("ACCOUNT", '{"private_key": "-----BEGIN\\nAb3dEf6hIjKl\\n"}', "-----BEGIN\nAb3dEf6hIjKl"),
        ("ACCOUNT", '{"private_key": "-----BEGIN\nAb3dEf6hIjKl\n"}', "-----BEGIN\nAb3dEf6hIjKl"),
    ],
)
def test_a_secret_variable_is_replaced_by_its_name(name, value, secret):
    redacted = Redactor({name: value}).text(f"got {secret or value}!")
    assert redacted == f"got <redacted:{name}{'_2' * (name == 'API_KEYS')}>!"


def test_the_other_values_of_a_variable_in_json_stay():
    settings = {"key": "customers_v2", "model": "gpt-4o-2024-08-06", "sort_key": "Ab3dEf6hIjKl"}
    settings |= {"api_key": "Your API key", "password": "Your password", "credentials": "same-origin"}
    settings |= {"bypass": "maintenance", "PWD": "/workspace", "first_pass": "summarize"}
    assert Redactor({"APP": json.dumps(settings)}).data(settings) == settings


@pytest.mark.parametrize(
    "setting",
    [
        "OPENAI_API_KEY=ollama",
        "OPENAI_API_KEY=unused",
        "OPENAI_API_KEY=EMPTY",
        "OPENAI_API_KEY=agentbench-dummy-key",
        "OPENAI_API_KEY=sk-no-key-required",
        "OPENAI_API_KEY=xxxxxxxxxxxx",
        "OPENAI_API_KEY=",
        "USE_TOKEN=true",
        "PROMPT={not_json_at_all}",
        "TOKEN_TTL=86400000",
        "TOKENIZERS_PARALLELISM=sometimes",
        "MAX_TOKENS=unlimited",
        "TOKEN_ENCODING=cl100k_base",
        "SSH_KEY=/home/me/.ssh/id_ed25519",
        "SIGNING_KEY=C:\\keys\\a.pem",
        "TOKEN_URL=https://login.example/token",
        "PARTITION_KEY=customer_id",
        "KEYBOARD_LAYOUT=us-international",
        "GIT_AUTHOR_NAME=Somebody Else",
        "PWD=/projects",
        "POSTGRES_PASSWORD=postgres",
    ],
)
def test_what_is_no_secret_stays(setting):
    name, _, value = setting.partition("=")
    assert Redactor({name: value}).text(setting) == setting


def test_further_variables_may_be_named():
    assert Redactor({"LLM": KEY}).text(KEY) == KEY
    assert Redactor({"LLM": KEY}, also=["LLM", "UNSET"]).text(KEY) == "<redacted:LLM>"


def test_placeholders_do_not_depend_on_the_order_of_variables():
    env = {"B_KEY": KEY, "A_KEY": KEY, "C_KEY": KEY + "-longer"}
    for ordered in (env, dict(reversed(env.items()))):
        assert Redactor(ordered).text(f"{KEY} {KEY}-longer") == "<redacted:A_KEY> <redacted:C_KEY>"


@pytest.mark.parametrize("spell", [json.dumps, repr, quote, quote_plus, lambda s: json.dumps(json.dumps(s))])
def test_other_spellings_are_caught(spell):
    secret = 'pä"ss\\w rd/+9'
    assert Redactor({"A_SECRET": secret}).text(spell(secret)).strip("\\\"'") == "<redacted:A_SECRET>"


@pytest.mark.parametrize("user", ["", "a", "ab", "abc"])
def test_basic_auth_is_caught_for_any_user(redactor, user):
    before, after = redactor.text(b64encode(f"{user}:{KEY}".encode()).decode()).split(MARK)
    assert len(before) <= 6 and len(after) <= 4


def test_a_secret_that_was_cut_off_is_caught(redactor):
    assert redactor.text(f'"{KEY[:15]}…" ...{KEY[-9:]}') == f'"{MARK}…" ...{MARK}'
    assert redactor.text(f"{KEY[:10]}…{KEY[-10:]}") == f"{MARK}…{MARK}"
    assert redactor.data({"a": KEY[:15] + "…"}) == {"a": MARK + "…"}
    assert Redactor({"A_KEY": "breakfast-at-9"}).text("Have breakfast…") == "Have breakfast…"


def test_data_is_redacted_at_any_depth_and_not_changed_in_place(redactor):
    class Text(str):
        pass

    value = {KEY: [1, True, None, (Text(f"x{KEY}"),)], "raw": b"\xff" + KEY.encode()}
    assert redactor.data(value) == {MARK: [1, True, None, [f"x{MARK}"]], "raw": b"\xff" + MARK.encode()}
    assert KEY in value


def test_clean_data_is_not_copied_and_names_mean_nothing_in_it(redactor):
    value = {"password": "opensesame1", "api_key": ["x" * 20]}
    assert redactor.data(value) is value


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 70), max_size=12))
def test_pieces_add_up_to_the_redacted_whole(cuts):
    text = f"a {KEY} b {KEY}{KEY[:5]}"
    pieces = [text[start:stop] for start, stop in pairwise([0, *sorted(cuts), None])]
    redacted = Redactor({"OPENAI_API_KEY": KEY}).pieces(pieces)
    assert len(redacted) == len(pieces)
    assert "".join(redacted) == f"a {MARK} b {MARK}{KEY[:5]}"


def test_many_secrets_are_learned_from_many_threads(redactor):
    def learn_and_use(number):
        redactor.learn(token := f"tok-{number * 7919:012d}")
        return redactor.text(f"{token} {KEY}")

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(learn_and_use, range(400))) == {f"{HIDDEN} {MARK}"}


def test_headers_are_redacted_and_learned(redactor):
    headers = {
        "Authorization": f"Bearer {KEY}",
        "proxy-authorization": "Basic " + b64encode(b"me:opensesame").decode(),
        "X-Api-Key": "in-the-code-1",
        "Cookie": "theme=solarized; sid=a1b2c3d4e5f6g7",
        "Idempotency-Key": "a1b2c3d4e5f6",
    }
    assert [*redactor.headers(headers).values()] == [
        f"Bearer {MARK}",
        f"Basic {HIDDEN}",
        HIDDEN,
        HIDDEN,
        "a1b2c3d4e5f6",
    ]
    seen = "opensesame in-the-code-1 a1b2c3d4e5f6g7 solarized"
    assert redactor.text(seen) == f"{HIDDEN} {HIDDEN} {HIDDEN} solarized"


@pytest.mark.parametrize(
    "url",
    [
        "https://h/run?api-version=1&sig={}&sv=1",
        "https://h/?q=a+b&apiKey={}",
        "https://h/?key={}",
        "https://h/?appid={}",
        "https://h/?X-Amz-Signature={}",
        "https://h/#access_token={}",
        '<https://h/?token={}>; rel="next"',
    ],
)
def test_a_url_loses_only_its_credential(redactor, url):
    redacted = redactor.url(url.format("Ab3%2fdEf6hIj"))
    assert redacted == url.format(HIDDEN) == redactor.url(redacted)
    assert redactor.text("Ab3/dEf6hIj Ab3%2fdEf6hIj") == f"{HIDDEN} {HIDDEN}"


def test_a_url_loses_its_user_and_password(redactor):
    assert redactor.url(redactor.url("https://me:opensesame@h/a@b")) == f"https://{HIDDEN}@h/a@b"
    assert redactor.text("opensesame") == HIDDEN


def test_ordinary_fields_stay(redactor):
    body = {
        "max_tokens": "1000000",
        "next_page_token": "a1b2c3d4e5f6g7h8i9j0k1",
        "nextToken": "a1b2c3d4e5f6g7h8i9j0k1",
        "keyword": "restaurants",
        "author": "somebody123",
        "key": "color",
        "token": "ETH",
        "code": "SUMMER2027",
        "boarding_pass": "LH400-12A",
        "has_password": True,
        "api_key": "",
    }
    query = "&".join(f"{name}={value}" for name, value in body.items() if name != "has_password")
    assert redactor.fields(body) == body
    assert redactor.url(f"https://h/?{query}") == f"https://h/?{query}"
    assert redactor.fields({"key": "reports/2027/january-summary.pdf"})["key"].endswith(".pdf")


def test_credential_fields_are_redacted_in_json(redactor):
    body = {"user": {"name": "me", "password": "abc"}, "apiKeys": [KEY], "clientSecret": {"value": "s"}}
    body |= {"token": "t0ken-of-mine", "next": "https://h/?sig=abc", "note": "t0ken-of-mine", "password": 12}
    assert redactor.fields(body) == {
        "user": {"name": "me", "password": HIDDEN},
        "apiKeys": [MARK],
        "clientSecret": {"value": HIDDEN},
        "token": HIDDEN,
        "next": f"https://h/?sig={HIDDEN}",
        "note": HIDDEN,
        "password": HIDDEN,
    }
    assert redactor.text("abc") == "abc"


@pytest.mark.parametrize(
    "body",
    [
        "grant_type=password&user%5Bpassword%5D={}&scope=a+b",
        '--b\r\nContent-Disposition: form-data; name="api_key"\r\n\r\n{}\r\n--b--\r\n',
        '<a><user>me</user> <wsse:Password Type="text">{}</wsse:Password></a>',
    ],
)
def test_credential_fields_are_redacted_in_other_bodies(redactor, body):
    assert redactor.fields(body.format("abc")) == body.format(HIDDEN)
    assert redactor.fields(body.format("abc").encode()) == body.format(HIDDEN).encode()


def test_a_models_arguments_are_not_learned_but_known_secrets_stay_known(redactor):
    redactor.spare({"login": [{"password": "opensesame"}], "key": KEY})
    assert redactor.fields({"password": "opensesame"}) == {"password": HIDDEN}
    assert redactor.text(f"opensesame {KEY}") == f"opensesame {MARK}"
