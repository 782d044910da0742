"""Validates what users write in suites, and puts each problem into plain words."""

from agentbench.specs.flaws import QUOTES_HINT, Flaw, FlawsError, below, flaws_in, refuse
from agentbench.specs.markers import (
    NOT_EMPTY,
    After,
    Before,
    Bounds,
    FieldParser,
    Name,
    Names,
    ParsedBy,
    Text,
    WrittenAs,
    one_or_more,
)
from agentbench.specs.spec import S, Spec, keys_of, validate

__all__ = [
    "NOT_EMPTY",
    "QUOTES_HINT",
    "After",
    "Before",
    "Bounds",
    "FieldParser",
    "Flaw",
    "FlawsError",
    "Name",
    "Names",
    "ParsedBy",
    "S",
    "Spec",
    "Text",
    "WrittenAs",
    "below",
    "flaws_in",
    "keys_of",
    "one_or_more",
    "refuse",
    "validate",
]
