"""Records for the HTML report's tests."""

from collections import Counter


def call(name, args=None, result=None, round=0, **more):
    return {
        "name": name,
        "args": args or {},
        "result": result,
        "error": None,
        "id": name,
        "round": round,
    } | more


def turn(user="Hello", reply="Hi", calls=(), **more):
    return {"user": user, "reply": reply, "calls": list(calls)} | more


def check(message, passed=False, turn=1, **more):
    return {"passed": passed, "message": message, "id": "expect.reply", "turn": turn} | more


def result(case="greets", verdict="passed", **more):
    suite = more.get("suite", "greeter")
    usage = {"model_calls": 2, "tool_calls": 1, "input_tokens": 120, "output_tokens": 9, "seconds": 0.25}
    return {
        "format": 1,
        "suite": suite,
        "case": case,
        "model": "small",
        "trial": 1,
        "source": "replay",
        "verdict": verdict,
        "error": "the agent crashed" if verdict == "error" else None,
        "checks": [
            check("the reply is rude" if verdict == "failed" else "the reply fits", verdict != "failed")
        ],
        "turns": [turn()],
        "usage": usage | {"cost": more.pop("cost", None)},
        "file": f"suites/{suite}.yaml",
        "line": 1,
        "tags": [],
        "fingerprints": {"case": "c", "agent": "a", "model": "m"},
    } | more


def run_of(results, **more):
    counts = Counter(each["verdict"] for each in results)
    return {
        "format": 1,
        "version": "0.1.0",
        "command": ["agentbench", "run", "suites/"],
        "started": "2027-01-02T09:30:00+00:00",
        "seconds": 1.5,
        "live": False,
        "models": sorted({each["model"] for each in results}),
        "planned": len(results),
        "counts": dict(counts),
        "stopped": None,
        "exit_code": int(bool(counts["failed"] or counts["error"])),
    } | more


QUOTE = {"file": "suites/booking.yaml", "line": 41, "column": 17, "lines": ["  - call: book", "    args: {}"]}
STALE = {"kind": "cassette", "detail": "recorded 1, now 2", "hint": "Record it again.", "turn": None}
BOOK = {"name": "book", "enums": {"place": ["indoor", "dehor"]}}
MIXED = [
    result("row 10", line=9),
    result("stale", "error", line=20, error="the cassette is stale", error_info=STALE, source="fake"),
    result("row 2", line=9, tags=["smoke"], turns=[turn(reply="Buongiorno, SIGNORÈ <3")]),
    result("later", "skipped", line=30, skip="not built yet", turns=[], checks=[]),
    result("first", line=2, model="large"),
    result(
        "books",
        "failed",
        suite="booking",
        tools=[BOOK, {"name": "cancel"}],
        turns=[turn(calls=[call("book", {"place": "dehor"}, args_checked=True)])],
        checks=[check('book had other arguments:\n  people  expected 4, got "4"', quote=QUOTE)],
    ),
]

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
RECORD = {"2027": 1.0, "10": [30.0], "rows": [{"note": "a long note " * 5, "n": n} for n in range(40)]}
RECORD["rows"][-1]["note"] = "the needle is here, far down in a list that starts folded"
REPLY = """Your **table** is ready.

| Guest | Seats |
|---|--:|
| Ada | 4 |

See [the menu](https://example.com/menu), [this](javascript:alert(1)), ![a pixel](missing.png) and <b>raw</b>.

<script>document.title = "owned"</script>

I sent {"guest": "Ada", "seats": 4, "area": "outside", "note": "by the window, if possible"} to the desk."""
BOOKING = call("book", {"num_people": 4, "price": 30.0}, RECORD, 1, plugin="booking")
DETAILED = result(
    "detailed",
    "failed",
    line=40,
    turns=[
        turn("Book", REPLY, [BOOKING], messages=[{"text": "One moment.", "round": 1}]),
        turn("Pay", "", [call("pay", round=3, approval="waiting", unobserved=True)], stop="paused"),
        *(turn(f"Question {n}", "A line.\n\n" * 5) for n in range(3, 31)),
    ],
    checks=[check('book had other arguments:\n  people  expected 4 (number), got "4" (text)', turn=27)],
    model_calls=[
        {"turn": 1, "round": 1, "instructions": "1" * 16, "tools": "2" * 16, "reasoning": "I should book."}
        | {"input_tokens": 1200, "output_tokens": 7, "seconds": 1.5},
        {"turn": 1, "round": 2, "input_tokens": 1300, "output_tokens": 9, "seconds": 2.0},
    ],
    call_seconds={"book": 0.5},
    history="3" * 16,
    images={"4" * 16: PIXEL},
    shared={
        "1" * 16: "You are the *concierge*.",
        "2" * 16: [{"name": "book", "description": "Books a table.", "parameters": {"type": "object"}}],
        "3" * 16: [
            {"role": "user", "text": "Earlier words", "images": ["4" * 16]},
            {"role": "assistant", "text": "", "calls": [{"name": "greet", "args": {"who": "Ada"}}]},
            {"role": "tool", "text": "greeted"},
        ],
    },
)
