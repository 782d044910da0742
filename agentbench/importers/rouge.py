"""Computes ROUGE-1, by which ADK compares a reply with its reference. Imported suites use this."""

import re
from collections import Counter
from typing import Any


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", text.casefold()))


def fits(wanted: dict[str, Any], value: Any) -> bool | None:
    """Match text for `$rouge1: {at_least: 0.8, text: …}`, by the F-measure of the words in common."""
    if not isinstance(value, str):
        return None
    ours, theirs = words(wanted["text"]), words(value)
    return bool(2 * (ours & theirs).total() / (ours.total() + theirs.total() or 1) >= wanted["at_least"])
