"""Locks each case that a pytest run records, and tells the user what goes on."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

import pytest

from agentbench.reporting.text import safe
from agentbench.runner.recording.lock import recording_lock


def case_lock(config: pytest.Config, root: Path, suite: str, case: str) -> AbstractContextManager[None]:
    """Lock one case only, so that xdist's workers record different cases at once."""
    return recording_lock(root, partial(_say, config), (suite, case))


def say_cost(config: pytest.Config, title: str, cost: str) -> None:
    _say(config, f"Recording {safe(title)}. {cost}")


def _say(config: pytest.Config, text: str) -> None:
    """Write a line to the terminal at once, past pytest's capture."""
    capture = config.pluginmanager.get_plugin("capturemanager")
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            terminal.write_line(text)
            terminal.flush()
