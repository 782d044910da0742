"""Queues that cases share."""

import asyncio
import threading
from queue import Queue

from support.intercept import case

from agentbench.channels import current


def in_a_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def test_a_thread_that_takes_another_cases_job_belongs_to_no_case():
    jobs, strays = Queue(), []

    def work():
        for _ in range(2):
            jobs.get()
            strays.append(current.get().is_stray)

    with case():
        jobs.put("its own")
        with case():
            jobs.put("another's")
        in_a_thread(work)
    assert strays == [False, True]


def test_so_does_a_task():
    jobs = asyncio.Queue()

    async def work():
        await jobs.get()
        strays.append(current.get().is_stray)

    strays = []
    with case():
        with case():
            jobs.put_nowait("another's")
        in_a_thread(lambda: asyncio.run(work()))
    assert strays == [True]


def test_a_pool_that_cases_take_from_and_give_back_to_is_left_alone():
    pool, owners = Queue(), []
    pool.put("connection")

    def borrow():
        pool.put(pool.get())
        owners.append(current.get())

    with case() as first:
        in_a_thread(borrow)
        with case() as second:
            in_a_thread(borrow)
    assert owners == [first, second]
