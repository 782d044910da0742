"""The SDKs of Google, Amazon and Ollama, in the process and behind the gateway."""

import json
import os
import re
from pathlib import Path

import pytest
from support.cloud_sdks import SDKS, Reading, bedrock_client, gemini, reading_of
from support.intercept import CLIENTS, case, inside, new_channel
from support.loopback import ModelServer

from agentbench.channels import Hosts, Interaction, Step
from agentbench.channels.cassettes import Cassette, Player
from agentbench.channels.cassettes.codec import dumps, loads
from agentbench.config import ModelAlias, ProjectSettings
from agentbench.errors import CaseError
from agentbench.intercept import DUMMY_KEY, dummy_keys
from agentbench.intercept.clock import fixed_at
from agentbench.intercept.gateway import Gateway
from agentbench.providers import aws, resolve
from agentbench.redaction import Redactor
from agentbench.wire import Reply, Request, Response, ToolCall, decode_body, encode_stream

pytestmark = pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession")

SETTINGS = ProjectSettings(Path())
REPLY = Reply("Let me look ✓", [ToolCall("c1", "tide", '{"port": "Cork"}')], 11, 4)
READING = reading_of(REPLY)
KEY, SESSION = "real-key-5d8e1c7a90b3", "real-session-3b9d0f6e"
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "AKIDREAL0000", "AWS_SECRET_ACCESS_KEY": KEY, "AWS_SESSION_TOKEN": SESSION}
ASKS = {**SDKS, "gemini-async": lambda origin, stream: gemini(origin, stream, asynchronous=True)}
each_sdk = pytest.mark.parametrize("api", SDKS)
whole_and_streamed = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "GEMINI_", "OLLAMA_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def server():
    with ModelServer(lambda _: REPLY) as server:
        yield server


def setenv(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def written(channel):
    return dumps(Cassette(channel.interactions), Redactor({}))


def replaying(text, model="own"):
    channel = new_channel(model)
    channel.player = Player(loads(text, ""), [], Redactor({}))
    return inside(channel)


def calls_seen(channel):
    channel.check_finished()
    return [(call.name, call.args) for call in channel.builder.turn.calls]


def assert_signed(seen, origin, region):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    names = re.search(r"SignedHeaders=([^,]+)", seen.headers["authorization"])[1].split(";")
    request = AWSRequest("POST", origin + seen.path, {name: seen.headers[name] for name in names})
    request.data = json.dumps(seen.body, separators=(",", ":") if region == "us-west-2" else None).encode()
    request.context["timestamp"] = seen.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(*AWS_KEYS.values()), "bedrock", region)
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert seen.headers["authorization"].endswith(signature)
    assert seen.headers["x-amz-security-token"] == SESSION


@pytest.mark.parametrize("api", ASKS)
@whole_and_streamed
def test_the_fake_answers(server, api, stream):
    with case(says=["At ten past six."], allow=["localhost"]):
        assert ASKS[api](server.origin, stream) == Reading("At ten past six.")
    assert server.requests == []


@each_sdk
def test_a_scripted_error_is_the_sdks_own(server, api):
    with case() as channel, pytest.raises(Exception, match=r"429|Throttling"):
        channel.script.start_turn("Hi", [Step(error=429)], ())
        SDKS[api](server.origin, False)


@pytest.mark.parametrize("api", ASKS)
@whole_and_streamed
def test_recorded_and_replayed(server, api, stream):
    with case("own") as live:
        assert ASKS[api](server.origin, stream) == READING
    with replaying(written(live)) as replay:
        assert ASKS[api](server.origin, stream) == READING
    assert calls_seen(live) == calls_seen(replay) == READING.calls
    assert (len(server.requests), replay.builder.turn.usage.input_tokens) == (1, 11)
    assert not re.search("AKID|agent-session|Signature", written(live))
    assert json.loads(written(live))["metadata"]["format"] == 2


@pytest.mark.parametrize("api", ["gemini", "bedrock"])
def test_another_model_in_the_url_makes_a_recording_stale(server, api):
    with case("own") as live:
        SDKS[api](server.origin, False)
    other = re.sub("flash|lite", "pro", written(live))
    with replaying(other), pytest.raises(Exception, match="stale"):
        SDKS[api](server.origin, False)


def test_an_agent_may_leave_bedrocks_stream_before_the_usage(server):
    with case("own") as channel, bedrock_client(server.origin) as client:
        stream = client.converse_stream(modelId="m", messages=[])["stream"]
        assert any("messageStop" in event for event in stream)
        assert calls_seen(channel) == READING.calls
        stream.close()


@each_sdk
@whole_and_streamed
@pytest.mark.parametrize("model", ["own", "fake", "openai:m"])
def test_a_cassette_of_format_1_holds_them_unread_and_replays(server, api, stream, model):
    with case("own") as live:
        SDKS[api](server.origin, stream)
    [new] = live.interactions
    response = new.response
    if stream and api != "gemini":
        response = Response(200, decode_body(b"".join(encode_stream(response)[1])), response.headers)
    old = Interaction(new.request, response, "http" if api == "bedrock" else "model")
    text = dumps(Cassette([old]), Redactor({})).replace('"format": 2', '"format": 1')
    with replaying(text, resolve(model, SETTINGS, {}) if ":" in model else model) as replay:
        assert SDKS[api](server.origin, stream) == READING
    assert (calls_seen(replay), len(server.requests)) == (READING.calls, 1)


@each_sdk
@whole_and_streamed
def test_redirected(server, monkeypatch, api, stream):
    env = dict.fromkeys(("GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL", "OLLAMA_HOST"), server.origin)
    env |= {"GEMINI_API_KEY": KEY, "OLLAMA_API_KEY": KEY, "AWS_REGION": "us-west-2", **AWS_KEYS}
    setenv(monkeypatch, env)
    settings = ProjectSettings(Path(), models={"m": ModelAlias(f"{api}:other:0", settings={"max_tokens": 9})})
    with ModelServer() as agents_own, case(resolve("m", settings, env)) as live:
        assert SDKS[api](agents_own.origin, stream) == READING
    [seen] = server.requests
    assert agents_own.requests == []
    if api == "gemini":
        action = "streamGenerateContent?alt=sse" if stream else "generateContent"
        assert (seen.path, seen.headers["x-goog-api-key"]) == (f"/v1beta/models/other%3A0:{action}", KEY)
        assert seen.body["generationConfig"] == {"maxOutputTokens": 9}
    elif api == "bedrock":
        assert seen.path == "/model/other%3A0/converse" + "-stream" * stream
        assert seen.body["inferenceConfig"] == {"maxTokens": 9}
        assert_signed(seen, server.origin, "us-west-2")
    else:
        assert (seen.path, seen.headers["authorization"]) == ("/api/chat", f"Bearer {KEY}")
        assert (seen.body["model"], seen.body["options"]) == ("other:0", {"num_predict": 9})
    assert not re.search("AKID|real-", written(live))
    with replaying(written(live), resolve("m", settings, {"AWS_REGION": "eu-west-3"})):
        assert SDKS[api](server.origin, stream) == READING


@each_sdk
def test_no_format_is_translated(server, api):
    model = resolve("openai:m", SETTINGS, {"OPENAI_BASE_URL": server.url})
    with case(model), pytest.raises(Exception, match=f"is no `{api}:` model"):
        SDKS[api](server.origin, False)


def test_bedrock_without_credentials_says_what_to_set(server):
    env = {"AWS_ENDPOINT_URL": server.origin, "AWS_REGION": "us-west-2"}
    with case(resolve("bedrock:m", SETTINGS, env)) as channel, pytest.raises(Exception, match="connect"):
        SDKS["bedrock"](server.origin, False)
    with pytest.raises(CaseError) as raised:
        channel.check()
    assert (raised.value.kind, "AWS_PROFILE" in raised.value.hint) == ("auth", True)


@pytest.fixture
def service_account(tmp_path):
    """A key file, and the server that gives out its tokens."""
    from cryptography.hazmat.primitives import serialization as s
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 1024).private_bytes(
        s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()
    )
    with ModelServer(lambda _: Response(200, {"access_token": KEY, "expires_in": 3600})) as tokens:
        account = {"type": "service_account", "client_email": "a@b.test", "token_uri": tokens.origin}
        (file := tmp_path / "key.json").write_text(json.dumps(account | {"private_key": key.decode()}))
        yield str(file), tokens


def test_redirected_to_vertex(server, monkeypatch, service_account):
    env = {
        "GOOGLE_GENAI_USE_VERTEXAI": "true",
        "GOOGLE_CLOUD_PROJECT": "p",
        "GOOGLE_CLOUD_LOCATION": "asia-east1",
    }
    assert resolve("gemini:m", SETTINGS, env).host == "asia-east1-aiplatform.googleapis.com"
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", service_account[0])
    with case(resolve("gemini:m", SETTINGS, env | {"GOOGLE_VERTEX_BASE_URL": server.origin})):
        assert gemini(server.origin, False) == READING
    [seen] = server.requests
    assert seen.path == "/v1beta1/projects/p/locations/asia-east1/publishers/google/models/m:generateContent"
    assert (seen.headers["authorization"], seen.headers.get("x-goog-api-key")) == (f"Bearer {KEY}", None)


@whole_and_streamed
def test_the_gateway_puts_in_the_real_credentials(server, monkeypatch, service_account, stream):
    from google import auth, genai

    names = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "AWS_ENDPOINT_URL", "OLLAMA_HOST")
    env = dict.fromkeys(names, server.origin) | AWS_KEYS | {"GEMINI_API_KEY": KEY, "OLLAMA_API_KEY": KEY}
    env |= {"GOOGLE_APPLICATION_CREDENTIALS": service_account[0], "GOOGLE_CLOUD_PROJECT": "p"}
    env |= {"GOOGLE_CLOUD_LOCATION": "us-east5"}
    with Gateway(env).admit(channel := new_channel("own")) as child:
        setenv(monkeypatch, {name: value for name, value in child.items() if "PROXY" not in name.upper()})
        assert gemini(child["GOOGLE_GEMINI_BASE_URL"], stream, api_key=child["GEMINI_API_KEY"]) == READING
        assert SDKS["bedrock"](child["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"], stream) == READING
        assert SDKS["ollama"](child["OLLAMA_HOST"], stream) == READING
        childs_credentials, _ = auth.default()
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", service_account[0])  # the gateway's own
        with genai.Client(vertexai=True, credentials=childs_credentials) as client:
            client.models.generate_content(model="m", contents="Hi")
        url = f"{child['GOOGLE_GEMINI_BASE_URL']}/v1/models/m:generateContent?key={DUMMY_KEY}"
        CLIENTS["http.client"]("POST", url, b"{}")
    google, amazon, local, vertex, plain = server.requests
    assert (google.headers["x-goog-api-key"], plain.path) == (KEY, f"/v1/models/m:generateContent?key={KEY}")
    assert_signed(amazon, server.origin, "eu-west-1")
    assert local.headers["authorization"] == vertex.headers["authorization"] == f"Bearer {KEY}"
    assert vertex.path == "/v1beta1/projects/p/locations/us-east5/publishers/google/models/m:generateContent"
    assert calls_seen(channel) == READING.calls * 5
    assert not re.search("AKID|real-|agent-session", written(channel))


def test_a_key_in_the_url_is_not_written_and_a_replay_needs_none(server):
    url = f"{server.origin}/v1/models/m:generateContent?key="
    with case("own") as live:
        CLIENTS["requests"]("POST", url + KEY, b"{}")
    with replaying(written(live)):
        assert CLIENTS["requests"]("POST", url + DUMMY_KEY, b"{}")[0] == 200
    assert KEY not in written(live)


def container_credentials(monkeypatch):
    """A stand-in for the service that gives a container its credentials."""
    issued = {
        "AccessKeyId": "AKIDROLE",
        "SecretAccessKey": KEY,
        "Token": SESSION,
        "Expiration": "2999-01-01T00:00:00Z",
    }
    service = ModelServer(lambda _: Response(200, issued))
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", service.origin)
    return service


@pytest.mark.parametrize("offline", [True, False])
@pytest.mark.parametrize("profile", [None, "work"])
def test_boto3_fetches_credentials_only_in_a_live_run(monkeypatch, tmp_path, offline, profile):
    import boto3

    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text("[profile work]\nregion = eu-west-1\n")
    with container_credentials(monkeypatch) as service, dummy_keys(offline=offline), case("own") as channel:
        found = boto3.Session(profile_name=profile).get_credentials().get_frozen_credentials()
    assert (found.access_key, len(service.requests)) == ((DUMMY_KEY, 0) if offline else ("AKIDROLE", 1))
    assert (channel.fault, channel.interactions) == (None, [])


@pytest.mark.parametrize("offline", [True, False])
@pytest.mark.parametrize("from_code", [True, False])
def test_google_fetches_a_token_only_in_a_live_run(server, monkeypatch, service_account, offline, from_code):
    from google.oauth2.service_account import Credentials

    file, tokens = service_account
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
    credentials = Credentials.from_service_account_file(file, scopes=["all"]) if from_code else None
    with dummy_keys(offline=offline), case("own") as channel:
        gemini(server.origin, False, vertexai=True, project="p", location="us", credentials=credentials)
    assert server.requests[0].headers["authorization"] == f"Bearer {DUMMY_KEY if offline else KEY}"
    assert (len(tokens.requests), len(channel.interactions), channel.fault) == (not offline, 1, None)


@pytest.mark.parametrize(
    "path",
    [
        "/model/m/invoke",
        "/model/m/invoke-with-response-stream",
        "/model/m/count-tokens",
        "/agents/a/agentAliases/b/sessions/c/text",
        "/v1/projects/p/locations/l/publishers/google/models/imagen:predict",
        "/v1beta/models/m:countTokens",
    ],
)
def test_no_listed_host_opens_a_request_to_a_model(path):
    channel = new_channel(allow=["models.test"], record=["models.test"])
    exchange = channel.begin(Request("POST", f"https://models.test{path}", {"input": "Hi"}))
    assert (exchange.passthrough, exchange.response.status) == (False, 400)


def test_a_wildcard_opens_no_connection_to_a_provider():
    hosts = Hosts(allow=["*.googleapis.com", "*.amazonaws.com"])
    names = [
        "storage.googleapis.com",
        "us-east5-aiplatform.googleapis.com",
        "bedrock-runtime.eu-west-1.amazonaws.com",
    ]
    assert [hosts.allows(name, 443) for name in names] == [True, False, False]


def test_an_allowed_host_is_no_way_round_for_a_child_process(server):
    import subprocess
    import sys

    code = f"""if True:
        from urllib.request import urlopen
        body = b'{{"model": "m", "messages": [], "stream": false}}'
        print(urlopen("{server.origin}/api/chat", body).read())
        urlopen("{server.origin}/stock")"""
    with case(says=["Faked."], allow=[server.origin]):
        assert b"Faked." in subprocess.check_output([sys.executable, "-c", code])
    assert [seen.path for seen in server.requests] == ["/stock"]


def test_a_whole_run_prices_what_it_records_and_replays_with_no_variables(project, server):
    project.write(
        "suites/app.py",
        f"""
        import boto3
        from google import genai

        aws = boto3.client("bedrock-runtime", endpoint_url="{server.origin}")
        google = genai.Client(http_options={{"base_url": "{server.origin}"}})

        def agent(messages):
            if messages[-1]["content"] == "google":
                return google.models.generate_content(model="gemini-2.5-flash", contents="Hi").text
            return aws.converse(modelId="amazon.nova-lite-v1:0")["output"]["message"]["content"][0]["text"]
        """,
    )
    cases = [
        {"name": name, "user": name, "expect": {"usage": {"cost": {"$gt": 0}}}} for name in ("google", "aws")
    ]
    project.write(
        "suites/s.yaml", json.dumps({"agent": {"python": "app.py:agent"}, "model": "own", "cases": cases})
    )
    server.respond = lambda _: Reply("Hello.", [], 1000, 10)
    project.env["AWS_EC2_METADATA_DISABLED"] = "true"
    recorded = project.record("-j", "1", GOOGLE_API_KEY=KEY, AWS_DEFAULT_REGION="eu-west-1", **AWS_KEYS)
    replayed = project.run()
    assert (recorded.code, replayed.code, len(server.requests)) == (0, 0, 2), (recorded, replayed)
    assert "Both GOOGLE_API_KEY" not in replayed.out
    assert not re.search("AKID|real-", project.written())


def test_a_signature_has_the_real_date_while_the_clock_is_fixed():
    request = Request("POST", "https://bedrock-runtime.us-east-1.amazonaws.com/model/m/converse", {}, {})
    with case(), fixed_at("2001-02-03T12:00:00Z"):
        headers = aws.sign(request, b"{}", AWS_KEYS).headers
    assert headers["x-amz-date"] > "2025" and f"/{headers['x-amz-date'][:8]}/" in headers["authorization"]
