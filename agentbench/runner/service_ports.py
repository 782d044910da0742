"""Finds the ports of the services that suites start. A process must know them before it is confined."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentbench.documents import Reader
from agentbench.errors import UsageError
from agentbench.files import read_text

# Each begins with plain text, for which `re` searches far more quickly than for one joined pattern.
_SIGNS_OF_START = (r"start\b(?<!\wstart)", r"\$file", r"\\(?:x|u00[2-7]|U0|\s)")


def service_ports(files: Iterable[Path], reader: Reader) -> frozenset[int]:
    """Return the ports of the services that these suites start.

    The suites have not been validated yet. What is wrong with them is reported when they are loaded.
    """
    ports: set[int] = set()
    for file in filter(_may_start_one, files):
        with suppress(UsageError):
            agents = [agent for agent in _agents(reader.read(file).data) if isinstance(agent, dict)]
            if any(agent.get("start") for agent in agents):
                from agentbench.suite.service_spec import ports_of

                ports.update(*(ports_of(str(agent.get("url"))) for agent in agents))
    return frozenset(ports)


def _may_start_one(file: Path) -> bool:
    """Tell from its text whether a suite may start a service.

    Searching the text is far quicker than parsing it. An escape may hide any word.
    """
    with suppress(UsageError):
        if not file.is_file():
            return True
        text = read_text(file)
        return any(re.search(sign, text) for sign in _SIGNS_OF_START)
    return False


def _agents(data: Any) -> Iterator[Any]:
    """Yield each `agent` and each variant of a suite, a case or a list of cases."""
    if isinstance(data, list):
        for item in data:
            yield from _agents(item)
    elif isinstance(data, dict):
        yield data.get("agent")
        if isinstance(variants := data.get("variants"), dict):
            yield from variants.values()
        yield from _agents(data.get("cases"))
