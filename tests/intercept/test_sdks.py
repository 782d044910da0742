"""The real model SDKs, whole and streamed, served and forwarded."""

import asyncio
import socket
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import aiohttp
import anthropic
import httpx2
import openai
import pytest
import requests
from support.intercept import CLIENTS, case, inside, new_channel
from support.loopback import Cut, ModelServer, Silence

from agentbench.channels import Exchange
from agentbench.errors import CaseError
from agentbench.wire import Event, Request, Response

ASK = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}


def client(kind, server, **options):
    url = server.origin if "Anthropic" in kind.__name__ else server.url
    return kind(base_url=url, api_key="the-agents-key", max_retries=0, **options)


def chat(server):
    with client(openai.OpenAI, server) as sdk:
        return sdk.chat.completions.create(**ASK).choices[0].message.content


def chat_stream(server):
    with client(openai.OpenAI, server) as sdk, sdk.chat.completions.stream(**ASK) as stream:
        return stream.get_final_completion().choices[0].message.content


def responses_stream(server):
    with client(openai.OpenAI, server) as sdk, sdk.responses.stream(model="m", input="Hi") as stream:
        return stream.get_final_response().output_text


def messages_stream(server):
    with client(anthropic.Anthropic, server) as sdk, sdk.messages.stream(**ASK, max_tokens=9) as stream:
        return stream.get_final_text()


def chat_stream_async(server, **options):
    async def ask():
        async with client(openai.AsyncOpenAI, server, **options) as sdk:
            stream = await sdk.chat.completions.create(**ASK, stream=True)
            return "".join([c.choices[0].delta.content or "" async for c in stream if c.choices])

    return asyncio.run(ask())


def chat_stream_aiohttp(server):
    return chat_stream_async(server, http_client=openai.DefaultAioHttpClient())


def messages_async(server):
    async def ask():
        async with client(anthropic.AsyncAnthropic, server) as sdk:
            return (await sdk.messages.create(**ASK, max_tokens=9)).content[0].text

    return asyncio.run(ask())


STREAMS = [chat_stream, responses_stream, messages_stream, chat_stream_async, chat_stream_aiohttp]
CALLS = [chat, messages_async, *STREAMS]


@pytest.fixture
def server():
    with ModelServer(lambda body: "From the server.") as server:
        yield server


@pytest.mark.parametrize("call", CALLS)
def test_the_fake_answers(call, server):
    with case(says=["From the fake."]) as channel:
        assert call(server) == "From the fake."
    channel.check_finished()
    assert server.connections == 0


@pytest.mark.parametrize("call", CALLS)
def test_a_forward_is_recorded_whole(call, server):
    with case("own") as channel:
        assert call(server) == "From the server."
    channel.check_finished()
    assert [message.text for message in channel.builder.turn.messages] == ["From the server."]
    assert channel.interactions[0].response.seconds > 0


@pytest.mark.parametrize("clean", [False, True])
@pytest.mark.parametrize("call", STREAMS)
def test_a_cut_stream_is_an_error_whatever_the_agent_makes_of_it(call, server, clean):
    server.faults.append(Cut(events=2, clean=clean))
    with case("own") as channel, suppress(Exception):
        call(server)
    with pytest.raises(CaseError) as raised:
        channel.check()
    assert raised.value.kind == "outage"


def test_a_request_that_cannot_be_served_is_a_400(server):
    with case() as channel, pytest.raises(openai.BadRequestError, match="no steps"):
        chat(server)
    assert channel.fault.kind == "script"


def test_a_reply_that_the_agent_stops_reading_is_still_recorded_whole(server):
    with case("own") as channel, client(openai.OpenAI, server) as sdk:
        sdk.chat.completions.create(**ASK, stream=True).close()
    channel.check_finished()
    assert channel.builder.turn.messages[0].text == "From the server."


@contextmanager
def held_stream(first):
    """A server that sends the start of a stream, and then nothing for as long as the block lasts."""
    done = threading.Event()

    def serve():
        with listener.accept()[0] as connection:
            connection.recv(1 << 16)
            head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
            connection.sendall(head + b"%x\r\n%b\r\n" % (len(first), first))
            done.wait(20)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(20)
        pool.submit(serve)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            done.set()


def first_line_httpx(url):
    with httpx2.stream("GET", url, trust_env=False) as response:
        return next(response.iter_lines())


def first_line_requests(url):
    with requests.Session() as session:
        session.trust_env = False
        with session.get(url, stream=True, timeout=5) as response:
            return next(response.iter_lines()).decode()


def first_line_urllib(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5) as response:
        return response.readline().decode().strip()


def first_line_aiohttp(url):
    async def read():
        async with aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(5)) as response:
            return (await response.content.readline()).decode().strip()

    return asyncio.run(read())


@pytest.mark.parametrize("how", ["record", "allow"])
@pytest.mark.parametrize(
    "read", [first_line_httpx, first_line_requests, first_line_urllib, first_line_aiohttp]
)
def test_a_stream_reaches_the_agent_before_it_ends(read, how):
    with held_stream(b"data: first\n\n") as url, case(**{how: ["127.0.0.1"]}) as channel:
        assert read(url) == "data: first"
    channel.check_finished()
    assert [kept.response.events for kept in channel.interactions] == [[Event("first")]] * (how == "record")


def test_a_stream_is_whole_at_done_though_the_server_keeps_it_open():
    chunk = b'data: {"choices": [{"index": 0, "delta": {"content": "Hi"}, "finish_reason": "stop"}]}\n\n'
    with held_stream(chunk + b"data: [DONE]\n\n") as url, case("own") as channel:
        with httpx2.stream("POST", f"{url}/chat/completions", json=ASK, trust_env=False) as response:
            lines = response.iter_lines()
            assert "data: [DONE]" in lines
            channel.check_finished()
        assert channel.builder.turn.messages[0].text == "Hi"


@pytest.mark.parametrize("fetch", CLIENTS.values(), ids=CLIENTS)
def test_a_redirected_request_carries_only_what_the_channel_gave_it(fetch, server):
    with ModelServer(lambda body: Response(200, {"ok": True})) as target:
        channel = new_channel()
        outgoing = Request("POST", f"{target.url}/other", {"model": "new"}, {"api-key": "the-targets-key"})
        channel.begin = lambda request: Exchange(outgoing)
        secrets = {"Authorization": "Bearer the-agents-key", "Cookie": "the-agents-cookie"}
        with inside(channel):
            assert fetch("POST", f"{server.url}/chat/completions", b"{}", secrets) == (200, b'{"ok":true}')
    [seen] = target.requests
    assert (seen.path, seen.body, seen.headers["api-key"]) == ("/v1/other", outgoing.body, "the-targets-key")
    assert "the-agents" not in str(seen.headers)
    assert server.connections == 0


def test_a_module_level_async_client_survives_a_new_loop_in_each_case(server):
    sdk = client(openai.AsyncOpenAI, server)

    def run(_):
        with case("own") as channel:
            asyncio.run(sdk.chat.completions.create(**ASK))
        return len(channel.interactions)

    assert list(map(run, range(3))) == [1] * 3


def test_a_served_call_yields_to_the_event_loop(server):
    async def main():
        other_ran = asyncio.Event()
        async with httpx2.AsyncClient(trust_env=False) as http:
            asyncio.get_running_loop().call_soon(other_ran.set)
            await http.get(f"{server.origin}/it")
            return other_ran.is_set()

    with case(rules={"/it": Response(200)}):
        assert asyncio.run(main())


def test_a_cancelled_forward_is_recorded_with_its_usage_unknown(server):
    server.faults.append(Silence())

    async def main():
        async with client(openai.AsyncOpenAI, server) as sdk:
            task = asyncio.create_task(sdk.chat.completions.create(**ASK))
            while not server.requests:
                await asyncio.sleep(0.005)
            task.cancel()
            await asyncio.wait([task])

    with case("own") as channel:
        asyncio.run(main())
    channel.check_finished()
    assert [interaction.response.is_cancelled for interaction in channel.interactions] == [True]
    assert list(channel.builder.transcript.gaps) == ["usage"]


def test_the_agents_own_mock_transport_is_left_alone(server):
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, text="mine"))
    with case() as channel, httpx2.Client(transport=transport) as http:
        assert http.get(server.origin).text == "mine"
    assert channel.fault is None
