"""Which changes to a project's variables are noticed, and which are left alone."""

import sys
from types import ModuleType

import pytest

from agentbench.runner.isolation.snapshot import Snapshot

HEAD = """
import collections, functools, io, itertools, logging, queue, random, re, sqlite3, threading
import types, warnings, pydantic
from unittest import mock
class Own:
    shared = []
    def method(self): ...
class Slots:
    __slots__ = ("value",)
class Model(pydantic.BaseModel):
    items: list = []
    _seen: list = []
"""

CHANGES = [
    ("x = 1", "x = 2"),
    ("x = 1", "x = True"),
    ("x = 1", "del x"),
    ("pass", "x = None"),
    ("x = {'a': [{'b': 1}]}", "x['a'][0]['b'] = 1.0"),
    ("x = {'a': True}", "x['b'] = x.pop('a')"),
    ("x = {'a': 1, 'b': 2}", "x['a'] = x.pop('a')"),
    ("x = [[1], []]", "x[1].append(x[0].pop())"),
    ("x = [{'n': n} for n in range(1000)]", "x[999]['n'] = 0"),
    ("x = ({1},)", "x[0].add(2)"),
    ("x = collections.defaultdict(list)", "x['a']"),
    ("x = collections.OrderedDict(a=1, b=1)", "x.move_to_end('a')"),
    ("x = collections.deque([1, 2])", "x.rotate()"),
    ("x = collections.Counter(a=1)", "x['a'] += 1"),
    ("x = collections.ChainMap({})", "x['a'] = 1"),
    ("x = types.SimpleNamespace(a=[])", "x.a.append(1)"),
    ("x = Own()", "x.new = 1"),
    ("x = Own().method", "x.__self__.new = 1"),
    ("x = Slots(); x.value = 1", "x.value = 2"),
    ("x = Model()", "x.items.append(1)"),
    ("x = Model()", "x._seen.append(1)"),
    ("pass", "Own.shared.append(1)"),
    ("pass", "Own.count = 1"),
    ("Own.__registry__ = {}", "Own.__registry__['a'] = 1"),
    ("def x(seen=[]): seen.append(1)", "x()"),
    ("def x(*, seen={}): seen[1] = 1", "x()"),
    ("def x(): x.calls = 1", "x()"),
    ("def make(n=0):\n def f():\n  nonlocal n; n += 1\n return f\nx = make()", "x()"),
    ("x = functools.partial(list.append, [])", "x(1)"),
    ("@functools.cache\ndef x(): return []", "x()"),
    ("@functools.lru_cache(8)\ndef x(n): return []\nx(1)", "x(1).append(1)"),
    ("x = itertools.count()", "next(x)"),
    ("x = iter([1, 1])", "next(x)"),
    ("x = (n for n in range(9)); next(x)", "next(x)"),
    ("x = itertools.cycle('ab')", "next(x)"),
    ("x = random.Random(1)", "x.random()"),
    ("x = io.StringIO()", "x.write('a')"),
    ("x = bytearray(1)", "x[0] = 1"),
    ("x = queue.Queue()", "x.put(1)"),
    ("x = threading.local()", "x.user = 1"),
    ("x = threading.Event()", "x.set()"),
    ("x = threading.Lock()", "x.acquire()"),
    ("x = mock.Mock()", "x()"),
    ("x = sqlite3.connect(':memory:')", "x.execute('create table t (a)')"),
    (
        "x = sqlite3.connect(':memory:'); x.execute('create table t (a)')",
        "x.execute('insert into t values (1)')",
    ),
    ("import numpy; x = numpy.zeros(3)", "x[1] = 1"),
    ("from agentbench import Agent, Kernel; x = Agent(Kernel())", "x.history.append({})"),
    ("from agentbench import Agent, Kernel; x = Agent(Kernel())", "x.instructions = 'other'"),
    ("x = threading.Thread(target=Own().method)", "x._target.__self__.new = 1"),
    ("from langgraph.store.memory import InMemoryStore; x = InMemoryStore()", "x.put(('a',), 'k', {})"),
    ("import contextvars; x = contextvars.ContextVar('x', default=[])", "x.get().append(1)"),
    ("import contextvars; x = contextvars.ContextVar('x'); x.set([])", "x.get().append(1)"),
    ("x = types.ModuleType('plugin'); x.__file__ = '/plugin.py'; x.seen = []", "x.seen.append(1)"),
    ("import configparser; x = configparser.ConfigParser()", "x.add_section('a')"),
    ("from xml.etree.ElementTree import Element; x = Element('a')", "x.append(Element('b'))"),
    ("import requests; x = requests.Session()", "x.cookies.set('user', 'ann')"),
    ("import httpx; x = httpx.Client()", "x.cookies.set('user', 'ann')"),
    ("import httpx; x = httpx.Client()", "x.headers['authorization'] = 'ann'"),
    ("import httpx; x = httpx.Client()", "x.auth = ('ann', 'pw')"),
    ("@functools.singledispatch\ndef x(value): ...", "x.register(int, str)"),
    ("x = threading.Semaphore(2)", "x.acquire()"),
    ("from concurrent.futures import Future; x = Future()", "x.set_result(1)"),
    ("import ctypes; x = ctypes.c_int()", "x.value = 1"),
    (
        "ChatHistory = type('ChatHistory', (), {'__module__': 'library'}); x = threading.Thread()\n"
        "x._history = ChatHistory(); x._history.messages = []",
        "x._history.messages.append(1)",
    ),
]

NO_CHANGES = [
    ("x = [1]", "x.append(2); x.pop()"),
    ("x = 1000", "x += 1; x -= 1"),
    ("x = {'a': 'text'}", "x['a'] = ''.join('text')"),
    ("x = Own()", "vars(x); __import__('copy').deepcopy(x)"),
    ("x = Model()", "x.model_dump(); Model.model_json_schema(); Model.__signature__"),
    ("x = sqlite3.connect(':memory:')", "x.execute('select 1').fetchall()"),
    ("x = logging.getLogger('app')", "x.debug('a'); logging.getLogger('app.other')"),
    ("@functools.singledispatch\ndef x(value): ...", "x(1)"),
    ("import openai\ndef x(): openai.organization = None", "x()"),
    ("x = re.compile('a')", "x.match('a')"),
    ("x = threading.Lock()", "x.acquire(); x.release()"),
    ("@functools.cache\ndef x(): return 1\nx()", "x()"),
    ("def x(): warnings.warn('old')", "with warnings.catch_warnings(record=True, action='default'): x()"),
    ("import openai; x = openai.OpenAI(api_key='k')", "x.chat.completions"),
    ("import pandas; x = pandas.DataFrame({'a': [1]})", "x['a'].sum(); x.loc[0]"),
    (
        "import requests; x = requests.Session()",
        "x.adapters['http://'].poolmanager.connection_from_host('a')",
    ),
    ("class Lazy:\n def __getattribute__(self, name): raise SystemExit\nx = Lazy()", "pass"),
]


def change_after(monkeypatch, tmp_path, setup, action):
    module = ModuleType("app")
    monkeypatch.setitem(sys.modules, "app", module)
    exec(compile(HEAD + setup, str(tmp_path / "app.py"), "exec"), vars(module))
    snapshot = Snapshot([module])
    assert snapshot.change() is None
    exec(action, vars(module))
    change = snapshot.change()
    if isinstance(
        connection := vars(module).get("x"), module.sqlite3.Connection if "sqlite" in setup else ()
    ):
        connection.close()
    return change


@pytest.mark.parametrize(("setup", "action"), CHANGES)
def test_a_change_is_noticed_and_its_variable_named(monkeypatch, tmp_path, setup, action):
    assert change_after(monkeypatch, tmp_path, setup, action) == ("app.Own" if "Own." in action else "app.x")


@pytest.mark.parametrize(("setup", "action"), NO_CHANGES)
def test_using_a_value_is_no_change(monkeypatch, tmp_path, setup, action):
    assert change_after(monkeypatch, tmp_path, setup, action) is None


@pytest.mark.parametrize(
    ("setup", "action"),
    [
        ("import openai as ai\ndef x(): ai.organization = 'a'", "x()"),
        (
            "def x():\n import openai\n def y(): openai.organization = 'a'\n y()",
            "x()",
        ),
    ],
)
def test_a_setting_of_a_library_is_noticed(monkeypatch, tmp_path, setup, action):
    monkeypatch.setattr("openai.organization", None)
    assert change_after(monkeypatch, tmp_path, setup, action) == "openai.organization"


@pytest.mark.parametrize(
    ("setup", "action"),
    [
        ("set_llm_cache(InMemoryCache())", "get_llm_cache().update('hi', 'm', [])"),
        ("pass", "set_llm_cache(InMemoryCache())"),
    ],
)
def test_langchains_cache_of_answers_is_noticed(monkeypatch, tmp_path, setup, action):
    monkeypatch.setattr("langchain_core.globals._llm_cache", None)
    imports = "from langchain_core.globals import *\nfrom langchain_core.caches import InMemoryCache\n"
    assert change_after(monkeypatch, tmp_path, imports + setup, action) == "langchain_core.globals._llm_cache"
