import io
import os
import threading
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.chat import SUITE, piped, saved_case, terminal
from support.loopback import ModelServer, Status

from agentbench.redaction import Redactor
from agentbench.reporting.chat_screen import ChatScreen
from agentbench.reporting.text import safe
from agentbench.wire import Reply, ToolCall

on_a_terminal = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
KEY = "sk-proj-Zq81xLm4Tt09aBcD"

TOOLS = """
import asyncio, time
from datetime import date
from agentbench import kernel_function

class Desk:
    guests = 0

    @kernel_function
    def book(self, people: int) -> str:
        self.guests += people
        print("booking")
        return f"{self.guests} guests on {date.today()}"

    @kernel_function
    def hang(self) -> None:
        time.sleep(600)

    @kernel_function
    async def drift(self) -> None:
        await asyncio.sleep(600)
"""
DESK = r"""
# The desk.
agent: {name: Host, plugins: {desk: tools.py:Desk}}
now: 2031-05-06T12:00
given: {desk.guests: 10}
fake:
  - when: for (?P<n>\d+)
    steps: [{call: book, args: {people: "{{ match.n | int }}"}}, {say: "Done: {{ result }}"}]
  - {when: hang, steps: [{call: hang}, {say: Back.}]}
  - {when: drift, steps: [{call: drift}, {say: Back.}]}
  - {when: hello, steps: [{say: "You said {{ user }}"}]}
"""


@pytest.fixture
def desk(project):
    project.write("suites/tools.py", TOOLS)
    project.write(SUITE, DESK)
    return project


@on_a_terminal
def test_a_talk_with_editing_and_history_becomes_a_case(desk):
    with terminal(desk, "--save", "two tables") as tty:
        tty.expect("you> ")
        tty.type("table for 5\x7f4\x01A \r")
        tty.expect('call book(people=4) → "14 guests on 2031-05-06"')
        tty.expect("Host> Done: 14 guests")
        tty.expect("    booking")
        tty.expect("you> ")
        tty.type("what?\r")
        tty.expect("no `fake:` rule fits")
        tty.expect("you> ")
        tty.type("\x1b[A\x1b[A\r")
        tty.expect("Host> Done: 18 guests")
        tty.expect("you> ")
        tty.type("\x04")
        assert tty.finish() == 0
    assert b"It passes." in tty.seen
    assert (desk.root / SUITE).read_text().startswith(DESK.lstrip())
    turns = [
        {
            "user": "A table for 4",
            "fake": [
                {"call": "book", "args": {"people": 4}},
                {"say": f"Done: {guests} guests on 2031-05-06"},
            ],
            "expect": {"calls": [{"book": {"people": 4}}], "reply": {"$regex": r"\S"}},
        }
        for guests in (14, 18)
    ]
    assert saved_case(desk) == {"name": "two tables", "turns": turns}
    assert desk.run().verdicts == {"two tables": "passed"}


@on_a_terminal
@pytest.mark.parametrize("is_async", [False, True])
def test_ctrl_c_stops_a_turn_then_a_line_then_the_talk(desk, is_async):
    if not is_async:
        desk.write("suites/tools.py", TOOLS.partition("\n    @kernel_function\n    async")[0])
    with terminal(desk, "--save", "c") as tty:
        for tool in ("hang", "drift")[: 1 + is_async]:
            tty.expect("you> ")
            tty.type(f"{tool}\r")
            tty.expect(f"call {tool}()")
            tty.ctrl_c()
            tty.expect("Stopped.")
        tty.expect("you> ")
        tty.type("never sent")
        tty.expect("never sent")
        tty.ctrl_c()
        tty.expect("you> ")
        tty.type("hello\r")
        tty.expect("Host> You said hello")
        tty.expect("you> ")
        tty.ctrl_c()
        assert tty.finish() == 130
    assert (saved_case(desk)["user"], b"It passes." in tty.seen, b"Traceback" in tty.seen) == (
        "hello",
        True,
        False,
    )


@on_a_terminal
def test_sigterm_ends_the_talk_in_the_middle_of_a_turn_and_saves_it(desk):
    with terminal(desk, "--save", "c") as tty:
        tty.expect("you> ")
        tty.type("hello\r")
        tty.expect("Host> You said hello")
        tty.expect("you> ")
        tty.type("hang\r")
        tty.expect("call hang()")
        tty.process.terminate()
        assert tty.finish() == 143
    assert saved_case(desk)["user"] == "hello"


@on_a_terminal
def test_a_live_model_is_shown_as_it_goes_and_its_recording_replays(desk):
    seen = threading.Event()

    def respond(body):
        if body["messages"][-1]["role"] == "user":
            return Reply("Let me look.", [ToolCall("a", "book", '{"people": 2}')])
        assert seen.wait(30)
        return f"Booked with {desk.env['OPENAI_API_KEY']}\x1b[2J."

    desk.edit(SUITE, "now:", "model: openai:m\nnow:")
    with ModelServer(respond, [Status(400)]) as server:
        desk.use(server)
        with terminal(desk, "--save", "live") as tty:
            tty.type("One.\r")
            tty.expect("A scripted fault.")
            tty.expect("you> ")
            tty.type("Two.\r")
            tty.expect("Host> Let me look.")
            tty.expect("12 guests")
            seen.set()
            tty.expect("Host> Booked with <redacted:OPENAI_API_KEY>\\x1b[2J.")
            tty.expect("you> ")
            tty.type("\x04")
            assert tty.finish() == 0, tty.seen
    assert [request.body["stream"] for request in server.requests] == [True] * 3
    key = desk.env.pop("OPENAI_API_KEY").encode()
    assert not any(key in data for data in [(desk.root / SUITE).read_bytes(), *desk.cassettes().values()])
    ran = desk.run("--model", "fake", "--model", "openai:m")
    assert {r["source"]: r["verdict"] for r in ran.results} == {"fake": "passed", "replay": "passed"}


def test_piped_input_goes_on_after_a_time_out(desk):
    desk.edit(SUITE, "now:", "timeout: 3\nnow:")
    before = (desk.root / SUITE).read_bytes()
    ran = piped(desk, b"\xef\xbb\xbfhello\r\n\r\nhang\r\nhello \xff")
    assert ran.code == 1
    assert "you> hello\nHost> You said hello\nyou> hang\n  call hang()\nerror: the agent was still" in ran.out
    assert ran.out.endswith("Host> You said hello \ufffd\n")
    assert (desk.root / SUITE).read_bytes() == before


@pytest.mark.parametrize(
    ("suite", "words", "said"),
    [
        ("agent: {}", [], "no `fake:` rules"),
        ("agent: {}", ["--model", "openai:m"], "OPENAI_API_KEY"),
        ("cases: [{name: 7, user: a, expect: {calls: []}}]", ["--save", "7"], "already has a case named `7`"),
        ("<<: {$file: _other.yaml}", ["--save", "new"], "takes its cases from another suite"),
    ],
)
def test_what_is_wrong_is_said_before_the_prompt(project, suite, words, said):
    project.write(SUITE, suite)
    project.write("suites/_other.yaml", "cases: [{name: a, user: a, expect: {calls: []}}]")
    ran = piped(project, ["hello"], *words)
    assert (ran.code, said in ran.out, "you>" in ran.out) == (2, True, False), ran


_WORDS = [KEY, KEY[:14] + "...", "…" + KEY[-13:], "sk-", "...", "\x1b[2J", "\n", "::", "##[", " ", "hi"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(_WORDS), min_size=1, max_size=6).map("".join), st.integers(1, 9))
def test_streamed_text_is_as_safe_as_whole_text(text, size):
    redactor, stream = Redactor({"OPENAI_API_KEY": KEY}), io.StringIO()
    screen = ChatScreen(stream, redactor)
    for start, stop in pairwise([*range(0, len(text), size), len(text)]):
        screen.on_text("A", text[start:stop])
    screen.on_message_end()
    assert stream.getvalue() == safe(f"A> {redactor.text(text)}").replace("\n", "\n  ") + "\n"


def test_harmless_text_is_not_held_back():
    screen = ChatScreen(stream := io.StringIO(), Redactor({"OPENAI_API_KEY": KEY}))
    screen.on_text("A", "The key: sk-pro")
    assert stream.getvalue() == "A> The key: "
