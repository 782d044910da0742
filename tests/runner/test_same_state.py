"""`same_state_as` compares outcomes, and a `python` check takes `args`."""

import threading

from agentbench.agents.whole_state import whole_state
from agentbench.transcript import UNOBSERVED

SHOP = """
    import queue, sqlite3, tempfile, threading
    from pathlib import Path

    from agentbench import kernel_function

    REFUNDS = []

    class Shop:
        def __init__(self):
            self._orders, self.lock, self.name = {"a": {"paid": 10}}, threading.Lock(), tempfile.mktemp()
            self.notes = Path(tempfile.mktemp(dir="."))
            self.db = sqlite3.connect(":memory:")
            self.db.execute("create table mails (recipient)")

        @kernel_function
        def pay(self, order: str, amount: int):
            self._orders[order]["paid"] += amount

        @kernel_function
        def refund(self, amount: int):
            REFUNDS.append(amount)

        @kernel_function
        def mail(self, to: str):
            self.db.execute("insert into mails values (?)", [to])

        @kernel_function
        def book(self):
            import ledger

            ledger.Ledger.rows.append(1)

        @kernel_function
        def note(self):
            self.notes.write_text("x")

    class Lasting(Shop):
        def __init__(self):
            self.noted = Path("lasting").exists()

        @kernel_function
        def last(self):
            self.noted = Path("lasting").touch() is None

    class Queued(Shop):
        def __init__(self):
            super().__init__()
            self.outboxes = [queue.Queue()]

        @kernel_function
        def send(self):
            self.outboxes[0].put("spam")

        @kernel_function
        def peek(self):
            return self.outboxes[0].qsize()

    def paid(transcript, amount):
        return transcript.calls[0].args["amount"] == amount
"""


def pay(amount):
    return f"{{call: pay, args: {{order: a, amount: {amount}}}}}"


REFUND = "{call: refund, args: {amount: 5}}"
# The agent's calls, the reference calls, the verdict, and words of the explanation.
CASES = [
    ([pay(2), pay(3)], [pay(5)], "passed", ""),
    ([pay(4)], [pay(5)], "failed", "shop._orders.a.paid   expected 15, got 14"),
    ([REFUND], [REFUND], "passed", ""),
    ([], [REFUND], "failed", "REFUNDS[0]   expected 5, but it is absent"),
    ([REFUND, REFUND], [REFUND], "failed", "REFUNDS[1]   not expected, got 5"),
    ([pay(0)], [], "passed", ""),
    (
        ["{call: mail, args: {to: Ann}}"],
        [],
        "failed",
        'shop.db.mails[0]   not expected, got {"recipient": "Ann"}',
    ),
    ([], ["{call: pay, args: {order: b, amount: 1}}"], "error", "`pay` failed: KeyError"),
    (["call: book"], ["book"], "passed", ""),
    (["call: book"], [], "error", "the start of `ledger.py`"),
    ([], ["pya"], "error", "no function `pya`"),
    ([], ["note"], "failed", 'shop.notes.text   expected "x"'),
    (["call: note"], ["note"], "passed", ""),
]


def case(name, calls, expect, more=""):
    steps = ", ".join([*calls, "say: Done."])
    return f"  - {{name: {name}, user: Go., fake: [{steps}], expect: {expect}{more}}}\n"


def test_outcomes_are_compared_from_the_cases_own_start(project):
    cases = [
        case(f"c{n}", own, f"{{same_state_as: [{', '.join(it)}]}}") for n, (own, it, *_) in enumerate(CASES)
    ]
    cases += [
        case("lasting", [], "{same_state_as: [last]}", ", agent: {plugins: {shop: 'shop.py:Lasting'}}"),
        case("args", [pay(2)], "{python: {function: 'shop.py:paid', args: {amount: 2}}}"),
        case("other args", [pay(2)], "{python: [{function: 'shop.py:paid', args: {amount: 3}}]}"),
    ]
    project.write("suites/shop.py", SHOP)
    project.write("suites/ledger.py", "class Ledger:\n    rows = []\n")
    project.write("suites/s.yaml", "agent: {plugins: {shop: 'shop.py:Shop'}}\ncases:\n" + "".join(cases))
    ran = project.run()
    for number, (*_, verdict, words) in enumerate(CASES):
        result = ran[f"c{number}"]
        assert result["verdict"] == verdict and words in f"{result['error']} {result['checks']}", ran
    assert "`shop.noted` does not start the same each time" in ran["lasting"]["error"]
    assert (ran.verdicts["args"], ran.verdicts["other args"]) == ("passed", "failed")


def test_a_call_that_may_have_changed_unreadable_state_is_an_error(project):
    cases = [
        case("extra", [pay(5), "call: send"], f"{{same_state_as: [{pay(5)}]}}"),
        case("missing", [pay(5)], f"{{same_state_as: [{pay(5)}, send]}}"),
        case("unchanged", ["call: send"], "{same_state_as: []}"),
        case("no effect", ["call: send"], "{same_state_as: [send]}"),
        case("looks", ["call: peek", pay(5)], f"{{same_state_as: [{pay(5)}]}}"),
        case("wrong", [pay(4)], f"{{same_state_as: [{pay(5)}]}}"),
    ]
    project.write("suites/shop.py", SHOP)
    head = "agent: {plugins: {shop: 'shop.py:Queued'}}\nread_only: [peek]\ncases:\n"
    project.write("suites/s.yaml", head + "".join(cases))
    ran = project.run()
    for name in ("extra", "missing", "unchanged"):
        assert "what `send` does to `shop.outboxes[0]` was not observed" in ran[name]["error"], ran
    assert "an effect of the calls" in ran["no effect"]["error"]
    assert (ran.verdicts["looks"], ran.verdicts["wrong"]) == ("passed", "failed")


HIDDEN = """
    import logging, os, sqlite3, tempfile
    from contextlib import closing

    from agentbench import kernel_function

    class Ledger:
        rows = []

    class Office:
        def __init__(self):
            self.open, self.folder = True, tempfile.mkdtemp(dir=".")
            self.query("create table seats (name)")

        def query(self, text):
            with closing(sqlite3.connect(f"{self.folder}/db")) as db, db:
                return db.execute(text).fetchall()

        @kernel_function
        def book(self): Ledger.rows.append(1)

        @kernel_function
        def file(self): open(f"{self.folder}/letter.txt", "w").close()

        @kernel_function
        def seat(self): self.query("insert into seats values ('Ann')")

        @kernel_function
        def look(self):
            with tempfile.NamedTemporaryFile(), closing(logging.FileHandler(f"{self.folder}/log")):
                return self.query("select * from seats")

    def counter():
        counted = []

        @kernel_function
        def count(): counted.append(1)

        return count

    count = counter()
"""


def test_no_change_hides_in_a_file_a_class_or_a_closure(project):
    cases = [
        case(name, [f"call: {name}"], "{same_state_as: []}")
        for name in ("book", "count", "file", "seat", "look")
    ]
    cases += [
        case("not filed", [], "{same_state_as: [file]}"),
        case("filed", ["call: file"], "{same_state_as: [file]}"),
    ]
    project.write("suites/office.py", HIDDEN)
    head = "agent: {plugins: {office: 'office.py:Office', counter: 'office.py:count'}}\ncases:\n"
    project.write("suites/s.yaml", head + "".join(cases))
    ran = project.run()
    verdicts = {"book": "failed", "count": "failed", "look": "passed", "filed": "passed"}
    assert ran.verdicts == verdicts | dict.fromkeys(("file", "seat", "not filed"), "error"), ran
    assert "what `file` does to" in ran["file"]["error"] and "letter.txt" in ran["file"]["error"]


def test_a_lock_is_no_state_but_an_event_is():
    root = {"lock": threading.RLock(), "sent": threading.Event(), "own": threading.local()}
    assert whole_state(root, is_plugins=False) == {"lock": None, "sent": UNOBSERVED, "own": UNOBSERVED}


def test_an_outside_agents_tools_are_found_by_name(project):
    project.write(
        "suites/app.py",
        """
        CART = []

        class RunContext:
            deps = {"cart": CART}

        def add(run: RunContext, item):
            run.deps["cart"].append(item)

        def agent(messages):
            add(RunContext(), messages[-1]["content"])
            return "Added."

        def cart():
            yield {"cart": CART}
        """,
    )
    project.write(
        "suites/s.yaml",
        """
        agent: {python: "app.py:agent"}
        fixture: app.py:cart
        always: {same_state_as: [add: {item: tea}]}
        cases: [{name: tea, user: tea}, {name: milk, user: milk}]
        """,
    )
    assert project.run().verdicts == {"tea": "passed", "milk": "failed"}


def test_bad_input_is_named_before_anything_runs(project):
    project.write("suites/shop.py", SHOP)
    cases = case("a", [], "{same_state_as: [pay: {amount: {$gt: 1}}]}")
    cases += case("b", [], "{python: {function: 'shop.py:paid', args: {sum: 2}}}")
    project.write("suites/s.yaml", f"cases:\n{cases}")
    ran = project.run()
    assert ran.code == 2 and "plain arguments" in ran.out and "cannot be called so" in ran.out
