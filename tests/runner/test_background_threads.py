"""A turn includes the model requests of the threads that it leaves at work."""

import socket
import time

import pytest
from support.loopback import ModelServer

AGENTS = """
import threading, time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.request import urlopen
from openai import OpenAI

client, pool = OpenAI(), ThreadPoolExecutor()

def ask(text):
    said = [{"role": "user", "content": text}]
    return client.chat.completions.create(model="m", messages=said).choices[0].message.content

def name_the_chat():
    sum(range(1_000_000))
    ask("Give it a title.")

def on_a_thread(messages):
    reply = ask("Hi.")
    threading.Thread(target=name_the_chat).start()
    return reply

def in_a_pool(messages):
    reply = ask("Hi.")
    pool.submit(name_the_chat)
    return reply

def with_a_sleeper(messages):
    threading.Thread(target=lambda: (time.sleep(600), ask("Still there?")), daemon=True).start()
    return ask("Hi.")

def after_a_failure(messages):
    with suppress(OSError): urlopen(messages[-1]["content"])
    return with_a_sleeper(messages)
"""


def write(project, agent, cases, model="fake"):
    project.write("suites/app.py", AGENTS)
    project.write("suites/s.yaml", f"model: {model}\nagent: {{python: 'app.py:{agent}'}}\ncases: {cases}")


@pytest.mark.parametrize("agent", ["on_a_thread", "in_a_pool"])
def test_a_background_request_always_takes_its_step(project, agent):
    scripted = "{name: scripted, user: a, fake: [say: Hello, say: Title], expect: {reply: Hello}}"
    forgotten = "{name: forgotten, user: a, fake: [say: Hello], expect: {reply: Hello}}"
    write(project, agent, f"[{scripted}, {forgotten}]")
    ran = project.run("--repeat", 5)
    verdicts = {(result["case"], result["verdict"]) for result in ran.results}
    assert verdicts == {("scripted", "passed"), ("forgotten", "error")}, ran


def test_a_slow_background_request_is_recorded_and_replayed(project):
    def respond(body):
        time.sleep(0.2)
        return "Hello"

    write(project, "on_a_thread", "[{name: a, user: a, expect: {usage: {model_calls: 2}}}]", "openai:m")
    with ModelServer(respond) as server:
        project.use(server)
        recorded = project.record()
    assert recorded.verdicts == project.run().verdicts == {"a": "passed"}, recorded


def test_a_thread_that_sleeps_is_not_awaited(project):
    write(project, "with_a_sleeper", "[{name: a, user: a, fake: [say: Hello], expect: {reply: Hello}}]")
    assert project.run().verdicts == {"a": "passed"}


def test_a_request_that_has_failed_is_not_awaited(project):
    with socket.socket() as unready, ModelServer(lambda _: "Hello") as server:
        unready.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unready.getsockname()[1]}"
        case = f"[{{name: a, user: 'http://{host}', expect: {{reply: Hello}}}}]"
        write(project, "after_a_failure", case, "openai:m")
        project.use(server)
        project.write("agentbench.toml", f"record_hosts = ['{host}']")
        recorded = project.record("--timeout", 30)
    assert "no whole answer came" in recorded["a"]["error"].lower(), recorded
