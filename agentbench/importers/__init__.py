"""Suites written from other tools' files, and from logged conversations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentbench.importers.conversation import conversation_case
    from agentbench.importers.importing import Imported, import_files

__all__ = ["Imported", "conversation_case", "import_files"]

_HOMES = {"Imported": "importing", "import_files": "importing", "conversation_case": "conversation"}


def __getattr__(name: str) -> Any:
    # Running an imported suite loads this package for its matchers alone.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
