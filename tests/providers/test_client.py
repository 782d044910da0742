import asyncio
import gzip
import socket
import threading
from contextlib import aclosing
from pathlib import Path

import pytest
from support.loopback import Cut, ModelServer, Silence, Status

from agentbench.config import ModelAlias, ProjectSettings
from agentbench.errors import UsageError
from agentbench.providers import Client, LiveService, default_service, resolve, retries
from agentbench.wire import ModelError, Reply, Response, chat, encode_body, encode_event, failures

ASK = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
STREAM = ASK | {"stream": True}
CHAT = chat.PATH
CREDENTIALS = {"authorization", "api-key", "x-api-key", "openai-organization", "openai-project", "x-gateway"}
AMBIENT = {
    "OPENAI_API_KEY": "openai",
    "OPENAI_ADMIN_KEY": "admin",
    "OPENAI_ORG_ID": "org",
    "OPENAI_PROJECT_ID": "project",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: pass",
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.001)
    with ModelServer(lambda body: "Hello there.") as server:
        yield server


def local(url, name="openai:m", env=None, **alias):
    return resolve("a", ProjectSettings(Path(), models={"a": ModelAlias(name, url, **alias)}), env or {})


def send(model, body=ASK, path=CHAT, on_event=None, pace=None):
    async def once():
        async with aclosing(Client(model)) as client:
            return await client.send(path, body, on_event, pace)

    return asyncio.run(once())


def credentials(seen):
    return {name: value for name, value in seen.headers.items() if name in CREDENTIALS}


class Pace:
    def __init__(self):
        self.log = []

    async def wait(self):
        self.log.append("wait")

    def slow_down(self, seconds):
        self.log.append(seconds)


BEARER = {"authorization": "Bearer k"}
DATED = {"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_API_VERSION": "2024-10-21"}
TOKEN = {"AZURE_OPENAI_AD_TOKEN": "k", "OPENAI_API_VERSION": "2024-10-21"}
ACCOUNT = {"openai-organization": "org", "openai-project": "project", "x-gateway": "pass"}


@pytest.mark.parametrize(
    ("provider", "env", "path", "target", "headers"),
    [
        ("openai", {"OPENAI_API_KEY": "k\n"}, CHAT, f"/v1{CHAT}", BEARER | ACCOUNT),
        ("azure", DATED, CHAT, f"/openai/deployments/m{CHAT}?api-version=2024-10-21", {"api-key": "k"}),
        ("azure", DATED, "/responses", "/openai/responses?api-version=2024-10-21", {"api-key": "k"}),
        ("azure", TOKEN, "/embeddings", "/openai/deployments/m/embeddings?api-version=2024-10-21", BEARER),
        ("azure", {"AZURE_OPENAI_API_KEY": "k"}, CHAT, f"/openai/v1{CHAT}", BEARER),
        ("huggingface", {"HF_TOKEN": "k"}, CHAT, f"/v1{CHAT}", BEARER),
        ("ollama", {}, CHAT, f"/v1{CHAT}", {}),
        ("anthropic", {"ANTHROPIC_API_KEY": "k"}, "/messages", "/v1/messages", {"x-api-key": "k"}),
    ],
)
def test_each_provider_gets_its_address_and_only_its_key(
    server, monkeypatch, provider, env, path, target, headers
):
    for name, value in AMBIENT.items():
        monkeypatch.setenv(name, value)
    urls = dict.fromkeys(("OPENAI_BASE_URL", "HF_BASE_URL"), server.url)
    urls |= dict.fromkeys(("AZURE_OPENAI_ENDPOINT", "OLLAMA_HOST", "ANTHROPIC_BASE_URL"), server.origin)
    model = resolve(f"{provider}:m", ProjectSettings(Path()), AMBIENT | urls | env)
    assert send(model, ASK | {"input": "Hi"}, path).status == 200
    (seen,) = server.requests
    assert (seen.path, credentials(seen)) == (target, headers)
    assert ("anthropic-version" in seen.headers) == (provider == "anthropic")


def test_an_alias_with_its_own_address_gets_only_the_key_that_it_names(server, monkeypatch):
    for name, value in (AMBIENT | {"OPENAI_CUSTOM_HEADERS": "X-Gateway: pass\nAuthorization: other"}).items():
        monkeypatch.setenv(name, value)
    send(local(server.url, env=AMBIENT))
    send(local(server.url, env=AMBIENT | {"MINE": "k"}, api_key_env="MINE"))
    assert [credentials(seen) for seen in server.requests] == [{}, BEARER]


def test_a_redirect_is_not_followed(server):
    with ModelServer() as elsewhere:
        server.faults.append(Status(307, {"location": elsewhere.url + CHAT}))
        with pytest.raises(ModelError, match="307") as raised:
            chat.read_reply(send(local(server.url, "anthropic:m", {"K": "k"}, api_key_env="K")))
    assert elsewhere.requests == [] and "Redirects" in raised.value.hint


@pytest.mark.parametrize("body", [ASK, STREAM], ids=["whole", "streamed"])
@pytest.mark.parametrize("fault", [*map(Status, (408, 409, 429, 503)), Cut(2), Silence(0)], ids=repr)
def test_passing_trouble_is_retried(server, body, fault):
    server.faults += [fault, fault]
    response = send(local(server.url), body)
    assert chat.read_reply(response).text == "Hello there." and response.seconds > 0
    assert [seen.body for seen in server.requests] == [body] * 3


@pytest.mark.parametrize(
    ("fault", "attempts"),
    [
        (Status(400), 1),
        (Status(401), 1),
        (Status(500, {"x-should-retry": "false"}), 1),
        (Status(429, {"retry-after": "3600"}), 1),
        (Status(500), retries.ATTEMPTS),
    ],
)
def test_the_last_error_is_returned(server, fault, attempts):
    server.respond = lambda body: fault
    response = send(local(server.url))
    assert (response.status, response.body["error"]["message"]) == (fault.status, fault.message)
    assert len(server.requests) == attempts


def test_the_pace_sees_every_attempt_and_every_429(server):
    dated = {"retry-after": "Sat, 02 Jan 2027 07:00:30 GMT", "date": "Sat, 02 Jan 2027 07:00:00 GMT"}
    assert retries.delay(0, Response(429, headers=dated)) == 30
    assert 0 < retries.delay(0, Response(429, headers={"retry-after": "soon"})) < 1
    server.faults += [
        Status(429, {"retry-after": "0.02"}),
        Status(500),
        Status(429, {"retry-after-ms": "10"}),
    ]
    send(local(server.url), pace=(pace := Pace()))
    assert pace.log == ["wait", 0.02, "wait", "wait", 0.01, "wait"]


@pytest.mark.parametrize("clean", [False, True])
def test_a_cut_stream_is_retried_only_until_an_event_was_handed_on(server, clean):
    server.faults += [Cut(0, clean), None, Cut(2, clean), None, Cut(2, clean)]
    model, events = local(server.url), []
    assert send(model, STREAM, on_event=events.append).events == events
    assert chat.read_reply(send(model, STREAM)).text == "Hello there."
    with pytest.raises(ModelError, match=r"broke off|stopped before the end"):
        chat.read_reply(send(model, STREAM, on_event=events.append))
    assert len(server.requests) == 5


def test_no_answer_names_the_host(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"No answer from {host}") as raised:
            send(local(f"http://user:secret@{host}/v1"))
    assert raised.value.kind == "outage" and "secret" not in raised.value.message


@pytest.mark.parametrize("status", [200, 500])
def test_a_reply_over_the_limit_is_refused_once(server, monkeypatch, status):
    monkeypatch.setattr(failures, "MAX_BODY_BYTES", 1000)
    server.faults.append(Response(status, "x" * 2000))
    with pytest.raises(ModelError, match="larger than the limit"):
        send(local(server.url))
    assert len(server.requests) == 1


def test_compression_and_a_wrong_content_type(server):
    whole, events = {"choices": []}, chat.write_reply(Reply("Hi"), STREAM).events
    server.faults.append(Response(200, gzip.compress(encode_body(whole)), {"content-encoding": "gzip"}))
    server.faults.append(Response(200, b"".join(map(encode_event, events)), {"content-type": "text/plain"}))
    response = send(local(server.url))
    assert response.body == whole and "content-encoding" not in response.headers
    assert send(local(server.url), STREAM).events == events


def test_64_requests_at_once_keep_their_connections(server):
    together = threading.Barrier(64, timeout=30)
    server.respond = lambda body: (together.wait(), body["user"])[1]

    async def converse(service, user):
        return [(await service.complete(ASK | {"user": user})).text for _ in range(3)]

    async def main():
        return await asyncio.gather(*(converse(LiveService(local(server.url)), str(n)) for n in range(64)))

    assert asyncio.run(main()) == [[str(n)] * 3 for n in range(64)]
    assert server.connections == 64


def test_a_service_streams_on_one_loop_after_another(server):
    service, pieces = LiveService(local(server.url)), []
    server.faults += [None, chat.write_reply(Reply("Whole."), ASK)]
    replies = [asyncio.run(service.complete({"messages": [], "stream": True}, pieces.append)) for _ in "ab"]
    assert [reply.text for reply in replies] == ["Hello there.", "Whole."]
    assert pieces == ["Hello ", "there.", "Whole."]


def test_a_cancelled_request_leaves_the_service_usable(server):
    async def main():
        waiting = asyncio.create_task(service.complete(ASK))
        while not server.requests:
            await asyncio.sleep(0.001)
        waiting.cancel()
        return (await service.complete(ASK)).text

    service = LiveService(local(server.url))
    server.faults.append(Silence())
    assert asyncio.run(main()) == "Hello there."


def test_the_kernel_cannot_use_anthropic(server):
    with pytest.raises(UsageError, match="only Anthropic Messages"):
        LiveService(local(server.url, "anthropic:m"))


def test_the_default_service_reads_semantic_kernels_dotenv(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", {})
    with pytest.raises(UsageError, match="names no model"):
        default_service()
    variables = DATED | {
        "GLOBAL_LLM_SERVICE": "AzureOpenAI",
        "AZURE_OPENAI_ENDPOINT": server.origin,
        "AZURE_OPENAI_CHAT_DEPLOYMENT_NAME": "prod",
        "OPENAI_API_KEY": "other",
    }
    (tmp_path / ".env").write_text("".join(f'{name}="{value}"\n' for name, value in variables.items()))
    assert asyncio.run(default_service().complete({"messages": []})).text == "Hello there."
    assert server.requests[0].path.startswith("/openai/deployments/prod/")
