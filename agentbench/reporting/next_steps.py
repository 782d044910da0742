"""Writes the commands that repeat a trial, or that record it again."""

from collections.abc import Sequence
from itertools import pairwise

from agentbench.reporting.text import one_line, shell_word
from agentbench.results import BASE, Result

# A stale cassette has a hint of its own only if its difference will come back.
WILL_DIFFER_AGAIN = "Unless you made this change yourself, a new recording alone would differ again."


def rerun_flags(argv: Sequence[str]) -> list[str]:
    """Find the words of a run's command that a command to repeat one of its trials needs too."""
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if "explore" in argv[1:2]:  # `--save` is left out, since it would refuse the file that it wrote.
        return [word for before, word in pairwise(words) if "--save" not in (before, word)]
    # A report of several runs does not know their commands, and so always names the model.
    names_model = "--model" in words or words[1:2] in (["report"], ["compare"])
    timeout = [word for pair in pairwise(words) if pair[0] == "--timeout" for word in pair]
    return ["--model"] * names_model + ["--live"] * ("--live" in words) + timeout


def command(verb: str, results: Sequence[Result], flags: Sequence[str]) -> str:
    """Write the command that repeats these results, which are all of one side."""
    # What `explore` finds is no case of a suite, so only the same search repeats it.
    words = flags if "explore" in flags[:1] else [verb, *_selection(results, flags)]
    return one_line(" ".join(["agentbench", *map(shell_word, words)]))


def brief(result: Result) -> Result:
    """Keep only what a command or a title needs, so that many results fit in memory."""
    keys = ("suite", "case", "model", "variant", "trial", "file")
    return {key: value for key, value in result.items() if key in keys}  # type: ignore[return-value]


def _selection(results: Sequence[Result], flags: Sequence[str]) -> list[str]:
    words = list(dict.fromkeys(result["file"] for result in results if result["file"]))
    model, variant = results[0]["model"], results[0].get("variant", BASE)
    if len(titles := {f"{result['suite']} › {result['case']}" for result in results}) == 1:
        words += _option("--case", *titles)
    if model != "fake" or "--model" in flags:
        words += ["--model", model.partition("+")[0]]
    if variant != BASE:
        words += _option("--variant", variant)
    if (last := max(trials := {result["trial"] for result in results})) > 1:
        words += ["--trial" if len(trials) == 1 else "--repeat", str(last)]
    return words + [flag for flag in flags if flag != "--model"]


def _option(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]
