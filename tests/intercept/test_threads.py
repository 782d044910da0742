"""A case's context follows its work into threads, and stays in none of them."""

import asyncio
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from multiprocessing.pool import ThreadPool
from queue import Queue

import openai
import pytest
from support.intercept import case
from support.loopback import ModelServer

from agentbench.channels import current
from agentbench.intercept import intercepting

clock = ContextVar("clock", default="real")


def look(*_):
    return current.get(), clock.get()


def in_thread(_):
    seen = Queue()

    class Worker(threading.Thread):
        def run(self):
            seen.put(look())

    Worker().start()
    return seen.get(timeout=20)


def in_timer(_):
    seen = Queue()
    threading.Timer(0, lambda: seen.put(look())).start()
    return seen.get(timeout=20)


def in_executor(pool):
    async def main():
        return await asyncio.get_running_loop().run_in_executor(pool, look)

    return asyncio.run(main())


def in_callback(pool):
    seen, go = Queue(), threading.Event()
    pool.submit(go.wait, 20).add_done_callback(lambda _: seen.put(look()))
    go.set()
    return seen.get(timeout=20)


def in_initializer(_):
    seen = []
    with ThreadPoolExecutor(initializer=lambda: seen.append(look())) as pool:
        pool.submit(int).result()
    return seen[0]


def in_pool_callback(pool):
    seen = Queue()
    pool.apply_async(int, callback=lambda _: seen.put(look()))
    return seen.get(timeout=20)


def each_case_sees_itself(way, pool):
    for name in ("first", "second"):
        token = clock.set(name)
        with case() as channel:
            assert way(pool) == (channel, name)
        clock.reset(token)


@pytest.mark.parametrize(
    "way",
    [
        in_thread,
        in_timer,
        in_executor,
        in_callback,
        in_initializer,
        lambda pool: in_executor(None),
        lambda pool: pool.submit(look).result(),
        lambda pool: next(pool.map(look, [1])),
    ],
)
def test_threads_and_executors(way):
    with ThreadPoolExecutor(1) as pool:
        each_case_sees_itself(way, pool)
        assert pool.submit(look).result() == (None, "real")


@pytest.mark.parametrize(
    "way",
    [
        in_pool_callback,
        lambda pool: pool.apply(look),
        lambda pool: pool.map(look, range(9))[-1],
        lambda pool: pool.starmap(look, [(1, 2)])[0],
        lambda pool: next(pool.imap(look, [1])),
        lambda pool: next(pool.imap_unordered(func=look, iterable=[1])),
    ],
)
def test_thread_pools_of_multiprocessing(way):
    with case():
        pool = ThreadPool(2)
    with pool:
        each_case_sees_itself(way, pool)
        assert pool.apply(look) == (None, "real")


def test_a_job_may_have_any_keyword_and_its_changes_stay_its_own():
    with case(), ThreadPoolExecutor(1) as pool:
        names = dict.fromkeys(["fn", "job", "function", "submit", "executor", "self"], 1)
        assert pool.submit(dict, **names).result() == names
        pool.submit(clock.set, "changed").result()
        assert pool.submit(clock.get).result() == clock.get() == "real"


def test_code_without_a_case_carries_nothing():
    token = clock.set("mine")
    with intercepting(exclusive=False), ThreadPoolExecutor(1) as pool:
        pool.submit(clock.set, "the worker's").result()
        assert pool.submit(clock.get).result() == "the worker's"
    clock.reset(token)


def test_a_finished_thread_does_not_keep_its_case():
    with case() as channel:
        thread = threading.Thread(target=int)
        thread.start()
        thread.join()
    kept = weakref.ref(channel)
    del channel
    gc.collect()
    assert kept() is None


def test_200_cases_at_32_at_once_on_one_pool_get_exactly_their_own_requests():
    with (
        ModelServer() as server,
        openai.OpenAI(base_url=server.url, api_key="x") as sdk,
        ThreadPoolExecutor(8) as shared,
        ThreadPoolExecutor(32) as cases,
    ):

        def ask(text):
            reply = sdk.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])
            return reply.choices[0].message.content

        def run(number):
            with case(says=[f"{number}a", f"{number}b"]) as channel:
                replies = [shared.submit(ask, str(number)).result() for _ in "ab"]
            channel.check_finished()
            return channel.builder.turn.request["messages"][0]["content"], *replies

        assert list(cases.map(run, range(200))) == [(str(n), f"{n}a", f"{n}b") for n in range(200)]
    assert server.connections == 0
