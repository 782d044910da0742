"""Writes JUnit XML, with a test suite for each suite and a test case for each trial."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from agentbench.reporting.failure_summary import ALLOWED_BY, reason, tolerance
from agentbench.reporting.failures import explain, problems_of
from agentbench.reporting.headline import Headline
from agentbench.reporting.next_steps import rerun_flags
from agentbench.reporting.text import one_line, safe, short
from agentbench.results import Result, Run, side_of

MAX_CHARACTERS = 100_000  # One text is cut after this many, since XML parsers refuse very long ones.

_NOT_XML = re.compile("[\ufffe\uffff]")  # XML forbids these too, and `safe` does not escape them.


@dataclass(slots=True)
class _JunitSuite:
    counts: Counter[str] = field(default_factory=Counter)  # Test cases are counted by the tag inside them.
    seconds: float = 0.0
    # Each is the offset and length of a test case in the spool file.
    spans: list[tuple[int, int]] = field(default_factory=list)

    def add(self, tag: str, element: str, spool: IO[bytes]) -> None:
        self.counts[tag] += 1
        self.spans.append((spool.tell(), spool.write(element.encode())))


def write_junit(path: Path, results: Iterable[Result], run: Run, headline: Headline) -> None:
    """Write the file. Test cases wait in a temporary file, since each suite's counts must come first."""
    suites: dict[str, _JunitSuite] = defaultdict(_JunitSuite)
    tolerates, flags = tolerance(run), rerun_flags(run["command"])
    with TemporaryFile() as spool:
        for result in results:
            suite, (tag, inside) = suites[result["suite"]], _outcome(result, tolerates(result), flags)
            suite.seconds += result["usage"].get("seconds", 0)
            suite.add(tag, _case(result, inside), spool)
        is_red = any(suite.counts["failure"] or suite.counts["error"] for suite in suites.values())
        if headline["caveats"] or (run["exit_code"] and not is_red):
            suites["agentbench"].add("error", _whole_run_case(headline), spool)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(_document(suites, run, spool))


def _document(suites: dict[str, _JunitSuite], run: Run, spool: IO[bytes]) -> Iterator[bytes]:
    counts = sum((suite.counts for suite in suites.values()), Counter[str]())
    yield b'<?xml version="1.0" encoding="utf-8"?>\n'
    yield f"<testsuites{_totals('agentbench', counts, run['seconds'])}>\n".encode()
    for name, suite in suites.items():
        more = _attributes(skipped=suite.counts["skipped"], timestamp=run["started"])
        yield f"<testsuite{_totals(name, suite.counts, suite.seconds)}{more}>\n".encode()
        for start, length in suite.spans:
            spool.seek(start)
            yield spool.read(length)
        yield b"</testsuite>\n"
    yield b"</testsuites>\n"


def _totals(name: str, counts: Counter[str], seconds: float) -> str:
    return _attributes(
        name=name,
        tests=counts.total(),
        failures=counts["failure"],
        errors=counts["error"],
        time=f"{seconds:.3f}",
    )


def _outcome(result: Result, is_tolerated: bool, flags: list[str]) -> tuple[str, str]:
    verdict = result["verdict"]
    if verdict == "passed":
        return "passed", ""
    if verdict == "skipped":
        return "skipped", _element("skipped", "", message=result.get("skip", ""))
    text = explain(result, flags=flags)
    if is_tolerated:  # pytest writes an expected failure in the same way.
        return "skipped", _element("skipped", text, message=f"Allowed by {ALLOWED_BY}: {reason(result)}")
    kinds = [problem.get("kind") for problem in problems_of(result)]
    tag = "failure" if verdict == "failed" else "error"
    return tag, _element(tag, text, message=reason(result), type=next(filter(None, kinds), tag))


def _case(result: Result, inside: str) -> str:
    model = f"[{side_of(result)}]" if side_of(result) != "fake" else ""
    trial = f" (trial {result['trial']})" if result["trial"] > 1 else ""
    attributes = _attributes(
        classname=result["suite"],
        name=result["case"] + model + trial,
        file=result["file"],
        line=result["line"],
        time=f"{result['usage'].get('seconds', 0):.3f}",
    )
    output = _element("system-out", result["output"]) if "output" in result else ""
    return f"  <testcase{attributes}>{_properties(result)}{inside}{output}</testcase>\n"


def _properties(result: Result) -> str:
    """Write each score as a property, as pytest's `record_property` does."""
    scores = result.get("scores", {}).items()
    inside = "".join(f"<property{_attributes(name=name, value=value)}/>" for name, value in scores)
    return inside and f"<properties>{inside}</properties>"


def _whole_run_case(headline: Headline) -> str:
    """Write a failing test case for a run that was cut short, or that failed though no case did."""
    error = _element("error", "\n".join(headline["caveats"]), message=headline["text"], type="run")
    return f'  <testcase classname="agentbench" name="the whole run" time="0">{error}</testcase>\n'


def _element(tag: str, text: str, **attributes: object) -> str:
    return f"<{tag}{_attributes(**attributes)}>{_escaped(safe(text))}</{tag}>"


def _attributes(**values: object) -> str:
    return "".join(f' {name}="{_escaped(one_line(str(value)))}"' for name, value in values.items())


def _escaped(text: str) -> str:
    return escape(_NOT_XML.sub(lambda found: ascii(found[0])[1:-1], short(text, MAX_CHARACTERS)))
