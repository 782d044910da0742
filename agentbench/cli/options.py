"""Describes options as plain data, and defines those that several commands share."""

import os
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any, NamedTuple

from agentbench.option_types import finite_number, positive_int, positive_number


class Option(NamedTuple):
    """The arguments of one `add_argument`."""

    names: list[str]
    settings: dict[str, Any]


def flag(names: str, help: str) -> Option:
    return Option(names.split(), {"action": "store_true", "help": help})


def choice(name: str, help: str, *choices: str) -> Option:
    return Option([name], {"choices": choices, "help": help})


def value(usage: str, help: str, **settings: Any) -> Option:
    """Describe an option that takes a value. `usage` has its names, and then a word for the value."""
    *names, metavar = usage.split()
    return Option(names, {"metavar": metavar, "help": help, **settings})


def path(usage: str, help: str, **settings: Any) -> Option:
    return value(usage, help, type=Path, **settings)


def count(usage: str, help: str, **settings: Any) -> Option:
    return value(usage, help, type=positive_int, **settings)


def number(usage: str, help: str, **settings: Any) -> Option:
    return value(usage, help, type=positive_number, **settings)


def repeatable(usage: str, help: str) -> Option:
    return value(usage, f"{help}; repeatable", action="append", default=[])


def share(text: str) -> float:
    """Read a share, which may be written as 95, 95% or 0.95."""
    if not 0 <= (amount := finite_number(text.removesuffix("%"))) <= 100:
        raise ArgumentTypeError(f"`{text}` is not between 0 and 100")
    return amount if amount <= 1 and not text.endswith("%") else amount / 100


def _processes(text: str) -> int:
    if text != "auto":
        return positive_int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _address(text: str) -> str:
    if not text.strip():  # An unset variable must not turn into a run on this machine.
        raise ArgumentTypeError("it needs an address, such as tcp://10.0.0.1:8786")
    return text.strip()


def _shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise ArgumentTypeError(f"`{text}` is not I/N with I from 1 to N, such as 1/4")
    return int(index), int(total)


JSON = flag("--json", "print JSON")
MARKDOWN = flag("--markdown", "print Markdown")
JUNIT = path("--junit FILE", "also write JUnit XML")
OUT = path("-o --out DIR", "where the results go")
JOBS = value(
    "-j --jobs --workers N",
    "cases at once, one to a process, or `auto` for each core; default: 1 offline or with -x, 8 live",
    type=_processes,
)
FILTERS = [
    path("paths PATH", "files or folders; default: suites/", nargs="*"),
    repeatable("-k TEXT", "only cases whose `suite › case` has this text, in any letter case"),
    repeatable("--tag T", "only cases with this tag"),
    repeatable("--exclude-tag T", "no cases with this tag"),
    value("--case TITLE", 'exactly this case, as "suite › case"'),
]
SELECTION = [
    *FILTERS,
    repeatable("--model M", "the model, in place of each suite's"),
    repeatable("--variant NAME", "the variant of the agent, in place of `base`"),
    count("--sample N", "the same N cases each time, from all suites"),
    value("--shard I/N", "only the I-th of N parts, from 1", type=_shard),
]
LIMITS = [
    number("--rpm N", "live requests a minute, for each model"),
    count("--max-tokens N", "stop when live tokens reach this"),
    number("--max-cost X", "stop when the cost reaches X dollars"),
    number("--timeout S", "seconds for each case, in place of the suites'"),
]
COMPARISON = [
    value("--margin X", "the drop in pass rate that is no worse, such as 0.05", type=float),
    choice("--fail-on", "exit 1 if a comparison's verdict is this, or worse", "worse", "inconclusive"),
]
RUNNING = [
    *SELECTION,
    count("--repeat N", "trials of each case", default=1),
    count("--trial N", "only the N-th trial of each case"),
    JOBS,
    value("--dask ADDRESS", "run the cases on this Dask cluster", type=_address),
    *LIMITS,
    flag("-x --exitfirst", "stop after the first failure"),
    flag(
        "--last-failed", "only the cases that did not pass in -o DIR or the latest run; all, if none failed"
    ),
    path("--baseline DIR", "allow the failures that this earlier run had too"),
    flag("--until-decided", "stop once the comparison of two models or variants has a verdict"),
    *COMPARISON,
    flag("--watch", "run again whenever a file changes"),
    JUNIT,
    OUT,
    path("--resume DIR", "go on with the run in this folder"),
]
