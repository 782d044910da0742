"""Real channels, and one function for each HTTP library, for the tests of the entrances."""

import asyncio
import http.client
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from agentbench.channels import Channel, Hosts, HttpRule, Routes, Script, Step
from agentbench.intercept import routing


def new_channel(model="fake", *, says=(), steps=(), allow=(), record=(), rules=None):
    """A live channel in its first turn. `rules` maps the end of a URL to its response."""
    fixed = [
        HttpRule(lambda r, end=end: r.url.endswith(end), answer) for end, answer in (rules or {}).items()
    ]
    script = Script([], {}, lambda path: None)
    script.start_turn("Hi", [Step(say=text) for text in says] + [Step(**step) for step in steps], ())
    channel = Channel(Routes(model, Hosts(record, allow), fixed), script, None)
    channel.start_turn("Hi")
    return channel


@contextmanager
def inside(channel):
    with routing(channel):
        yield channel


def case(*args, **kwargs):
    return inside(new_channel(*args, **kwargs))


def _httpx(name, asynchronous):
    def fetch(method, url, body=None, headers=None):
        library = __import__(name)
        options = {"trust_env": False, "follow_redirects": True, "verify": False}

        async def ask():
            async with library.AsyncClient(**options) as client:
                return await client.request(method, url, content=body, headers=headers)

        if asynchronous:
            response = asyncio.run(ask())
        else:
            with library.Client(**options) as client:
                response = client.request(method, url, content=body, headers=headers)
        return response.status_code, response.content

    return fetch


def _requests(method, url, body=None, headers=None):
    import requests

    with requests.Session() as session:
        session.trust_env = False
        response = session.request(method, url, data=body, headers=headers)
    return response.status_code, response.content


def _urllib3(method, url, body=None, headers=None):
    import urllib3

    with urllib3.PoolManager() as pool:
        response = pool.request(method, url, body=body, headers=headers)
    return response.status, response.data


def _urllib(method, url, body=None, headers=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, body, headers or {}, method=method))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read()


def _http_client(method, url, body=None, headers=None):
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    with closing(kind(parts.netloc)) as connection:
        connection.request(method, url.partition(parts.netloc)[2], body, headers or {})
        with connection.getresponse() as response:
            return response.status, response.read()


def _aiohttp(method, url, body=None, headers=None):
    import aiohttp

    async def ask():
        async with aiohttp.request(method, url, data=body, headers=headers) as response:
            return response.status, await response.read()

    return asyncio.run(ask())


CLIENTS = {
    "httpx": _httpx("httpx", False),
    "httpx-async": _httpx("httpx", True),
    "httpx2": _httpx("httpx2", False),
    "httpx2-async": _httpx("httpx2", True),
    "requests": _requests,
    "urllib3": _urllib3,
    "urllib": _urllib,
    "http.client": _http_client,
    "aiohttp": _aiohttp,
}
