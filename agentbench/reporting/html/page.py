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
from agentbench.results import Result, Run

_HERE = Path(__file__).parent
# The scripts share one scope, and `main` starts the page.
_SCRIPTS = """
    dom route data values conversation side_by_side case overview list
    coverage charts grid comparison mutation main
"""
_STYLES = "base overview case pages charts"


def write_report(
    path: Path,
    results: Iterable[Result],
    run: Run,
    *,
    comparison: Mapping[str, object] | None = None,
    mutation: Mapping[str, object] | None = None,
) -> None:
    """Write the report, whole or not at all. `results` is read once, and may come in any order."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The spool lies beside the report because the system's temporary folder may be in memory.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        index, coverage = CaseIndex(spool), Coverage()
        for result in results:
            index.add(result)
            coverage.add(result)
        pages = {"coverage": coverage.rows(), "comparison": comparison, "mutation": mutation}
        write_whole(path, _parts(index, run, {name: d for name, d in pages.items() if d is not None}))


def _parts(index: CaseIndex, run: Run, pages: Mapping[str, object]) -> Iterator[bytes]:
    chunks, summary = index.chunks(), index.summary()
    verdict = headline(run, summary["cases"], summary["trials"])
    report = {"run": run, "headline": verdict, "pages": list(pages), "chunks": list(map(len, chunks))}
    yield _head(verdict["text"], encode(report | summary))
    yield from index.blocks(chunks)
    yield from (block(name, encode(data), packed=index.large) for name, data in pages.items())
    yield b"</body>\n</html>\n"


def _head(title: str, report: bytes) -> bytes:
    """Write all that the page needs to start. `title` is not escaped, so it must hold no user's text."""
    script = '"use strict";\n' + "".join(_source(f"scripts/{name}.js") for name in _SCRIPTS.split())
    style = "".join(_source(f"styles/{name}.css") for name in _STYLES.split())
    return (
        _source("page.html")
        .format(
            title=title,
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
