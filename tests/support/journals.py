"""Results as a journal holds them, for tests of what reads one."""


def result(model, case, verdict="passed", trial=1, suite="s", **more):
    """With only the keys that the result format promises, unless more are given."""
    return {
        "suite": suite,
        "case": str(case),
        "model": model,
        "trial": trial,
        "source": "replay",
        "verdict": verdict,
        "error": "it broke" if verdict == "error" else None,
        "checks": [{"passed": verdict == "passed", "message": "…"}]
        if verdict in ("passed", "failed")
        else [],
        "turns": [],
    } | more


def results(model, cases, **more):
    """`cases` has a word for each case, with a letter for each trial: `"pp pf ee"`."""
    verdicts = {"p": "passed", "f": "failed", "e": "error", "s": "skipped"}
    return [
        result(model, f"c{case}", verdicts[letter], trial, **more)
        for case, word in enumerate(cases.split())
        for trial, letter in enumerate(word, 1)
    ]


def usage(seconds=1.0, cost=0.01, tokens=100):
    spent = {
        "input_tokens": tokens,
        "output_tokens": tokens and tokens // 10,
        "cost": cost,
        "seconds": seconds,
    }
    return {"model_calls": 1, "tool_calls": 0, **spent}


def finding(name, value, **more):
    found = {"name": name, "criterion": name, "turn": None, "value": value, "votes": [value]}
    return found | {"met": value >= more.get("at_least", 1), "reason": "So it reads.", "evidence": "e"} | more
