"""Puts the template, styles, scripts and data together in one file."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from agentbench.analysis.coverage import Coverage
from agentbench.files import write_whole
from agentbench.reporting.headline import Headline, headline
from agentbench.reporting.html.case_index import CaseIndex
from agentbench.reporting.html.data_blocks import block, encode
from agentbench.reporting.html.score_table import ScoreTable
from agentbench.reporting.html.spool import SharedBlocks, Spool
from agentbench.reporting.next_steps import rerun_flags
from agentbench.reporting.text import shell_word
from agentbench.results import Result, Run

# The scripts share one scope, and `main` starts the page.
_SCRIPTS = """
    dom route json data search marking markdown values checks judging steps timeline conversation
    side_by_side case overview list coverage charts grid comparison variants trends scores mutation
    exploration main
"""
_STYLES = "base overview case values pages charts"
_MOST_STATEMENTS = 3
_BIG_LISTS = ("baseline", "tolerated", "plan")  # These would slow the start, and the page needs none.


class Report:
    """Takes results one at a time and in any order, and then writes the page.

    A large run's data waits in `folder`, because the system's temporary folder may be in memory.
    """

    def __init__(self, folder: Path, flags: Sequence[str]) -> None:
        self._spool = Spool(folder)
        self._index, self._shared = CaseIndex(self._spool, flags), SharedBlocks(self._spool)
        self._coverage, self._scores = Coverage(), ScoreTable()

    def add(self, result: Result) -> None:
        self._index.add(result)
        self._shared.add(result)
        self._coverage.add(result)
        self._scores.add(result)

    def write(self, path: Path, run: Run, **pages: Mapping[str, object] | None) -> Headline:
        """Write the page, whole or not at all, and return its headline.

        `pages` holds the data of further pages, such as `comparison`, by their names in `main.js`.
        """
        data = {
            "coverage": self._coverage.rows(),
            "scores": self._scores.rows() or None,
            "trends": (pages.get("comparison") or {}).get("timelines") or None,
            **pages,
        }
        data = {name: each for name, each in data.items() if each is not None}
        self._index.sort(run)
        summary, chunks = self._index.summary(), self._shared.chunks()
        verdict = headline(run, summary["cases"], summary["trials"], summary["unjudged"])
        about = {
            "run": {key: value for key, value in run.items() if key not in _BIG_LISTS},
            "command": " ".join(map(shell_word, run["command"])),
            "headline": verdict,
            "comparisons": _statements(pages.get("comparison")),
            "pages": list(data),
            "shared": [digests[0] for digests in chunks],
        }
        write_whole(path, self._parts(about | summary, chunks, data), durable=False)
        return verdict

    def close(self) -> None:
        self._spool.close()

    def _parts(
        self, about: dict[str, Any], chunks: list[list[str]], pages: dict[str, Any]
    ) -> Iterator[bytes]:
        yield _head(about)
        yield from self._index.blocks()
        yield from self._shared.blocks(chunks)
        for name, data in pages.items():
            yield block(name, encode(data), packed=self._spool.is_large)
        yield b"</body>\n</html>\n"


def write_report(
    path: Path, results: Iterable[Result], run: Run, **pages: Mapping[str, object] | None
) -> Headline:
    """Write the report of a run that has ended. `results` is read once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(Report(path.parent, rerun_flags(run["command"]))) as report:
        for result in results:
            report.add(result)
        return report.write(path, run, **pages)


def _statements(comparison: Any) -> list[str]:
    """Return a comparison's verdicts, if they are few enough to stand under the headline."""
    pairs = comparison["pairs"] if comparison else []
    return [pair["statement"] for pair in pairs] if len(pairs) <= _MOST_STATEMENTS else []


def _head(report: dict[str, Any]) -> bytes:
    """Write all that the page needs to start."""
    title = report["headline"]["text"].replace("&", "&amp;").replace("<", "&lt;")
    data = block("report", encode(report), packed=False)
    return _TEMPLATE % {**_ASSETS, b"title": title.encode(), b"report": data}


def _assets() -> dict[bytes, bytes]:
    """Read the script and the style, with the hashes by which the page's security policy allows them."""
    scripts = ["vendor/marked.js", *(f"scripts/{name}.js" for name in _SCRIPTS.split())]
    sources = {
        b"script": b'"use strict";\n' + b"".join(map(_source, scripts)),
        b"style": b"".join(_source(f"styles/{name}.css") for name in _STYLES.split()),
    }
    hashes = {name + b"_hash": base64.b64encode(hashlib.sha256(s).digest()) for name, s in sources.items()}
    return sources | hashes


def _source(name: str) -> bytes:
    # A checkout may have Windows' line ends, which a browser changes before it checks the hash.
    return Path(__file__).parent.joinpath(name).read_bytes().replace(b"\r\n", b"\n")


# These are read on import, which `run` does while it waits for the suites to load.
_TEMPLATE, _ASSETS = _source("page.html"), _assets()
