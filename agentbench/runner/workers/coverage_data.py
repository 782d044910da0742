"""Lets coverage.py measure the user's code in workers, when it measures the parent."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

_OPTIONS = ("branch", "source", "source_pkgs", "include", "omit")


def worker_options() -> dict[str, object] | None:
    """Return the arguments for each worker's own `Coverage`, or None if nothing is being measured."""
    if not (running := _running()):
        return None
    options = {name: running.get_option(f"run:{name}") or None for name in _OPTIONS}
    return options | {"data_file": str(Path(mkdtemp(prefix="agentbench-"), "coverage")), "data_suffix": True}


def start(options: dict[str, object] | None) -> Callable[[], None]:
    """Measure this process, in place of any measurement that it inherited. Return what saves the data."""
    if options is None:
        return lambda: None
    while inherited := _running():
        inherited.stop()
    measuring = __import__("coverage").Coverage(**options)
    measuring.set_option(
        "run:disable_warnings", ["no-data-collected", "module-not-imported", "module-not-measured"]
    )
    measuring.start()

    def save() -> None:
        measuring.stop()
        measuring.save()

    return save


def collect(options: dict[str, object] | None) -> None:
    """Add what the workers have saved to the parent's data."""
    if options is None:
        return
    folder = Path(str(options["data_file"])).parent
    for file in folder.iterdir() if (running := _running()) else ():
        data = sys.modules["coverage"].CoverageData(str(file))
        data.read()
        running.get_data().update(data)
    shutil.rmtree(folder)


def _running() -> Any:
    measurer = getattr(sys.modules.get("coverage"), "Coverage", None)
    return measurer and measurer.current()
