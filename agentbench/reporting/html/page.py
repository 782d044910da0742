"""Puts the template, styles, scripts and data together in one file."""

import base64
import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from agentbench.analysis.coverage import Coverage
from agentbench.files import write_whole
from agentbench.reporting.html.case_index import CaseIndex
from agentbench.reporting.html.data_blocks import block, encode
from agentbench.reporting.html.headline import headline
from agentbench.reporting.html.score_table import ScoreTable
from agentbench.reporting.html.spool import SharedValues, Spool
from agentbench.reporting.text import shell_word
from agentbench.results import Result, Run

_HERE = Path(__file__).parent
# The scripts share one scope, and `main` starts the page.
_SCRIPTS = """
    dom route json data search marking markdown values checks judging steps timeline conversation
    side_by_side case overview list coverage charts grid comparison variants trends scores mutation
    exploration main
"""
_STYLES = "base overview case values pages charts"
_BIG_LISTS = ("baseline", "tolerated", "plan")  # These would slow the start, and the page needs none.


def write_report(
    path: Path, results: Iterable[Result], run: Run, **pages: Mapping[str, object] | None
) -> None:
    """Write the report, whole or not at all. `results` is read once, and may come in any order.

    `pages` holds the data of further pages, such as `comparison`, by their names in `main.js`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # The spool lies beside the report because the system's temporary folder may be in memory.
    with tempfile.TemporaryFile(dir=path.parent) as file:
        spool = Spool(file)
        index, shared, coverage, scores = CaseIndex(spool, run), SharedValues(spool), Coverage(), ScoreTable()
        for result in results:
            index.add(result)
            shared.add(result.get("shared", {}) | result.get("images", {}))
            coverage.add(result)
            scores.add(result)
        index.sort()
        trends = (pages.get("comparison") or {}).get("timelines")
        data = {
            "coverage": coverage.rows(),
            "scores": scores.rows() or None,
            "trends": trends or None,
            **pages,
        }
        blocks = {
            name: block(name, encode(each), packed=spool.is_large)
            for name, each in data.items()
            if each is not None
        }
        write_whole(path, _parts(index, shared, run, blocks))


def _parts(index: CaseIndex, shared: SharedValues, run: Run, pages: Mapping[str, bytes]) -> Iterator[bytes]:
    summary, chunks = index.summary(), shared.chunks()
    verdict = headline(run, summary["cases"], summary["trials"], summary["unjudged"])
    report = {
        "run": {key: value for key, value in run.items() if key not in _BIG_LISTS},
        "command": " ".join(map(shell_word, run["command"])),
        "headline": verdict,
        "pages": list(pages),
        "shared": [digests[0] for digests in chunks],
    }
    yield _head(verdict["text"], encode(report | summary))
    yield from index.blocks()
    yield from shared.blocks(chunks)
    yield from pages.values()
    yield b"</body>\n</html>\n"


def _head(title: str, report: bytes) -> bytes:
    """Write all that the page needs to start."""
    files = ["vendor/marked.js", *(f"scripts/{name}.js" for name in _SCRIPTS.split())]
    script = '"use strict";\n' + "".join(map(_source, files))
    style = "".join(_source(f"styles/{name}.css") for name in _STYLES.split())
    return (
        _source("page.html")
        .format(
            title=title.replace("&", "&amp;").replace("<", "&lt;"),
            style=style,
            style_hash=_hash(style),
            script=script,
            script_hash=_hash(script),
            report=block("report", report, packed=False).decode(),
        )
        .encode()
    )


def _source(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
