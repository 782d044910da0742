"""The commands and their options."""

import os
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Mapping
from pathlib import Path

from agentbench import __version__
from agentbench.option_types import finite_number, positive_int, positive_number

# `--help` lists the commands under these headings.
GOALS = {
    "Write tests": ("init", "chat", "accept", "import", "schema"),
    "Run them": ("run", "record", "list", "report", "prune"),
    "Judge a change": ("compare", "diff"),
    "Find what the tests miss": ("mutate", "explore", "check", "calibrate"),
}


def parser() -> ArgumentParser:
    top = ArgumentParser(
        "agentbench",
        usage="agentbench COMMAND [options]",
        epilog="Start with `agentbench init --agent app.py:agent`. Each command has its own --help.",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"agentbench {__version__}")
    commands = top.add_subparsers(
        prog="agentbench", dest="command", metavar="COMMAND", required=True, help=SUPPRESS
    )

    def command(name: str, module: str, help: str) -> ArgumentParser:
        sub = commands.add_parser(name, description=help, allow_abbrev=False)
        sub.set_defaults(module=module)
        return sub

    run = command("run", "run", "Run suites, offline unless --live is given.")
    _running(run)
    run.add_argument("--live", action="store_true", help="call real models, and save no cassette")

    record = command("record", "run", "Run suites, and record the missing or stale cassettes.")
    _running(record)
    record.add_argument("--all", action="store_true", help="record every case anew")

    check = command("check", "check", "Judge logged conversations and traces by a suite's rules.")
    check.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="log files, or folders of them")
    check.add_argument("--rules", type=Path, metavar="SUITE", required=True, help="its `always` is checked")
    check.add_argument("--save-failing", type=Path, metavar="DIR", help="write the failures as cases")
    check.add_argument("--live", action="store_true", help="let a real model judge the `judge` rules")
    check.add_argument("--sample", type=positive_int, metavar="N", help="the same N conversations each time")
    _jobs(check)
    _limits(check)
    _results(check)

    compare = command("compare", "compare", "Compare the models or runs in result folders.")
    compare.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="result folders of runs")
    _comparing(compare)
    form = compare.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--markdown", action="store_true", help="print Markdown")
    compare.add_argument("-o", "--out", type=Path, metavar="DIR", help="write the HTML comparison here")

    calibrate = command("calibrate", "calibrate", "Measure how well a run's judge agrees with your labels.")
    calibrate.add_argument("folder", type=Path, metavar="DIR", help="the result folder of a run with a judge")
    help = "CSV or JSON Lines, with `case`, `name` and `met`"
    calibrate.add_argument("--labels", type=Path, metavar="FILE", required=True, help=help)
    calibrate.add_argument("-o", "--out", type=Path, metavar="DIR", help="write the HTML report here")
    form = calibrate.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--markdown", action="store_true", help="print Markdown")

    diff = command("diff", "diff", "Show how the recorded behaviour has changed since a commit.")
    diff.add_argument("ref", nargs="?", default="HEAD", metavar="GIT_REF", help="the commit; default: HEAD")
    form = diff.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--markdown", action="store_true", help="print Markdown, for a pull request")

    mutate = command("mutate", "mutate", "List the wrong behaviours that the suites would not notice.")
    _choosing(mutate)
    _jobs(mutate)
    mutate.add_argument("--json", action="store_true", help="print JSON")
    mutate.add_argument("--apply", action="store_true", help="write the suggestions into the suites")
    mutate.add_argument("--fail-under", type=_share, metavar="PERCENT", help="exit 1 if fewer are caught")
    mutate.add_argument(
        "-o", "--out", type=Path, metavar="DIR", help="where the results go; default: reports/mutation"
    )

    explore = command("explore", "explore", "Find what a model could make the agents do, with no model.")
    _filtering(explore)
    _jobs(explore)
    explore.add_argument("--variant", metavar="NAME", help="the variant of the agent to explore")
    explore.add_argument(
        "--seed", type=int, default=0, metavar="N", help="the seed of the search; default: 0"
    )
    explore.add_argument(
        "--examples", type=positive_int, metavar="N", help="tries for each suite; default: 1,000"
    )
    explore.add_argument(
        "--seconds", type=positive_number, metavar="S", help="search each suite for this long"
    )
    explore.add_argument("--timeout", type=positive_number, default=30, metavar="S", help="seconds for a try")
    explore.add_argument("--save", type=Path, metavar="FILE", help="write the findings as a suite")
    explore.add_argument("--json", action="store_true", help="print JSON")
    explore.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    explore.add_argument(
        "-o", "--out", type=Path, metavar="DIR", help="where the results go; default: reports/explore"
    )

    accept = command("accept", "accept", "Write checks from what the agent did, into cases that have none.")
    _choosing(accept)
    _jobs(accept)
    accept.add_argument("--failed", action="store_true", help="also write over `calls` checks that failed")
    accept.add_argument("--record", action="store_true", help="first record what is missing or stale")
    accept.add_argument("--repeat", type=positive_int, default=1, metavar="N", help="pin what N trials share")

    report = command("report", "report", "Merge result folders, and render the reports again.")
    report.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="result folders of runs or shards"
    )
    report.add_argument(
        "-o",
        "--out",
        type=Path,
        metavar="DIR",
        help="where the results go; default: in place, or reports/merged",
    )
    report.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")

    chat = command("chat", "chat", "Talk to a suite's agent, and save the talk as a case.")
    chat.add_argument("suite", type=Path, metavar="SUITE", help="the suite's file")
    chat.add_argument("--model", metavar="M", help="the model, in place of the suite's")
    chat.add_argument("--variant", metavar="NAME", help="the variant of the agent to talk to")
    chat.add_argument("--save", metavar="NAME", help="add the talk to the suite, as a case of this name")

    importing = command("import", "importing", "Write suites from benchmarks, eval sets or logs.")
    importing.add_argument("kind", choices=("bfcl", "adk", "conversation"), help="what the files hold")
    importing.add_argument("files", nargs="+", type=Path, metavar="FILE", help="each becomes a suite")
    importing.add_argument("-o", "--out", type=Path, metavar="DIR", required=True, help="where the suites go")
    importing.add_argument("--agent", type=Path, metavar="FILE", help="a YAML file that describes the agent")

    init = command("init", "init", "Write a first suite, for your agent or an example.")
    init.add_argument(
        "folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="default: this folder"
    )
    init.add_argument("--agent", metavar="FILE:NAME", help="write the suite for this agent of yours")

    _choosing(command("list", "listing", "List the cases."))
    command("schema", "schema", "Print the JSON Schema of a suite, for editors.")

    prune = command("prune", "prune", "List the cassettes of cases that are gone from the project.")
    prune.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="anything in the project")
    prune.add_argument("--yes", action="store_true", help="remove them")

    top.description = _overview(commands.choices)
    return top


def _overview(commands: Mapping[str, ArgumentParser]) -> str:
    lines = ["The test harness for LLM agents."]
    for goal, names in GOALS.items():
        lines += ["", f"{goal}:", *(f"  {name:11}{commands[name].description}" for name in names)]
    return "\n".join(lines)


def _filtering(sub: ArgumentParser) -> None:
    sub.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="files or folders; default: suites/")
    sub.add_argument(
        "-k",
        action="append",
        default=[],
        metavar="TEXT",
        help="only cases whose `suite › case` has this text, in any letter case; repeatable",
    )
    sub.add_argument(
        "--tag", action="append", default=[], metavar="T", help="only cases with this tag; repeatable"
    )
    sub.add_argument("--exclude-tag", action="append", default=[], metavar="T", help="no cases with this tag")
    sub.add_argument("--case", metavar="TITLE", help='exactly this case, as "suite › case"')


def _choosing(sub: ArgumentParser) -> None:
    _filtering(sub)
    sub.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="M",
        help="the model, in place of each suite's; repeatable",
    )
    sub.add_argument(
        "--variant",
        action="append",
        default=[],
        metavar="NAME",
        help="the variant of the agent, in place of `base`; repeatable",
    )
    sub.add_argument(
        "--sample", type=positive_int, metavar="N", help="the same N cases each time, from all suites"
    )
    sub.add_argument("--shard", type=_shard, metavar="I/N", help="only the I-th of N parts, from 1")


def _comparing(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--margin", type=float, metavar="X", help="the drop in pass rate that is no worse, such as 0.05"
    )
    help = "exit 1 if a comparison's verdict is this, or worse"
    sub.add_argument("--fail-on", choices=("worse", "inconclusive"), help=help)


def _jobs(sub: ArgumentParser) -> None:
    help = "cases at once, one to a process, or `auto` for each core; default: 1 offline or with -x, 8 live"
    sub.add_argument("-j", "--jobs", "--workers", type=_processes, metavar="N", help=help)


def _processes(text: str) -> int:
    if text != "auto":
        return positive_int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _running(sub: ArgumentParser) -> None:
    _choosing(sub)
    sub.add_argument("--repeat", type=positive_int, default=1, metavar="N", help="trials of each case")
    sub.add_argument("--trial", type=positive_int, metavar="N", help="only the N-th trial of each case")
    _jobs(sub)
    sub.add_argument("--dask", type=_address, metavar="ADDRESS", help="run the cases on this Dask cluster")
    _limits(sub)
    sub.add_argument("-x", "--exitfirst", action="store_true", help="stop after the first failure")
    sub.add_argument(
        "--last-failed",
        action="store_true",
        help="only the cases that did not pass in -o DIR or the latest run; all, if none failed",
    )
    sub.add_argument(
        "--baseline", type=Path, metavar="DIR", help="allow the failures that this earlier run had too"
    )
    sub.add_argument("--until-decided", action="store_true", help="stop once one of two sides has a verdict")
    _comparing(sub)
    sub.add_argument("--watch", action="store_true", help="run again whenever a file changes")
    _results(sub)
    sub.add_argument("--resume", type=Path, metavar="DIR", help="go on with the run in this folder")


def _limits(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--rpm", type=positive_number, metavar="N", help="live requests a minute, for each model"
    )
    sub.add_argument("--max-tokens", type=positive_int, metavar="N", help="stop when live tokens reach this")
    sub.add_argument(
        "--max-cost", type=positive_number, metavar="X", help="stop when the cost reaches X dollars"
    )
    sub.add_argument(
        "--timeout", type=positive_number, metavar="S", help="seconds for each case, in place of the suites'"
    )


def _results(sub: ArgumentParser) -> None:
    sub.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    sub.add_argument("-o", "--out", type=Path, metavar="DIR", help="where the results go")


def _address(text: str) -> str:
    if not text.strip():  # an unset variable must not turn into a run on this machine
        raise ArgumentTypeError("it needs an address, such as tcp://10.0.0.1:8786")
    return text.strip()


def _share(text: str) -> float:
    """95, 95% and 0.95 are the same."""
    if not 0 <= (number := finite_number(text.removesuffix("%"))) <= 100:
        raise ArgumentTypeError(f"`{text}` is not between 0 and 100")
    return number if number <= 1 and not text.endswith("%") else number / 100


def _shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise ArgumentTypeError(f"`{text}` is not I/N with I from 1 to N, such as 1/4")
    return int(index), int(total)
