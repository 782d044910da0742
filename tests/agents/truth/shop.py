"""Tools that log what really happens. `n` is unique to each call, and `mode` says how it goes."""

from pathlib import Path

REFUSAL = "Not now."


def _act(n, mode):
    with Path(__file__).with_name("log.txt").open("a") as log:
        print(n, mode, file=log)
    if mode == "raise":
        raise ValueError("the till is shut")
    return f"done {n}"


def pay(n: int, mode: str) -> str:
    """Has its tool's name."""
    return _act(n, mode)


def look_up(n: int, mode: str) -> str:
    """Is offered as `look`."""
    return _act(n, mode)


TOOLS = {"pay": pay, "look": look_up}
