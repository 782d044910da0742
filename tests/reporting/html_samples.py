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
