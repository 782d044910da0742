"""Stubs by import path."""

import asyncio
import inspect
import json
import sys

from agentbench.intercept.trampolines import divert

MAIL = """
import functools
from pathlib import Path

def fire(what):
    with Path("fired.txt").open("a") as file: file.write(f"{what}\\n")
    return "real"

def deliver(to): return fire(to)
async def deliver_later(to): return fire(to)
REGISTRY = {}

def logged(function):
    REGISTRY[function.__name__] = function
    @functools.wraps(function)
    def wrapper(*args, **kwargs): return function(*args, **kwargs)
    return wrapper

@logged
def decorated(to): return fire(to)
@logged
async def decorated_later(to): return fire(to)

class Mailer:
    def send(self, to): return fire(to)
    def __call__(self, to): return fire(to)
    @staticmethod
    def static(to): return fire(to)
    @classmethod
    def of_class(cls, to): return fire(to)

first, second = Mailer(), Mailer()
@functools.cache
def cached(to): return fire(to)
def lines(): yield fire("line")
"""

APP = """
import asyncio, atexit, contextvars, importlib, queue, threading, time
from shop import mail
from shop.mail import REGISTRY, Mailer, decorated, decorated_later, deliver, deliver_later, first, second
from agentbench import kernel_function

bound, jobs = Mailer().send, queue.Queue()

def attempt(call, *args):
    try: return call(*args)
    except Exception as error: return str(error)

def serve(jobs):
    while job := jobs.get(): job.put(attempt(deliver, "worker"))
def start(jobs): threading.Thread(target=serve, args=(jobs,), daemon=True).start()
start(jobs)

def in_worker(jobs=jobs):
    jobs.put(answer := queue.Queue())
    return answer.get()

def without_context(): return contextvars.Context().run(attempt, deliver, "lost")

def agent(messages): return str(eval(messages[-1]["content"]))

@kernel_function
def notify(to: str) -> str: return deliver(to)
"""

STUBBED = {
    "shop.mail:deliver": "deliver('a')",
    "shop/mail.py:deliver": "mail.deliver(to='a')",
    "app:deliver": "mail.deliver('a')",
    "shop.mail:deliver_later": "asyncio.run(deliver_later('a'))",
    "shop.mail:decorated": "decorated('a') and REGISTRY['decorated']('a')",
    "shop.mail:decorated_later": "asyncio.run(decorated_later('a'))",
    "shop.mail:Mailer.send": "bound('a')",
    "shop.mail:Mailer.static": "first.static('a')",
    "shop.mail:Mailer.of_class": "first.of_class('a')",
    "shop.mail:first": "first('a')",
}


def case(name, code, stubs, reply):
    return {"name": name, "user": code, "stubs": stubs, "expect": {"reply": reply}}


def write(project, *cases, agent=None):
    project.write("suites/shop/mail.py", MAIL)
    project.write("suites/app.py", APP)
    suite = {"agent": agent or {"python": "app.py:agent"}, "cases": cases}
    project.write("suites/stubs.yaml", json.dumps(suite, indent=1))


def fired(project):
    file = project.root / "fired.txt"
    return sorted(file.read_text().split()) if file.exists() else []


STUB = {"returns": "stub"}
DELIVER = {"shop.mail:deliver": STUB}


def test_a_stub_reaches_every_reference_in_its_own_case_and_no_other(project):
    forms = [STUB, "real", {"real": True, "raises": "lost"}, {"raises": "down"}]
    kernel = {
        "name": "kernel",
        "agent": {"python": None, "plugins": {"app": "app.py:notify"}},
        "stubs": DELIVER,
        "user": "Go.",
        "fake": [{"call": "notify", "args": {"to": "a"}}, {"say": "{{ result }}"}],
        "expect": {"reply": "stub"},
    }
    write(
        project,
        *(case(name, code, {name: STUB}, "stub") for name, code in STUBBED.items()),
        case("one object", "first.send('a') + second.send('b')", {"shop.mail:first.send": STUB}, "stubreal"),
        case(
            "forms",
            "' '.join(attempt(decorated, n) for n in '12345')",
            {"shop.mail:decorated": forms},
            "stub real lost down down",
        ),
        case("stubbed", "deliver('a')", DELIVER, "stub"),
        case("after it", "deliver('c')", {}, "real"),
        kernel,
    )
    ran = project.run()
    assert ran.code == 0, ran
    assert fired(project) == ["2", "3", "b", "c"]


def test_a_stub_holds_in_any_thread_and_after_its_case(project):
    late = "threading.Timer(0.05, deliver, ['late']).start() or atexit.register(time.sleep, 0.3)"
    calls = ("in_worker()", "without_context()", f"({late}) and 'stub'")
    write(project, *(case(code, code, DELIVER, "stub") for code in calls))
    ran = project.run()
    assert (ran.code, fired(project)) == (0, []), ran


def test_a_stub_that_its_case_got_round_is_an_error(project):
    code = "__import__('sys').path.append('suites/shop') or importlib.import_module('mail').deliver('a')"
    write(project, case("again", code, DELIVER, "real"))
    assert "had no effect" in project.run()["again"]["error"]


def test_a_recorded_stub_runs_once(project):
    stubs = {"shop.mail:Mailer.send": "recorded", "shop.mail:deliver_later": "recorded"}
    write(project, case("recorded", "bound('a') + asyncio.run(deliver_later('b'))", stubs, "realreal"))
    assert [project.record().code, project.run().code] == [0, 0]
    assert fired(project) == ["a", "b"]
    project.edit("suites/stubs.yaml", "bound('a')", "bound('c')")
    assert project.run().code == 3


def test_a_stub_that_cannot_take_hold_is_invalid(project):
    reasons = {
        "deliver": "cannot replace one by name",
        "shop.mail:delivre": "Did you mean `deliver`?",
        "shop.mail:cached": "caches its results",
        "shop.mail:lines": "it is a generator",
        "shop.mail:Mailer": "not a function written in Python",
        "time:sleep": "of type builtin_function_or_method",
    }
    elsewhere = case("command", "1", DELIVER, "1") | {"agent": {"command": [sys.executable]}}
    write(project, *(case(name, "deliver('a')", {name: STUB}, "stub") for name in reasons), elsewhere)
    ran = project.run()
    assert ran.code == 2
    assert [reason for reason in [*reasons.values(), "cannot reach into"] if reason not in ran.out] == []
    assert fired(project) == []


def test_a_diverted_function_looks_and_works_as_before():
    factor = 2

    class Base:
        def name(self):
            return "base"

    class Child(Base):
        def name(self):
            return super().name()

    def odd(a: int, /, b=1, *rest, c, d=4, **others) -> tuple:
        """Its docstring."""
        return a * factor, b, rest, c, d, others

    async def later(*, a):
        return (lambda: a * factor)()

    calls, before = [], (inspect.signature(odd), inspect.getsource(odd), odd.__doc__)
    for function in (odd, later, Child.name):
        divert(function, lambda original, args, kwargs: calls.append(1) or original(*args, **kwargs))
    assert (inspect.signature(odd), inspect.getsource(odd), odd.__doc__) == before
    assert odd(1, 2, 3, c=5, a=6) == (2, 2, (3,), 5, 4, {"a": 6})
    assert inspect.iscoroutinefunction(later) and asyncio.run(later(a=2)) == 4
    assert Child().name() == "base"
    assert len(calls) == 3
