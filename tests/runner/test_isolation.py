"""A case's verdict depends on that case alone, whether its worker was forked or spawned."""

import json
import sys

import pytest
from support.loopback import ModelServer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

HEAD = """
import asyncio, collections, contextvars, ctypes, datetime, functools, io, itertools, os, queue, random
import signal, sqlite3, subprocess, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
"""


@pytest.fixture(params=["fork", "spawn"])
def either(project, request):
    project.env["AGENTBENCH_START_METHOD"] = request.param
    return project


def suite(project, code, replies, name="s", head=""):
    """`code` defines `agent(messages)`. Each case says its own name, and expects its reply."""
    project.write(f"suites/{name}_app.py", HEAD + code)
    cases = "".join(f"\n  - {{name: {k}, user: {k}, expect: {{reply: '{v}'}}}}" for k, v in replies.items())
    project.write(f"suites/{name}.yaml", f"agent: {{python: '{name}_app.py:agent'}}\n{head}\ncases:{cases}")


def processes(ran):
    return len({result["turns"][0]["reply"] for result in ran.results})


# Each defines `count()`, which gives 1 the first time that it is called after the import.
STATES = {
    "list": "CART = []\ndef count(): CART.append(1); return len(CART)",
    "global": "n = 0\ndef count():\n global n; n += 1; return n",
    "environ": "def count(): os.environ['N'] = os.getenv('N', '') + 'x'; return len(os.environ['N'])",
    "folder": "def count(): n = len(Path.cwd().parts); os.chdir('..'); return TOP - n + 1\n"
    "TOP = len(Path.cwd().parts)",
    "late_import": "def count():\n import late; late.seen.append(1); return len(late.seen)",
    "thread": "jobs = []\ndef count(): threading.Timer(60, print).start(); return sum("
    "isinstance(t, threading.Timer) for t in threading.enumerate())",
    "child": "def count():\n subprocess.Popen(['sleep', '60'])\n"
    " return len(Path(f'/proc/self/task/{os.getpid()}/children').read_text().split())",
    "job_not_started": "pool, done = ThreadPoolExecutor(1), []\ndef count():\n pool.submit(int).result()\n"
    " time.sleep(0.01); n = len(done); pool.submit(done.append, 1); return n + 1",
    "context_variable": "V = contextvars.ContextVar('v', default=0)\n"
    "def count(): V.set(V.get() + 1); return V.get()",
    "stdout": "def count():\n was = sys.stdout; sys.stdout = io.StringIO()\n"
    " return 2 - (was is sys.__stdout__)",
    "patched_library": "import uuid\nfrom unittest import mock\n"
    "def count(): was = uuid.uuid4; mock.patch('uuid.uuid4').start(); return 1 + isinstance(was, mock.Mock)",
    "umask": "os.umask(0o22)\ndef count(): return 1 + (os.umask(0) == 0)",
    "locale": "import locale\nlocale.setlocale(locale.LC_ALL, 'C')\n"
    "def count(): was = locale.setlocale(locale.LC_ALL); locale.setlocale(locale.LC_ALL, 'C.UTF-8');"
    " return 1 + (was != 'C')",
    "socket_timeout": "import socket\n"
    "def count(): was = socket.getdefaulttimeout(); socket.setdefaulttimeout(9); return 1 + bool(was)",
    "decimal": "import decimal\ndecimal.getcontext().prec = 1\n"
    "def count(): decimal.getcontext().prec += 1; return decimal.getcontext().prec - 1",
    "seeded": "random.seed(1); FIRST = random.Random(1).random()\n"
    "def count(): return 2 - (random.random() == FIRST)",
}


def test_no_case_finds_what_another_left(either):
    either.write("suites/late.py", "seen = []")
    for name, code in STATES.items():
        suite(
            either, f"{code}\ndef agent(messages): return str(count())", {f"{name}1": 1, f"{name}2": 1}, name
        )
    ran = either.run()
    assert (ran.code, len(ran.results)) == (0, 2 * len(STATES)), ran


@pytest.mark.parametrize(
    ("origin", "installer", "second_case"),
    [
        ({"url": "file:///app", "dir_info": {}}, "pip", "passed"),
        ({"url": "file:///app/dist/shop-1-py3-none-any.whl", "archive_info": {}}, "uv", "passed"),
        ({"url": "file:///wheels/shop-1-py3-none-any.whl", "archive_info": {}}, "pip", "failed"),
        ({"url": "file:///feedstock", "dir_info": {}}, "conda", "failed"),
    ],
)
def test_a_package_that_was_installed_from_its_source_is_the_users(project, origin, installer, second_case):
    site, info = "env/site-packages", "env/site-packages/shop-1.dist-info"
    project.write(f"{site}/shop/__init__.py", "L = []\ndef agent(_): L.append(1); return str(len(L))")
    project.write(f"{info}/RECORD", "shop/__init__.py,sha256=abc,60\n")
    project.write(f"{info}/INSTALLER", installer)
    project.write(f"{info}/direct_url.json", json.dumps(origin))
    suite(project, "from shop import agent", {"a": 1, "b": 1})
    ran = project.run(PYTHONPATH=str(project.root / site))
    assert [result["verdict"] for result in ran.results] == ["passed", second_case]


@pytest.mark.parametrize(
    ("code", "home", "exit_code"),
    [
        ("from shop import agent", "my app/src", 2),
        ("def agent(messages):\n import shop; return shop.agent(messages)", "my app", 1),
    ],
)
def test_an_installed_copy_that_differs_from_its_source_is_not_tested(project, code, home, exit_code):
    site, info = "env/site-packages", "env/site-packages/shop-1.dist-info"
    files = {"shop/__init__.py": "def agent(_): return 'ok'", "shop/prompt.txt": "A", "shop/_version.py": ""}
    for name, text in files.items():
        project.write(f"{site}/{name}", text)
        project.write(f"{home}/{name}", text)
    project.write(f"{home}/shop/_version.py", "VERSION = 'unknown'")
    project.write(f"{info}/RECORD", "".join(f"{name},,\n" for name in files))
    project.write(f"{info}/INSTALLER", "pip")
    origin = {"url": (project.root / "my app").as_uri(), "dir_info": {}}
    project.write(f"{info}/direct_url.json", json.dumps(origin))
    suite(project, code, {"a": "ok"})
    assert project.run(PYTHONPATH=str(project.root / site)).code == 0
    project.write(f"{home}/shop/prompt.txt", "B")
    ran = project.run(PYTHONPATH=str(project.root / site))
    assert (ran.code, "prompt.txt differs from its installed copy" in ran.out) == (exit_code, True), ran


def test_a_library_that_a_case_imports_loads_in_that_cases_environment(project):
    project.write("site-packages/reads.py", "import os; MODE = os.environ.get('MODE')")
    project.write("site-packages/sets.py", "import os; os.environ['SET'] = 'ok'")
    reads = "def agent(messages):\n os.environ['MODE'] = 'ok'; import reads; return str(reads.MODE)"
    sets = "def agent(messages):\n import sets; return str(os.getenv('SET'))"
    suite(project, reads, dict.fromkeys("abc", "ok"), "r")
    suite(project, sets, dict.fromkeys("def", "ok"), "s")
    ran = project.run(PYTHONPATH=str(project.root / "site-packages"))
    assert (ran.code, len(ran.results)) == (0, 6), ran


def test_a_download_that_a_library_tries_once_is_refused_in_every_case(project):
    library = """
import contextlib, functools, os, urllib.request
@functools.cache
def tables():
    with contextlib.suppress(OSError):
        urllib.request.urlopen(os.environ["TABLES"])
"""
    project.write("site-packages/fetches.py", library)
    suite(
        project,
        "import fetches\ndef agent(messages): fetches.tables(); return 'ok'",
        dict.fromkeys("ab", "ok"),
    )
    with ModelServer() as server:
        ran = project.run(PYTHONPATH=str(project.root / "site-packages"), TABLES=f"{server.origin}/tables")
    assert (ran.verdicts, server.connections) == ({"a": "error", "b": "error"}, 0), ran


def test_what_cases_write_to_an_open_file_is_there_afterwards(project):
    code = (
        "log = open('audit.log', 'a')\ndef agent(messages): log.write(messages[-1]['content']); return 'ok'"
    )
    suite(project, code, dict.fromkeys("ab", "ok"))
    assert (project.run().code, (project.root / "audit.log").read_text()) == (0, "ab")


def test_log_records_that_a_fork_has_buffered_are_written(project):
    code = """
import logging.handlers
logging.root.addHandler(logging.handlers.MemoryHandler(99, target=logging.FileHandler("app.log", delay=True)))
def agent(messages): logging.warning(messages[-1]["content"]); return "ok"
"""
    suite(project, code, dict.fromkeys("ab", "ok"))
    assert (project.run().code, (project.root / "app.log").read_text()) == (0, "a\nb\n")


def test_a_worker_that_cannot_end_does_not_hold_the_run_up(project):
    code = """
import atexit, multiprocessing
def agent(messages):
    if messages[-1]["content"] == "child":
        multiprocessing.Process(target=time.sleep, args=[600]).start()
    elif messages[-1]["content"] == "handler":
        atexit.register(time.sleep, 600)
        os.environ["CHANGED"] = "yes"
    return "ok"
log = open("held.log", "a")  # so no second worker stands by
"""
    suite(project, code, dict.fromkeys(["child", "handler", "last"], "ok"))
    ran = project.run()
    assert (ran.code, len(ran.results)) == (0, 3), ran


def test_a_case_whose_process_is_sent_sigterm_is_an_error_and_runs_once(project):
    code = """
def agent(messages):
    with open("charges", "a") as file: file.write(name := messages[-1]["content"])
    if name == "a" and Path("charges").read_text() == "a": os.kill(os.getpid(), signal.SIGTERM)
    return "ok"
"""
    suite(project, code, dict.fromkeys("ab", "ok"))
    ran = project.run()
    assert (ran.verdicts, (project.root / "charges").read_text()) == ({"a": "error", "b": "passed"}, "ab"), (
        ran
    )
    assert "SIGTERM" in ran["a"]["error"]


def test_a_worker_goes_on_while_cases_leave_it_unchanged(either):
    code = """
import openai
client, pool, lock, TABLE = openai.OpenAI(), ThreadPoolExecutor(2), asyncio.Lock(), {"a": [1, 2]}
async def agent(messages):
    async with lock:
        TABLE["a"].append(await asyncio.to_thread(lambda: pool.submit(TABLE["a"].pop).result()))
    client.chat.completions.create(model="m", messages=messages)
    return str(os.getpid())
"""
    head = "fake: [{when: '.', steps: [{say: ok}]}]"
    suite(either, code, dict.fromkeys("abcd", "no"), head=head)
    ran = either.run()
    assert (set(ran.verdicts.values()), processes(ran)) == ({"failed"}, 1), ran


def test_a_task_that_a_case_leaves_never_runs_in_the_next(project):
    code = """
async def later():
    await asyncio.sleep(0.05)
    Path("late").touch()
async def agent(messages):
    if messages[-1]["content"] == "a":
        asyncio.ensure_future(later())
    else:
        await asyncio.sleep(0.2)
    return str(Path("late").exists())
"""
    suite(project, code, dict.fromkeys("ab", False))
    assert project.run().code == 0


def test_keep_state_holds_within_its_suite_and_no_further(either):
    either.write("suites/counter.py", "seen = []")
    code = "import counter\ndef agent(messages): counter.seen.append(1); return str(len(counter.seen))"
    suite(either, code, {"a1": 1, "a2": 2, "a3": 3}, "a", "keep_state: true")
    suite(either, code, {"b1": 1, "b2": 1}, "b")
    ran = either.run()
    assert (ran.code, len(ran.results)) == (0, 5), ran


def test_a_run_that_state_slows_names_the_variable(project):
    code = "CART = []\ntime.sleep(0.5)\ndef agent(messages): CART.append(1); return 'ok'"
    suite(project, code, {f"c{n}": "ok" for n in range(9)})
    ran = project.run(AGENTBENCH_START_METHOD="spawn")
    assert (" cases changed `s_app.CART`" in ran.out, "`keep_state: true`" in ran.out) == (True, True), ran


def test_cases_run_on_the_thread_that_imported_the_project(either):
    code = """
db = sqlite3.connect(":memory:")
def agent(messages):
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    asyncio.get_event_loop().run_until_complete(asyncio.sleep(0))
    return asyncio.run(asyncio.sleep(0, db.execute("select 'ok'").fetchone()[0]))
"""
    suite(either, code, dict.fromkeys("abc", "ok"))
    ran = either.run("-j", 2)
    assert ran.code == 0, ran


def test_an_agent_may_ask_its_model_under_trio(project):
    code = """
import openai, trio
async def ask(messages):
    answer = await openai.AsyncOpenAI().chat.completions.create(model="m", messages=messages)
    return answer.choices[0].message.content
def agent(messages): return trio.run(ask, messages)
"""
    suite(project, code, dict.fromkeys("ab", "ok"), head="fake: [{when: '.', steps: [{say: ok}]}]")
    ran = project.run()
    assert ran.code == 0, ran


def test_a_sync_tool_beside_an_async_one_runs_on_the_main_thread_outside_the_loop(project):
    tools = """
from agentbench import kernel_function
db = sqlite3.connect(":memory:")
class Tools:
    @kernel_function
    async def other(self) -> str: ...
    @kernel_function
    def query(self) -> str:
        return asyncio.run(asyncio.sleep(0, db.execute("select 'ok'").fetchone()[0]))
"""
    project.write("suites/tools.py", HEAD + tools)
    case = "{name: a, user: a, fake: [{call: query}, {say: '{{ result }}'}], expect: {reply: ok}}"
    project.write("suites/s.yaml", f"agent: {{plugins: {{t: 'tools.py:Tools'}}}}\ncases: [{case}]")
    assert project.run().verdicts == {"a": "passed"}


def test_the_clock_and_the_output_are_the_cases_own_in_any_thread_or_child(either):
    code = """
pool = ThreadPoolExecutor(1)
def agent(messages):
    name = messages[-1]["content"]
    print(name)
    os.write(2, b"fd\\n")
    subprocess.run(["echo", "child"])
    ctypes.CDLL(None).puts(b"native")
    return str(pool.submit(lambda: datetime.date.today().year == 2001).result())
"""
    suite(either, code, {"a": True}, "a", "now: 2001-06-01")
    suite(either, code, {"b": False}, "b")
    ran = either.run()
    assert ran.code == 0, ran
    assert [ran[name]["output"] for name in "ab"] == [f"{name}\nfd\nchild\nnative\n" for name in "ab"]


def test_what_the_import_registers_for_the_exit_runs_once_after_all_cases(project):
    code = """
import atexit
CART, scratch = [], Path("scratch")
scratch.touch()
atexit.register(lambda: (scratch.unlink(), print("goodbye")))
def agent(messages): CART.append(1); return str(scratch.exists())
"""
    suite(project, code, dict.fromkeys("abc", True))
    ran = project.run()
    assert (ran.code, ran.out.count("goodbye"), (project.root / "scratch").exists()) == (0, 1, False), ran


@pytest.mark.parametrize(
    "taking",
    [
        "import fcntl\nfcntl.lockf(held := open('db.lock', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)",
        "import socket\n(held := socket.socket(socket.AF_UNIX)).bind('\\0' + str(Path.cwd())[-90:])",
    ],
)
def test_a_project_whose_import_takes_a_lock_runs_in_one_process_at_a_time(project, taking):
    code = f"{taking}\nCART = []\ndef agent(messages): CART.append(1); time.sleep(0.3); return str(len(CART))"
    suite(project, code, dict.fromkeys("abc", 1))
    ran = project.run("-j", 3)
    assert (ran.code, len(ran.results)) == (0, 3), ran


def test_a_thread_that_the_import_starts_is_there_in_every_worker(project):
    code = """
jobs, CART = queue.Queue(), []
def work():
    while True:
        jobs.get().put("ok")
threading.Thread(target=work, daemon=True).start()
def agent(messages):
    CART.append(1)
    jobs.put(answer := queue.Queue())
    return answer.get(timeout=10)
"""
    suite(project, code, dict.fromkeys("ab", "ok"))
    assert project.run().code == 0


def test_cases_that_share_a_fixture_take_turns_unless_the_suite_is_concurrent(project):
    code = """
def around(): yield
def agent(messages):
    Path("inside", messages[-1]["content"]).touch()
    end = time.monotonic() + float(os.environ["WAIT"])
    while time.monotonic() < end and len(os.listdir("inside")) < 3:
        time.sleep(0.01)
    met = len(os.listdir("inside"))
    if met == 1:
        Path("inside", messages[-1]["content"]).unlink()
    return str(met)
"""
    (project.root / "inside").mkdir()
    suite(project, code, dict.fromkeys("abc", 1), head="fixture: s_app.py:around")
    assert project.run("-j", 3, WAIT="0.2").code == 0
    suite(project, code, dict.fromkeys("abc", 3), head="fixture: s_app.py:around\nconcurrent: true")
    assert project.run("-j", 3, WAIT="30").code == 0


def test_now_is_refused_for_a_command_agent(project):
    case = "{name: a, user: a, expect: {reply: a}}"
    project.write("suites/s.yaml", f"agent: {{command: [cat]}}\nnow: 2020-01-01\ncases: [{case}]")
    ran = project.run()
    assert (ran.code, "`now` cannot set the clock" in ran.out) == (2, True), ran
