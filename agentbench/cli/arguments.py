"""Lists the commands with their options, and builds the parser."""

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from agentbench import __version__
from agentbench.cli import options as shared
from agentbench.cli.options import Option, choice, count, flag, number, path, repeatable, share, value

# `--help` lists the commands under these headings.
GOALS = {
    "Write tests": ("init", "chat", "accept", "import", "schema"),
    "Run them": ("run", "record", "list", "report", "prune"),
    "Judge a change": ("compare", "diff"),
    "Find what the tests miss": ("mutate", "explore", "check", "calibrate"),
}
_MODULES = {"record": "run", "import": "importing", "list": "listing"}  # The others have their own names.

_DESCRIPTIONS = {
    "init": "Write a first suite, for your agent or an example.",
    "chat": "Talk to a suite's agent, and save the talk as a case.",
    "accept": "Write checks from what the agent did, into cases that have none.",
    "import": "Write suites from benchmarks, eval sets or logs.",
    "schema": "Print the JSON Schema of a suite, for editors.",
    "run": "Run suites, offline unless --live is given.",
    "record": "Run suites, and record the missing or stale cassettes.",
    "list": "List the cases.",
    "report": "Merge result folders, and render the reports again.",
    "prune": "List the cassettes of cases that are gone from the project.",
    "compare": "Compare the models or runs in result folders.",
    "diff": "Show how the recorded behaviour has changed since a commit.",
    "mutate": "List the wrong behaviours that the suites would not notice.",
    "explore": "Find what a model could make the agents do, with no model.",
    "check": "Judge logged conversations and traces by a suite's rules.",
    "calibrate": "Measure how well a run's judge agrees with your labels.",
}

_OPTIONS: dict[str, list[Option]] = {
    "init": [
        path("folder DIR", "default: this folder", nargs="?", default=Path()),
        value("--agent FILE:NAME", "write the suite for this agent of yours"),
    ],
    "chat": [
        path("suite SUITE", "the suite's file"),
        value("--model M", "the model, in place of the suite's"),
        value("--variant NAME", "the variant of the agent to talk to"),
        value("--save NAME", "add the talk to the suite, as a case of this name"),
    ],
    "accept": [
        *shared.SELECTION,
        shared.JOBS,
        flag("--failed", "also write over `calls` checks that failed"),
        flag("--record", "first record what is missing or stale"),
        count("--repeat N", "pin what N trials share", default=1),
    ],
    "import": [
        choice("kind", "what the files hold", "bfcl", "adk", "conversation"),
        path("files FILE", "each becomes a suite", nargs="+"),
        path("-o --out DIR", "where the suites go", required=True),
        path("--agent FILE", "a YAML file that describes the agent"),
    ],
    "schema": [],
    "run": [*shared.RUNNING, flag("--live", "call real models, and save no cassette")],
    "record": [*shared.RUNNING, flag("--all", "record every case anew")],
    "list": shared.SELECTION,
    "report": [
        path("folders DIR", "result folders of runs or shards", nargs="+"),
        path("-o --out DIR", "where the results go; default: in place, or reports/merged"),
        shared.JUNIT,
    ],
    "prune": [path("paths PATH", "anything in the project", nargs="*"), flag("--yes", "remove them")],
    "compare": [
        path("folders DIR", "result folders of runs", nargs="+"),
        *shared.COMPARISON,
        shared.JSON,
        shared.MARKDOWN,
        path("-o --out DIR", "write the HTML comparison here"),
    ],
    "diff": [
        value("ref GIT_REF", "the commit; default: HEAD", nargs="?", default="HEAD"),
        shared.JSON,
        shared.MARKDOWN,
    ],
    "mutate": [
        *shared.SELECTION,
        shared.JOBS,
        shared.JSON,
        flag("--apply", "write the suggestions into the suites"),
        value("--fail-under PERCENT", "exit 1 if fewer are caught", type=share),
        path("-o --out DIR", "where the results go; default: reports/mutation"),
    ],
    "explore": [
        *shared.FILTERS,
        shared.JOBS,
        value("--variant NAME", "the variant of the agent to explore"),
        value("--seed N", "the seed of the search; default: 0", type=int, default=0),
        count("--examples N", "tries for each suite; default: 1,000"),
        number("--seconds S", "search each suite for this long"),
        number("--timeout S", "seconds for a try", default=30),
        path("--save FILE", "write the findings as a suite"),
        shared.JSON,
        shared.JUNIT,
        path("-o --out DIR", "where the results go; default: reports/explore"),
    ],
    "check": [
        path("paths PATH", "log files, or folders of them", nargs="+"),
        path("--rules SUITE", "its `always` is checked", required=True),
        repeatable("--exclude GLOB", "leave out these files or folders"),
        path("--save-failing DIR", "write the failures as cases"),
        flag("--live", "let a real model judge the `judge` rules"),
        count("--sample N", "the same N conversations each time"),
        shared.JOBS,
        *shared.LIMITS,
        shared.JUNIT,
        shared.OUT,
    ],
    "calibrate": [
        path("folder DIR", "the result folder of a run with a judge"),
        path("--labels FILE", "CSV or JSON Lines, with `case`, `name` and `met`", required=True),
        path("-o --out DIR", "write the HTML report here"),
        shared.JSON,
        shared.MARKDOWN,
    ],
}


def parser(command: str = "") -> ArgumentParser:
    """Build the parser for this command alone, or for all of them if it is none."""
    top = ArgumentParser(
        "agentbench",
        usage="agentbench COMMAND [options]",
        description=_overview(),
        epilog="Start with `agentbench init --agent app.py:agent`. Each command has its own --help.",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"agentbench {__version__}")
    commands = top.add_subparsers(
        prog="agentbench", dest="command", metavar="COMMAND", required=True, help=SUPPRESS
    )
    for name in [command] if command in _OPTIONS else _OPTIONS:
        own = commands.add_parser(name, description=_DESCRIPTIONS[name], allow_abbrev=False)
        own.set_defaults(module=_MODULES.get(name, name))
        formats = own.add_mutually_exclusive_group() if shared.MARKDOWN in _OPTIONS[name] else own
        for option in _OPTIONS[name]:
            group = formats if option in (shared.JSON, shared.MARKDOWN) else own
            group.add_argument(*option.names, **option.settings)
    return top


def _overview() -> str:
    lines = ["The test harness for LLM agents."]
    for goal, names in GOALS.items():
        lines += ["", f"{goal}:", *(f"  {name:11}{_DESCRIPTIONS[name]}" for name in names)]
    return "\n".join(lines)
