"""What a pytest run needs in order to record: a lock on each case, and a folder for what it sets aside."""

import os
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import cache
from pathlib import Path

import pytest

from agentbench.runner.recording.lock import recording_lock


@cache
def run_folder(root: Path) -> Path:
    """Name this process's folder for replaced and set-aside recordings. It is made only when needed."""
    return root / f"reports/pytest_{datetime.now():%Y-%m-%d_%H-%M-%S}_{os.getpid()}"


def case_lock(config: pytest.Config, root: Path, suite: str, case: str) -> AbstractContextManager[None]:
    """Lock one case only, so that xdist's workers record different cases at once."""

    def say(text: str) -> None:
        capture = config.pluginmanager.get_plugin("capturemanager")
        if terminal := config.pluginmanager.get_plugin("terminalreporter"):
            with capture.global_and_fixture_disabled() if capture else nullcontext():
                terminal.write_line(text)
                terminal.flush()

    return recording_lock(root, say, (suite, case))
