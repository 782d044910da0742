"""While recording, a Python test whose cassette proves stale runs again from its start, live."""

import pytest
from _pytest.runner import runtestprotocol

from agentbench.config import find_root
from agentbench.pytest_plugin.lifetime import STALE
from agentbench.pytest_plugin.recording import case_lock


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if "agentbench" not in getattr(item, "fixturenames", ()):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    with case_lock(item.config, find_root(item.path.parent), item.path.name, item.name):
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if item.stash.get(STALE, False):
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
