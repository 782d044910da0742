"""Locks each case that a pytest run records."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pytest

from agentbench.runner.recording.lock import recording_lock


def case_lock(config: pytest.Config, root: Path, suite: str, case: str) -> AbstractContextManager[None]:
    """Lock one case only, so that xdist's workers record different cases at once."""

    def say(text: str) -> None:
        capture = config.pluginmanager.get_plugin("capturemanager")
        if terminal := config.pluginmanager.get_plugin("terminalreporter"):
            with capture.global_and_fixture_disabled() if capture else nullcontext():
                terminal.write_line(text)
                terminal.flush()

    return recording_lock(root, say, (suite, case))
