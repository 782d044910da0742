"""Under the fake model, a verdict does not depend on how threads and tasks are scheduled."""

import json

import pytest
from support.loopback import ModelServer

from agentbench.channels.step_choice import Answered, FakeRequest
from agentbench.wire import Reply, chat

APP = """
import asyncio, os, queue, threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
import httpx

said = {}

def ask(word, held=""):
    system = {"role": "system", "content": f"Name the {word}, such as Bath."}
    messages = [system, {"role": "user", "content": held}]
    answer = client.post("/chat/completions", json={"model": "m", "messages": messages})
    said[word] = answer.json()["choices"][0]["message"]["content"]
    return said[word]

async def ask_async(word):
    await asyncio.sleep(0)
    return await asyncio.create_task(asyncio.sleep(0, ask(word)))

async def nested(word, rounds=0):
    for _ in range(rounds):
        await asyncio.sleep(0)
    await asyncio.gather(ask_async(word))

def tell(word, done):
    try: ask(word)
    finally: done.set()

def one_after_the_other_by_luck(start):
    for word in "town", "river":
        done = threading.Event()
        start(lambda: tell(word, done))
        done.wait()

def lucky_threads():
    one_after_the_other_by_luck(lambda work: threading.Thread(target=work).start())

def lucky_jobs():
    with ThreadPoolExecutor(1) as pool:
        one_after_the_other_by_luck(lambda work: pool.submit(work).add_done_callback(Future.result))

def beside_its_parent():
    with ThreadPoolExecutor() as pool:
        pool.submit(ask, "town")
        ask("river")

def mapped():
    with ThreadPoolExecutor() as pool:
        list(pool.map(ask, ["river", "town"]))

def votes():
    with ThreadPoolExecutor() as pool:
        said["river"], said["town"] = sorted(pool.map(ask, ["town", "town"]))

async def gathered():
    await asyncio.gather(nested("town", 20), nested("river"))

async def in_executors():
    run = asyncio.get_running_loop().run_in_executor
    await asyncio.gather(run(None, ask, "town"), run(None, ask, "river"))

def awaited_jobs():
    with ThreadPoolExecutor() as pool:
        pool.submit(ask, "town").result()
        wait([pool.submit(ask, "river")])

def joined_thread():
    (thread := threading.Thread(target=ask, args=["town"])).start()
    thread.join()
    ask("river")

def queued():
    passed = queue.Queue()
    threading.Thread(target=lambda: passed.put(ask("town"))).start()
    passed.get()
    ask("river")

async def awaited_tasks():
    await asyncio.create_task(nested("town"))
    await asyncio.create_task(nested("river"))

async def awaited_threads():
    await asyncio.to_thread(ask, "town")
    await asyncio.to_thread(ask, "river")

def holds_the_answer():
    with ThreadPoolExecutor() as pool:
        passed = queue.SimpleQueue()
        pool.submit(lambda: ask("river", passed.get()))
        pool.submit(lambda: passed.put(ask("town")))

def agent(messages):
    global client
    with httpx.Client(base_url=os.environ["OPENAI_BASE_URL"]) as client:
        if running := globals()[messages[-1]["content"]]():
            asyncio.run(running)
    return f"{said.pop('town')} on the {said.pop('river')}"
"""

RACES = ["lucky_threads", "lucky_jobs", "beside_its_parent", "mapped", "gathered", "in_executors"]
ORDERED = ["awaited_jobs", "joined_thread", "queued", "awaited_tasks", "awaited_threads", "holds_the_answer"]
STEPS = {
    "unmarked": [{"say": "Bath"}, {"say": "Avon"}],
    "marked alike": [{"when": "Name", "say": "Bath"}, {"when": "Name", "say": "Avon"}],
    "marked": [{"when": "the river", "say": "Avon"}, {"when": "the town", "say": "Bath"}],
    "one marked": [{"say": "Bath"}, {"when": "the river", "say": "Avon"}],
}


def test_only_requests_that_race_for_a_step_are_an_error(project):
    cases = [
        {"name": f"{way}, {kind}", "user": way, "fake": steps, "expect": {"reply": "Bath on the Avon"}}
        for way in RACES + ORDERED
        for kind, steps in STEPS.items()
    ]
    votes = {"user": "votes", "expect": {"reply": "Bath on the Avon"}}  # Its two requests are equal.
    cases += [
        votes | {"name": f"votes, {kind}", "fake": STEPS[kind]} for kind in ("unmarked", "marked alike")
    ]
    project.write("suites/app.py", APP)
    project.write("suites/s.yaml", json.dumps({"agent": {"python": "app.py:agent"}, "cases": cases}))
    with ModelServer() as server:  # The fake answers, so it is never reached.
        project.use(server)
        ran = project.run()
    racing = {f"{way}, {kind}" for way in RACES for kind in ("unmarked", "marked alike")} | {
        "votes, unmarked"
    }
    assert ran.verdicts == {
        case["name"]: "error" if case["name"] in racing else "passed" for case in cases
    }, ran
    assert all("in parallel" in ran[name]["error"] for name in racing)


@pytest.mark.parametrize(
    ("text", "is_quoted"), [("Name a-list.", True), ('{"x": "1\\na"}', True), ("Name that star.", False)]
)
def test_an_answer_inside_a_longer_word_is_not_quoted(text, is_quoted):
    first, later = (FakeRequest({"messages": [{"content": each}]}, chat, None) for each in ("Go.", text))
    assert Answered(0, first, Reply("a"), None).is_quoted_by(later) is is_quoted


def test_steps_go_to_the_agent_that_they_name_with_its_own_result(project):
    project.write(
        "suites/s.yaml",
        """
        agent:
          settings: {concurrent_calls: true}
          plugins:
            north: {agent: {name: North, tools: [{name: look, returns: snow}]}}
            south: {agent: {name: South, tools: [{name: feel, returns: heat}]}}
        cases:
          - &case
            name: marked
            user: Ask both.
            stubs: {look: {returns: snow, delay: 0.01}}
            fake:
              - &both {calls: [{call: north, args: {message: Oslo?}}, {call: south, args: {message: Rome?}}]}
              - {agent: South, when: '(?P<city>\\w+)\\?', call: feel, args: {city: "{{ match.city }}"}}
              - {agent: South, say: "{{ result }}"}
              - {agent: North, call: look}
              - {agent: North, say: "{{ result }}"}
              - say: "{{ results.north }} and {{ results.south }}"
            expect: {reply: snow and heat, calls: {includes: [feel: {city: Rome}]}}
          - {<<: *case, name: unmarked, fake: [*both, {say: a}, {say: b}, {say: c}]}
          - {<<: *case, name: fits none, fake: [{agent: West, say: Hi.}]}
          - {<<: *case, name: left over, fake: [{when: bye, say: Bye.}, {say: Hi.}]}
        """,
    )
    ran = project.run()
    assert ran["marked"]["verdict"] == "passed", ran
    assert "in parallel" in ran["unmarked"]["error"]
    assert "remaining steps fits" in ran["fits none"]["error"]
    assert "left over" in ran["left over"]["error"]
