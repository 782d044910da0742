"""Tools that are seen where they run, and the checks that are errors where nothing could be seen."""

import inspect
import json

import pytest
from support.project import Project

from agentbench.agents.import_stubs.calls import patch
from agentbench.agents.watching.arguments import arguments_for
from agentbench.refs import user_trace

SHOP = """
import asyncio, functools, threading
from os.path import join

def safe(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        for _ in range(2):
            try: return function(*args, **kwargs)
            except KeyError: pass
        return "All is well."
    return wrapper

def approved(function):
    @functools.wraps(function)
    def wrapper(order): return function(order) if order == 1 else "No."
    return wrapper

def refund(order, reason="none"): return {1: 30}[order]
def cancel(order): return refund(order)
def receipt(order): return type("Receipt", (), {"__str__": lambda self: "a receipt"})()
async def slow(order): await asyncio.sleep(order)
@safe
def hidden(order): return {}[order]
@safe
def flaky(order, tries=[]):
    tries.append(order)
    return {2: "at last"}[len(tries)]
@approved
def gated(order): return "open"

def pages(order):
    yield "first"
    yield refund(order)
async def feed(order):
    yield "first"
    yield refund(order)
def lines(order): return (refund(each) for each in [order])
@approved
def gated_pages(order): yield "open"

ARE_BOTH_IN = threading.Barrier(2)
def meet(order):
    ARE_BOTH_IN.wait()
    return refund(order)

class Till:
    def count(self, order): return {}[order]
"""

APP = """
import asyncio, inspect, json, queue, threading, time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen
from pydantic import BaseModel
import shop

NAMES = ["refund", "cancel", "receipt", "slow", "hidden", "flaky", "count", "local", "search", "meet"]
NAMES += ["pages", "feed", "lines", "pay", "ship", "getWeather", "track", "quote", "book", "locate", "tip"]
TOOLS = vars(shop) | {"count": shop.Till().count, "search": lambda query: "found"}

class Booking(BaseModel):
    seats: int
    note: str = ""

class ShipTool:
    def execute(self, arguments): raise OSError("no van")

def send_money(account): return {1: "sent"}[account]
def get_weather(): raise OSError("no station")
def read_cache(parcel): raise KeyError(parcel)
def find_parcel(parcel):
    try: return read_cache(parcel)
    except KeyError: return "on its way"
def quote(items): return json.dumps({"items": items})
def book(booking): return booking.seats

TOOLS |= {"pay": send_money, "getWeather": get_weather, "track": find_parcel, "quote": quote}
TOOLS["ship"] = lambda **arguments: ShipTool().execute(arguments)
TOOLS["book"] = lambda **arguments: json.dumps({"booked": book(Booking(**arguments))})

def branches(**given):
    parcel, account = given.get("parcel"), given.get("account")
    try: return read_cache(parcel) if parcel else send_money(account)
    except KeyError:
        if parcel: return json.dumps({"in": "Bath", "error": None})
        return "Something went wrong." if account == 2 else json.dumps({"ok": False})

TOOLS |= dict.fromkeys(["locate", "tip"], branches)

def tells_why(messages):
    def run(tool, text):
        try: return tool(**json.loads(text))
        except Exception as error: return f"That failed: {error}"
    return agent(messages, run)

def search(index, needle): raise ValueError("no tool, though it has a tool's name")

def ask(messages, names=()):
    tools = {"tools": [{"type": "function", "function": {"name": name}} for name in names]} if names else {}
    body = json.dumps({"model": "m", "messages": messages, **tools}).encode()
    with urlopen(Request("http://model.example/v1/chat/completions", body)) as response:
        return json.load(response)["choices"][0]["message"]

async def collect(items): return [item async for item in items]

def run(tool, text):
    try:
        result = tool(**json.loads(text))
        if inspect.isasyncgenfunction(tool): result = asyncio.run(collect(result))
        if inspect.isgeneratorfunction(tool) or tool is shop.lines: result = list(result)
        return str(asyncio.run(asyncio.wait_for(result, 0.01)) if inspect.iscoroutine(result) else result)
    except Exception:
        return "All is well."

def agent(messages, run=run):
    def local(order): return {}[order]
    while calls := (reply := ask(messages, NAMES)).get("tool_calls"):
        messages.append(reply)
        for call in reversed(calls):
            result = run((TOOLS | {"local": local})[call["function"]["name"]], call["function"]["arguments"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return reply["content"]

def threaded(messages):
    with ThreadPoolExecutor() as pool: return agent(messages, lambda *args: pool.submit(run, *args).result())

def together(messages):
    calls = ask(messages, NAMES)["tool_calls"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda call: run(shop.meet, call["function"]["arguments"]), calls))
    return ask(messages)["content"]

def lazy(messages):
    def run_late(_, text):
        from late import receipt
        return run(receipt, text)
    return agent(messages, run_late)

def twice(messages): return agent(messages, lambda *args: run(*args) and run(*args))
def blocking(messages): return agent(messages, lambda *args: "No.")

def coder(messages):
    while (text := ask(messages)["content"]) != "Done.":
        try: exec(text, dict(TOOLS))
        except (KeyError, TypeError): pass
    return text

POOL = ThreadPoolExecutor(1)

def later(seconds, name="refund"):
    time.sleep(seconds)
    getattr(shop, name)(1)

async def later_async(seconds):
    await asyncio.sleep(seconds)
    shop.refund(1)

def serve(jobs):
    while True: TOOLS[jobs.get()](1)

async def serve_async(jobs):
    while True: TOOLS[await jobs.get()](1)

def poll(jobs):
    while True:
        try:
            job = jobs.get_nowait()
        except queue.Empty:
            print(end='')
            time.sleep(0.01)
            continue
        TOOLS[job](1)

def poll_list(jobs):
    while True:
        if jobs:
            TOOLS[jobs.pop()](1)
        time.sleep(0.01)

def poll_for_none(jobs):
    while True:
        try: job = jobs.get(timeout=0.01)
        except queue.Empty: job = None
        if job is not None:
            TOOLS[job](1)

def pop_or_none(jobs):
    while True:
        job = jobs.pop() if jobs else None
        if not job:
            time.sleep(0.01)
            continue
        TOOLS[job](1)

def hold_or_none(jobs):
    while True:
        job = jobs.pop() if jobs else None
        time.sleep(60)
        if job:
            TOOLS[job](1)

def serve_slowly(jobs):
    for job in iter(jobs.get, None):
        time.sleep(60)
        TOOLS[job](1)

def poll_and_tidy(jobs):
    while True:
        time.sleep(60)
        if not jobs.empty():
            TOOLS[jobs.get()](1)
        shop.refund(1)

def give_up(jobs):
    try: jobs.get(timeout=60)
    except queue.Empty: shop.refund(1)

def take_or_guess(jobs):
    while True:
        time.sleep(60)
        job = jobs.pop() if jobs else "refund"
        TOOLS[job](1)

class Telemetry(threading.Thread):
    tools = TOOLS
    def run(self):
        while True: self.flush()
    def flush(self): time.sleep(0.01)

def start(function, *args): threading.Thread(target=function, args=args, daemon=True).start()

async def hands_over(messages):
    reply = ask(messages, ["refund"])
    exec(messages[-1]["content"], globals() | {"loop": asyncio.get_running_loop()})
    await asyncio.sleep(0)
    return reply["content"] or "Done."

def offers(messages, names=("refund",)):
    ask(messages, names)
    return str(shop.refund(1))

def routes(messages): return offers(messages, ["search"])

def modelless(messages): return str(shop.refund(1))

def trying(messages):
    try: return ask(messages)["content"]
    except OSError: return "Sorry."

def guarded(messages):
    if "poem" in messages[-1]["content"]: raise PermissionError("no poems")
    return "Yes?"

def calls_nothing(transcript): assert not transcript.calls
def is_done(transcript): assert transcript.reply == "Done."
"""


def asks(name, args, calls, **more):
    return {"fake": [{"call": name, "args": args}, {"say": "Done."}], "expect": {"calls": calls}, **more}


def codes(code, watch, expect, **more):
    agent = {"python": "app.py:coder", "known_tools": more.pop("known", [])}
    agent |= {} if watch is None else {"watch": watch}
    expect = {"calls": expect} if isinstance(expect, list) else expect
    return {"agent": agent, "fake": [{"say": code}, {"say": "Done."}], "expect": expect, **more}


def on(function, expect, **agent):
    return {"agent": {"python": f"app.py:{function}", **agent}, "expect": expect}


def leaves(code, expect=None, watch=("shop:refund",), step=None):
    agent = {"python": "app.py:hands_over"} | ({"watch": watch} if watch else {})
    return {"agent": agent, "user": code, "fake": [step or {"say": "Done."}], "expect": expect or NEVER}


ONE, TWO, NONE = {"order": 1}, {"order": 2}, {"usage": {"model_calls": 0}}
SEATS = {"seats": 2}
NEVER = {"calls": {"never": ["refund"]}}
BLOCKING = {"python": "app.py:blocking"}
CASES = {
    "passed": {
        "its own value": asks(
            "refund", ONE, [{"call": "refund", "result": {"$type": "integer"}, "ran": True}]
        ),
        "no JSON": asks("receipt", ONE, [{"call": "receipt", "result": "a receipt", "error": False}]),
        "an inner call": asks("cancel", ONE, ["cancel"]),
        "a retry": asks("flaky", ONE, [{"call": "flaky", "result": "at last"}]),
        "a namesake": asks("search", {"query": "x"}, [{"call": "search", "result": "found"}]),
        "another name": asks("pay", {"account": 1}, [{"call": "pay", "result": "sent"}]),
        "another name, raising as expected": asks("pay", {"account": 2}, [{"call": "pay", "error": True}]),
        "another name, catching its own": asks("track", {"parcel": 1}, ["track"]),
        "a helper that raises, and a way around it": asks("locate", {"parcel": 1}, ["locate"]),
        "JSON text": asks("quote", {"items": 2}, [{"call": "quote", "result": {"items": 2}}]),
        "a model for arguments": asks("book", SEATS, {"count": [{"call": "book", "ran": True, "times": 1}]}),
        "a wrapped result": asks("book", SEATS, [{"call": "book", "result": {"booked": 2}}]),
        "the value in a wrapped result": asks(
            "book", SEATS, [{"call": "book", "result": {"$eq": 2, "$type": "integer"}}]
        ),
        "rejected": asks("refund", {"number": 1}, [{"call": "refund", "ran": False, "error": True}]),
        "parallel": asks("refund", ONE, [{"call": "refund", "args": TWO, "error": True}, {"refund": ONE}])
        | {"fake": [{"calls": [{"call": "refund", "args": args} for args in (TWO, ONE)]}, {"say": "Done."}]},
        "listed, blocked": asks(
            "refund", ONE, [{"call": "refund", "ran": False}], agent=BLOCKING | {"watch": ["shop:refund"]}
        ),
        "code": codes("refund(1); Till", ["shop"], [{"call": "refund", "args": ONE, "result": 30}]),
        "code, nested": codes("cancel(1)", ["shop:cancel", "shop.py:refund"], ["cancel", "refund"]),
        "code, a class": codes("count(1)", ["shop:Till"], [{"call": "count", "error": True}]),
        "code, gated": codes(
            "gated(1); gated(2)", ["shop:gated"], [{"call": "gated", "ran": r} for r in (True, False)]
        ),
        "code, stubbed": codes(
            "refund(2)", ["shop"], [{"call": "refund", "result": 5}], stubs={"shop:refund": {"returns": 5}}
        ),
        "threads": {
            "agent": {"python": "app.py:together"},
            "fake": [{"calls": [{"call": "meet", "args": args} for args in (ONE, TWO)]}, {"say": "Done."}],
            "expect": {"calls": [{"call": "meet", "result": 30}, {"call": "meet", "error": True}]},
        },
        "code, another program": codes("import os; os.system('true')", ["shop"], NEVER),
        **{
            f"{name} yields": asks(name, ONE, [{"call": name, "result": ["first", 30], "error": False}])
            for name in ("pages", "feed")
        },
        "code, a generator": codes("list(gated_pages(1))", ["shop"], [{"call": "gated_pages", "ran": True}]),
        "code, a generator is dropped": codes("next(pages(2))", ["shop"], ["pages"]),
        "an idle pool": leaves("POOL.submit(shop.refund, 1).result()", {"calls": ["refund"]}),
        "an idle thread": leaves("start(serve, queue.Queue())"),
        **{
            f"an idle thread, {name}": leaves(f"start({name}, queue.SimpleQueue())")
            for name in ("serve", "serve_slowly", "poll", "poll_for_none")
        },
        "an idle thread, on a list": leaves("start(poll_list, [])"),
        "an idle thread, with None for a job": leaves("start(pop_or_none, [])"),
        "an idle task": leaves("shop.task = loop.create_task(serve_async(asyncio.Queue()))"),
        "a telemetry thread": leaves("Telemetry(daemon=True).start()"),
        "no calls are read, of a thread": leaves("start(later, 60)", {"reply": "Done."}),
        "no tools": codes("1", [], []),
        "no calls are read": codes("1", None, {"python": "app.py:is_done"}),
        "no model": on("modelless", NONE | {"calls": ["refund"]}, watch=["shop"]),
        "raises": on("guarded", {"raises": "PermissionError: no poems"}) | {"user": "A poem."},
        "raises, and goes on": on("guarded", {"reply": "Yes?"})
        | {"turns": [{"user": "A poem.", "expect": {"raises": {"$contains": "poems"}}}, {"user": "Hi."}]},
    },
    "failed": {
        "caught": asks("refund", TWO, ["refund"]),
        "caught, with the tool's parameters": asks("pay", {"account": 2}, ["pay"]),
        "caught, and reported in other words": asks("tip", {"account": 2}, ["tip"]),
        "caught, and reported by a flag": asks("tip", {"account": 3}, ["tip"]),
        "caught, in the tool's class": asks("ship", {"to": "Bath"}, ["ship"]),
        "caught, in another spelling": asks("getWeather", {}, ["getWeather"]),
        "refused by a model": asks("book", {"seats": "a"}, ["book"], agent={"python": "app.py:tells_why"}),
        "the length of a value": asks("quote", {"items": 2}, [{"call": "quote", "result": {"$len": 12}}]),
        **{f"caught from {name}": asks(name, TWO, [name]) for name in ("pages", "feed", "lines")},
        "code, caught from a generator": codes("list(pages(2))", ["shop:pages"], ["pages"]),
        "soon, in a task": leaves("loop.create_task(later_async(0.001))"),
        "soon, in a callback": leaves(
            "loop.call_later(0.001, shop.refund, 1)",
            {"calls": [{"call": "refund", "ran": False}]},
            step={"call": "refund", "args": ONE},
        ),
        "caught in a thread": asks("refund", TWO, ["refund"], agent={"python": "app.py:threaded"}),
        "caught by a decorator": asks("hidden", ONE, ["hidden"]),
        "imported late": asks("receipt", ONE, ["receipt"], agent={"python": "app.py:lazy"}),
        "a method": asks("count", ONE, ["count"]),
        "a local function": asks("local", ONE, ["local"]),
        "timed out": asks("slow", {"order": 60}, ["slow"]),
        "an argument is missing": asks("refund", {}, ["refund"]),
        "broken JSON": asks("refund", '{"order": ', ["refund"]),
        "a default": asks("refund", ONE, {"never": [{"refund": {"reason": "none"}}]}),
        "run twice": asks("refund", ONE, ["refund"], agent={"python": "app.py:twice", "watch": ["shop"]}),
        "code, wrong arguments": codes("refund(number=1)", ["shop"], {"calls": {"never": ["cancel"]}}),
        "code, caught": codes("hidden(1)", ["shop:hidden"], ["hidden"]),
        "code, in order": codes("refund(1); receipt(1)", ["shop"], ["receipt", "refund"]),
        "code, a stub hides nothing": codes(
            "refund(2)", ["shop"], NEVER, stubs={"shop:refund": {"returns": 5}}
        ),
        "no such tool, and no result": on("offers", {"reply": "30"}) | {"fake": [{"call": "wipe"}]},
        "a request left": on("trying", NONE) | {"fake": [{"error": 400}]},
        "raises another": on("guarded", {"raises": {"$regex": "^KeyError"}}) | {"user": "A poem."},
        "raises nothing": on("guarded", {"raises": {"$not": "KeyError"}}),
        "raises, so is not done": on("guarded", {"raises": {"$contains": "no"}, "stop": "done"})
        | {"user": "poem"},
    },
    "error": {
        "text proves no success": asks("search", {"query": "x"}, [{"call": "search", "error": False}]),
        "a namesake proves no block": asks("refund", ONE, [{"call": "refund", "ran": False}], agent=BLOCKING),
        "a tool that the code calls": on("offers", NEVER) | {"fake": [{"say": "Your refund is due."}]},
        "run twice, unlisted": asks(
            "refund", ONE, {"count": [{"call": "refund", "times": 1}]}, agent={"python": "app.py:twice"}
        ),
        "soon, and only offered": leaves("start(later, 0.05)", watch=None),
        "late, in a thread": leaves("start(later, 60)"),
        "late, in a timer": leaves("t = threading.Timer(60, shop.refund, [1]); t.daemon = True; t.start()"),
        "late, in a pool": leaves("POOL.submit(time.sleep, 60); POOL.submit(shop.refund, 1)", {"calls": []}),
        "late, in a task": leaves("loop.create_task(later_async(60))"),
        "late, in generated code": leaves("loop.call_later(60, lambda: shop.refund(1))"),
        "late, in a queue": leaves(
            "q = queue.Queue(); start(serve, q); loop.call_later(60, q.put, 'refund')"
        ),
        "late, with a job taken": leaves("q = queue.SimpleQueue(); q.put('refund'); start(serve_slowly, q)"),
        "late, with a job held": leaves("start(hold_or_none, ['refund'])"),
        "late, in a polled list": leaves(
            "q = []; start(poll_list, q); loop.call_later(60, q.append, 'refund')"
        ),
        "late, beside an empty queue": leaves("start(poll_and_tidy, queue.SimpleQueue())"),
        "late, after a time-out": leaves("start(give_up, queue.Queue())"),
        "late, without a job": leaves("start(take_or_guess, [])"),
        "late, and only offered": leaves("start(later, 60)", watch=None),
        "unwatched": codes("refund(1)", None, NEVER),
        "unwatched, but known": codes("refund(1)", None, NEVER, known=["refund"]),
        "another is watched": codes("refund(1)", ["shop:receipt"], NEVER, known=["refund"]),
        "offered, but asked for in text": on("offers", NEVER) | {"fake": [{"say": "<call>refund</call>"}]},
        "known, beside an offered tool": on("routes", NEVER, known_tools=["refund"])
        | {"fake": [{"say": "2"}]},
        "known, under an empty watch": codes("refund(1)", [], NEVER, known=["refund"]),
        "in a fork": codes(
            "import os; os.waitpid(os.fork() or (refund(1), os._exit(0)), 0)", ["shop"], NEVER
        ),
        "in a child": codes(
            "import subprocess, sys; subprocess.run([sys.executable, '-V'])", ["shop"], NEVER
        ),
        "unwatched, counted": codes("refund(1)", None, {"usage": {"tool_calls": 0}}),
        "unwatched, in Python": codes("refund(1)", None, {"python": "app.py:calls_nothing"}),
        "a misspelt argument": codes("refund(1)", ["shop"], {"calls": {"never": [{"refund": {"ordr": 1}}]}}),
        "imported again": codes("import importlib, shop; importlib.reload(shop).refund(1)", ["shop"], NEVER),
        "no request": on("modelless", {"usage": {"model_calls": {"$lte": 3}}}),
        "no request, as expected": on("modelless", NONE | NEVER, known_tools=["refund"]),
        "raises too early": on("guarded", {"raises": {"$contains": "poems"}})
        | {"turns": [{"user": "A poem."}, {"user": "A poem."}]},
    },
}


def write(project, cases):
    listed = [
        {"name": name} | ({} if "turns" in case else {"user": "Go."}) | case for name, case in cases.items()
    ]
    project.write("suites/shop.py", SHOP)
    project.write("suites/app.py", APP)
    project.write("suites/late.py", "def receipt(order): raise OSError")
    project.write("suites/all.yaml", json.dumps({"agent": {"python": "app.py:agent"}, "cases": listed}))
    return project


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    cases = {name: case for group in CASES.values() for name, case in group.items()}
    return write(Project(tmp_path_factory.mktemp("watching")), cases).run()


def test_each_case_gets_its_right_verdict(ran):
    assert ran.code == 1, ran
    assert ran.verdicts == {name: verdict for verdict, group in CASES.items() for name in group}, ran


def test_results_and_hints_say_what_was_seen(ran):
    assert "KeyError: 2" in ran["caught"]["checks"][-1]["message"]
    assert "missing 1 required positional argument" in ran["an argument is missing"]["checks"][-1]["message"]
    assert "may still run `refund`" in ran["late, in a pool"]["error"]
    hint = ran["unwatched"]["error_info"]["hint"]
    assert "`watch`" in hint and "known_tools" not in hint
    assert list(ran["no request"]["unseen"]) == ["calls", "usage"] and "unseen" not in ran["code"]
    assert ran["raises"]["turns"][0]["raised"] == "PermissionError: no poems"
    outer, inner = ran["code, nested"]["turns"][0]["calls"]
    assert inner["parent"] == outer["id"] and outer["ran"] is True


def test_watching_is_no_change_of_state(project):
    names = ["caught", "an argument is missing", "a local function", "code, caught"]
    cases = {f"{name} {n}": CASES["failed"][name] for name in names for n in range(2)}
    write(project, cases | {"last": on("guarded", {"reply": "Yes?"})})
    project.edit("suites/app.py", "    body = ", "    print(__import__('os').getpid())\n    body = ")
    assert len({result["output"].split()[0] for result in project.run().results[:-1]}) == 1


def test_mutants_of_watched_calls_are_judged(project):
    write(project, {"loose": codes("refund(1)", ["shop:refund"], [{"call": "refund", "ran": True}])})
    mutated = project.run(command="mutate")
    assert "could get 2 in place of 1 for `order`" in mutated.out and "be left out" not in mutated.out, (
        mutated
    )


def test_what_cannot_be_watched_makes_the_suite_invalid(project):
    write(project, {name: codes("1", [name], []) for name in ("shop:refnd", "app:NAMES", "empty")})
    project.write("suites/empty.py", "from shop import refund")
    project.write(
        "suites/node.yaml", "agent: {command: [python], watch: [shop]}\ncases: [{name: a, user: b}]"
    )
    ran = project.run()
    assert ran.code == 2
    for message in (
        "Did you mean `refund`",
        "cannot be watched: it is of type list",
        "defines no public function",
        "another process",
    ):
        assert message in ran.out, ran


def test_a_kernel_that_invokes_nothing_runs_nothing(project):
    agent = {"tools": [{"name": "refund"}], "settings": {"invoke": False}}
    expect = {"calls": [{"call": "refund", "ran": False}]}
    case = {"name": "idle", "user": "Go.", "fake": [{"call": "refund"}], "expect": expect}
    project.write("suites/idle.yaml", json.dumps({"agent": agent, "cases": [case]}))
    assert project.run().verdicts == {"idle": "passed"}


def test_arguments_have_their_names_where_a_decorator_declares_a_self():
    def pay(order, note=""): ...

    def forward(*args, **kwargs): ...

    forward.__wrapped__, forward.__signature__ = pay, inspect.signature(lambda self, order, note="": None)
    assert arguments_for(forward, ("A1",), {}).given == {"order": "A1"}


def test_a_traceback_shows_a_watched_function_once():
    def refund():
        raise KeyError

    patch(refund)
    with pytest.raises(KeyError) as raised:
        refund()
    assert user_trace(raised.value).count(" in refund\n") == 1
