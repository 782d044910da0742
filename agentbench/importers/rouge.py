"""Computes ROUGE-1, by which ADK compares a reply with its reference. Imported suites use this."""

import unicodedata
from collections import Counter
from typing import Any

from agentbench import patterns

# Spaces do not separate words in these scripts, so each letter counts as one. ADK counts Hangul so too.
_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
_UNSPACED = "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + "ー"
# A mark, such as a vowel sign, belongs to the letter before it.
_WORD = rf"(?=[\p{{L}}\p{{N}}])(?:[{_UNSPACED}]\p{{M}}*|(?:(?![{_UNSPACED}])[\p{{L}}\p{{N}}]\p{{M}}*)+)"


def words(text: str) -> Counter[str]:
    return Counter(patterns.compiled(_WORD).findall(unicodedata.normalize("NFKC", text).casefold()))


def fits(wanted: dict[str, Any], value: Any) -> bool | None:
    """Match text for `$rouge1: {at_least: 0.8, text: …}`, by the F-measure of the words in common."""
    if not isinstance(value, str):
        return None
    ours, theirs = words(wanted["text"]), words(value)
    return bool(2 * (ours & theirs).total() / (ours.total() + theirs.total() or 1) >= wanted["at_least"])
