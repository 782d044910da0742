"""Adds and reads the plugin's command-line options."""

from typing import TYPE_CHECKING

import pytest

from agentbench.option_types import positive_int, positive_number

if TYPE_CHECKING:
    from agentbench.runner.recording.modes import RunMode

NOTE = "agentbench note"  # the name of a user property
NOT_LIVE = "Tests on the fake model did not go live. Name a real one with `--agentbench-model`."

_MODES: dict["RunMode", str] = {
    "record": "record the cassettes that are missing or stale",
    "record_all": "record every cassette anew",
    "live": "call real models, and save no cassette",
}


def add_options(parser: pytest.Parser) -> None:
    add = parser.getgroup("agentbench").addoption
    for mode, help in _MODES.items():
        add(_flag(mode), action="store_true", help=help)
    add(
        "--agentbench-model",
        action="append",
        default=[],
        metavar="M",
        help="in place of each suite's model; repeatable",
    )
    add(
        "--agentbench-variant",
        action="append",
        default=[],
        metavar="NAME",
        help="in place of each suite's own agent; repeatable",
    )
    add(
        "--agentbench-repeat",
        type=positive_int,
        default=1,
        metavar="N",
        help="trials of each case of a suite",
    )
    add("--agentbench-timeout", type=positive_number, metavar="S", help="seconds for each case of a suite")


def mode_of(config: pytest.Config) -> "RunMode":
    chosen = [mode for mode in _MODES if config.getoption(f"agentbench_{mode}")]
    if len(chosen) > 1:
        raise pytest.UsageError(f"choose one of {' and '.join(map(_flag, chosen))}")
    return chosen[0] if chosen else "replay"


def _flag(mode: str) -> str:
    return f"--agentbench-{mode.replace('_', '-')}"
