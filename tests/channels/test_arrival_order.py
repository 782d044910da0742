"""Responses to concurrent requests replay in the order in which they arrived."""

import threading

import pytest
from support.loopback import ModelServer

AGENTS = """
import asyncio, os
from concurrent.futures import ThreadPoolExecutor, as_completed
from openai import AsyncOpenAI, OpenAI

client, async_client, TOPICS = OpenAI(), AsyncOpenAI(), ["1", "2", "3"]

def ask(text, client=client):
    return client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])

def summary(completions):
    found = " ".join(each.choices[0].message.content for each in completions)
    return ask(f"Sum up {found}").choices[0].message.content

def on_threads(messages):
    with ThreadPoolExecutor(int(os.environ.get("THREADS", 3))) as pool:
        return summary(done.result() for done in as_completed([pool.submit(ask, t) for t in TOPICS]))

async def in_tasks(messages):
    tasks = [asyncio.ensure_future(ask(topic, async_client)) for topic in TOPICS]
    return summary([await done for done in asyncio.as_completed(tasks)])
"""


def record(project, agent):
    def respond(body):
        text = body["messages"][0]["content"]
        if text in "123":
            all_have_come.wait()
            threading.Event().wait({"1": 1.0, "2": 0, "3": 0.5}[text])
        return text

    all_have_come = threading.Barrier(3)
    project.write("suites/app.py", AGENTS)
    case = "{name: a, user: go, expect: {reply: Sum up 2 3 1}}"
    project.write("suites/s.yaml", f"model: openai:m\nagent: {{python: 'app.py:{agent}'}}\ncases: [{case}]")
    with ModelServer(respond) as server:
        project.use(server)
        recorded = project.record()
    assert recorded.verdicts == {"a": "passed"}, recorded


@pytest.mark.parametrize("agent", ["on_threads", "in_tasks"])
def test_results_that_are_taken_as_they_complete_replay(project, agent):
    record(project, agent)
    replayed = project.run()
    assert replayed.verdicts == {"a": "passed"}, replayed


def test_an_agent_that_no_longer_asks_concurrently_is_not_held_up_for_ever(project):
    record(project, "on_threads")
    replayed = project.run(THREADS="1")
    assert replayed.code == 3 and "Sum up 1 2 3" in replayed.out, replayed
