"""The suite format at work, under the fake model. Each case's name starts with the verdict it must get."""

import pytest
from support.project import Project

PLUGINS = """
import asyncio, datetime, enum, sqlite3, sys, time
from agentbench import Kernel, kernel_function

log = []

class Mode(enum.Enum):
    ECO = "eco"
    FAST = "fast"

class Shop:
    def __init__(self):
        self.stock = {"tea": 2}
        self.sold = []
        self.mode = Mode.FAST
        self.db = sqlite3.connect(":memory:")

    @kernel_function
    def sell(self, item: str, n: int = 1) -> dict:
        self.stock[item] -= n
        self.sold.append(item)
        return self.stock

    @kernel_function
    def query(self) -> int:
        return self.db.execute("select 7").fetchone()[0]

    @kernel_function
    def is_eco(self) -> bool:
        return self.mode is Mode.ECO

    @kernel_function
    def hour(self) -> int:
        return datetime.datetime.now().hour

    @kernel_function
    def leave(self):
        sys.exit(3)

    @kernel_function
    def odd(self):
        return object()

    @kernel_function
    def chatty(self) -> str:
        print("to stdout")
        print("to stderr", file=sys.stderr)
        return "ok"

    @kernel_function
    def plan(self, kernel: Kernel) -> str:
        return asyncio.run(kernel.invoke_prompt("Plan for {{ who }}", who="me"))

class Remote:
    @kernel_function
    async def query(self) -> str:
        await asyncio.sleep(0)
        return "remote"

def around():
    log.append("up")
    yield
    log.append("down")

def broken():
    yield
    raise RuntimeError("cannot clean up")

def was_torn_down(transcript):
    assert log[-2:] == ["up", "down"]
"""

SUITE = """
agent:
  instructions: Sell.
  plugins: {shop: "plugins.py:Shop"}
  tools: [{name: price, parameters: {type: object, properties: {n: {type: integer}}}, returns: 3}]
fake:
  - when: (?i)buy (?P<item>\\w+)
    steps: [{call: sell, args: {item: "{{ match.item }}"}}, {say: "{{ results.sell.tea }} left"}]
  - when: buy
    steps: [{say: never reached}]
always:
  reply: {$not: {$contains: darn}}
cases:
  - name: passed with a rule, and results are copies
    turns:
      - {user: buy tea, expect: {reply: 1 left, state: {shop.stock.tea: 1}}}
      - {user: buy tea, expect: {state: {shop.sold.1: tea}}}
    expect: {calls: [{call: sell, result: {tea: 1}}, {call: sell, result: {tea: 0}}]}
  - name: passed with a new instance and given
    given: {shop.stock.tea: 9, shop.mode: eco}
    user: hi
    fake: [{calls: [{call: sell, args: {item: tea}}, {call: is_eco}]}, {say: "{{ result }}"}]
    expect: {reply: "true", state: {shop.stock: {tea: 8}, shop.sold: [tea], shop.mode: eco}}
  - {name: error for a typo in given, given: {shop.stok: 1}, user: buy tea}
  - {name: failed for state that is not there, user: buy tea, expect: {state: {shop.stok: null}}}
  - name: passed with history
    history: [{role: user, content: I am Ada}, {role: assistant, content: Hello}]
    user: 4
    fake: [{say: "{{ user }}"}]
    expect:
      request:
        $partial:
          messages:
            - {role: system, content: Sell.}
            - {role: user, content: I am Ada}
            - {role: assistant, content: Hello}
            - {role: user, content: "4"}
  - name: passed with data in its history
    history:
      - {role: user, content: 7}
      - {role: assistant, tool_calls: [{id: a, type: function, function: {name: is_eco, arguments: "{}"}}]}
      - {role: tool, tool_call_id: a, content: [{eco: true}]}
    user: hi
    fake: [{say: Hello}]
    expect: {request: {$partial: {messages: {$contains: {$partial: {content: '[{"eco":true}]'}}}}}}
  - name: failed in an early turn, and the later ones run
    turns: [{user: a, fake: [{say: darn}]}, {user: b, fake: [{say: fine}], expect: {reply: fine}}]
  - {name: error with no step, user: hello}
  - {name: error with no step left, user: hi, fake: [{call: query}]}
  - {name: error with a step left over, user: hi, fake: [{call: leave}, {say: a}, {say: b}]}
  - {name: error for an unknown name in a step, user: hi, fake: [{say: "{{ result }}"}]}
  - {name: error for a scripted outage, user: hi, fake: [{error: 401}]}
  - {name: error for unknown tokens, user: buy tea, expect: {usage: {input_tokens: {$lt: 9}}}}
  - {name: error past the budget, user: buy tea, max_requests: 1}
  - name: failed at the round limit
    agent: {settings: {max_rounds: 1}}
    user: hi
    fake: [{call: query}]
  - name: passed at an expected round limit
    agent: {settings: {max_rounds: 1}}
    user: hi
    fake: [{call: query}]
    expect: {stop: max_rounds, calls: [{call: query, result: 7}]}
  - name: passed without invoking
    agent: {settings: {invoke: false}}
    user: hi
    fake: [{call: sell, args: {item: tea}}]
    expect: {calls: [sell], state: {shop.sold: []}}
  - {name: failed when a tool exits, user: hi, fake: [{call: leave}, {say: a}]}
  - {name: failed when a result is not JSON, user: hi, fake: [{call: odd}, {say: a}]}
  - {name: failed when a tool raises, user: buy milk, fake: [{call: sell, args: {item: x}}, {say: a}]}
  - {name: failed for a declared tool's schema, user: hi, fake: [{call: price, args: {n: "1"}}, {say: a}]}
  - name: passed when the model mends malformed JSON
    user: hi
    fake: [{call: price, args: '{"n": '}, {call: price, args: {n: 1}}, {say: "{{ result }}"}]
    expect: {reply: "3", calls: [{call: price, error: {$contains: JSON}}, price]}
  - name: failed for a forbidden call in disguise
    user: hi
    fake: [{call: sell, args: {item: tea, n: "500"}}, {say: a}]
    expect: {calls: {never: [sell: {n: {$gt: 100}}]}}
  - name: passed with stubs in turn
    stubs: {sell: [{raises: closed}, {real: true, raises: lost}, real, {returns: null}]}
    user: hi
    fake: [&sell {call: sell, args: {item: tea}}, *sell, *sell, *sell, *sell, {say: a}]
    expect:
      state: {shop.stock.tea: 0}
      calls:
        - {call: sell, error: closed}
        - {call: sell, error: lost}
        - {call: sell, result: {tea: 0}}
        - {call: sell, result: null}
        - {call: sell, result: null}
  - {name: passed though a stub raises, stubs: {shop.sell: {raises: x}}, user: a, fake: [*sell, {say: a}]}
  - name: passed with two tools of one name
    agent: {plugins: {remote: "plugins.py:Remote"}}
    user: hi
    fake: [{call: remote.query}, {call: shop-query}, {say: a}]
    expect: {calls: [{call: remote.query, result: remote}, {call: shop.query, result: 7}]}
  - name: passed with a clock
    now: 2027-01-02 21:30
    user: hi
    fake: [{call: hour}, {say: "{{ result }}"}]
    expect: {reply: "21"}
  - name: passed with a tool that prompts
    user: hi
    fake: [{call: plan}, {say: the plan}, {say: "Here: {{ result }}"}]
    expect: {reply: "Here: the plan", usage: {model_calls: 3}, speakers: [Assistant]}
  - {name: passed and printed, user: hi, fake: [{call: chatty}, {say: a}]}
  - name: passed within a fixture
    fixture: plugins.py:around
    user: buy tea
    expect: {python: "plugins.py:was_torn_down"}
  - {name: error in a teardown, fixture: "plugins.py:broken", user: buy tea}
  - {name: skipped, skip: not yet, user: hello}
  - name: passed for the row
    each:
      - {id: a, text: "{{ 1 + 1 }}", n: 1, steps: [{say: "{{ user }}"}]}
    turns:
      - user: "{{ text }}"
        fake: [{call: price, args: {n: "{{ n }}"}}, {say: "{{ text }} {{ result }}"}]
        expect: {calls: [price: {n: "{{ n }}"}], reply: "{{ text }} 3"}
      - user: hi
        fake: "{{ steps }}"
        expect: {reply: "{{ '{{' }} user }}"}
  - name: passed with braces as text
    user: "{{ x }}"
    fake: [{say: "{{ user }}"}]
    expect: {reply: "{{ x }}"}
  - $file: _more.yaml
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cases"))
    project.write("suites/plugins.py", PLUGINS)
    project.write("suites/shop.yaml", SUITE)
    project.write("suites/_more.yaml", "- {name: passed from a file, user: buy tea}")
    return project.run()


def test_each_case_gets_its_verdict(ran):
    assert ran.code == 1, ran
    assert len(ran.verdicts) == 35
    assert {case: verdict for case, verdict in ran.verdicts.items() if not case.startswith(verdict)} == {}, (
        ran
    )
    assert "Traceback" not in ran.out


def test_later_turns_run_after_a_failed_check(ran):
    result = ran["failed in an early turn, and the later ones run"]
    assert [turn["reply"] for turn in result["turns"]] == ["darn", "fine"]


def test_what_a_case_prints_stays_with_it(ran):
    assert [r["output"] for r in ran.results if "output" in r] == ["to stdout\nto stderr\n"]
    assert "to stdout" not in ran.out


def test_errors_say_where_and_what_next(ran):
    assert ran["error for a typo in given"]["error_info"]["hint"] == "Did you mean `stock`?"
    assert "{say: b}" in ran["error with a step left over"]["error_info"]["quote"]["lines"][0]
    assert "leave raised SystemExit" in ran["error with a step left over"]["error_info"]["detail"]
    assert "cannot clean up" in ran["error in a teardown"]["error"]
    assert "suites/plugins.py" in ran["failed when a tool raises"]["checks"][-1]["message"]


def test_suites_in_different_folders_keep_their_own_modules(project):
    for name in ("one", "two"):
        project.write(f"suites/{name}/helper.py", f"NAME = {name!r}")
        project.write(
            f"suites/{name}/plugins.py",
            """
            import helper
            from agentbench import kernel_function

            @kernel_function
            def who() -> str:
                return helper.NAME
            """,
        )
        project.write(
            f"suites/{name}/{name}.yaml",
            f"""
            agent: {{plugins: {{p: plugins.py}}}}
            cases: [{{name: {name}, user: hi, fake: [{{call: who}}, {{say: a}}],
                     expect: {{calls: [{{call: who, result: {name}}}]}}}}]
            """,
        )
    assert project.run().verdicts == {"one": "passed", "two": "passed"}
