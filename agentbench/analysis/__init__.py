"""Statistics and tool coverage, from results alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agentbench.analysis.coverage import Coverage

if TYPE_CHECKING:
    from agentbench.analysis.comparison import compare, label_of
    from agentbench.analysis.records import Comparison, CoverageRow

__all__ = ["Comparison", "Coverage", "CoverageRow", "compare", "label_of"]

_HOMES = {
    "Comparison": "records",
    "CoverageRow": "records",
    "compare": "comparison",
    "label_of": "comparison",
}


def __getattr__(name: str) -> Any:
    # Every run imports this package for its coverage, and few ask for statistics.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
