import os
import signal

import pytest
from support.project import Project

collect_ignore = ["release_samples"]  # Some of these suites fail on purpose.

# A shell starts a background job with Ctrl-C ignored, and the processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def _no_skip(report):
    """In CI everything is installed, so a test that skips has gone missing."""
    if report.skipped and os.environ.get("AGENTBENCH_TEST_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"No test may skip here: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip((yield))
