"""Finds keys by the shapes that their providers give them, for text that holds other people's keys."""

import re
from collections.abc import Iterable
from typing import TypeVar

from agentbench.redaction.values import Secrets

T = TypeVar("T")
_SHAPES = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic and those who follow them
    r"[sr]k_(?:live|test)_\w{16,}",  # Stripe
    r"gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}",
    r"xox[abpr]-[\w-]{20,}",  # Slack
    r"hf_\w{30,}|gsk_\w{30,}",  # Hugging Face and Groq
    r"AIza[\w-]{35}|AKIA[A-Z\d]{16}",  # Google and AWS
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",  # a JSON Web Token
)
_KEY = re.compile("|".join(_SHAPES), re.ASCII)
_WITHIN_A_WORD = re.compile(r"(?<!\\)[A-Za-z\d]$")  # The `n` of an escaped line break is no word.
_RANDOM_RUN = re.compile(r"[A-Za-z\d]{16}")  # This tells a key from a name with dashes.


def without_keys(value: T, sources: Iterable[str]) -> T:
    """Redact, in a JSON value, the keys of the texts that it was made from. It may hold only part of one."""
    if not (keys := keys_in(sources)):
        return value
    secrets = Secrets({})
    for key in keys:
        secrets.learn(key)
    return secrets.data(value)  # type: ignore[no-any-return]


def keys_in(sources: Iterable[str]) -> list[str]:
    text = "\0".join(sources)
    return [
        found[0]
        for found in _KEY.finditer(text)
        if _RANDOM_RUN.search(found[0]) and not _WITHIN_A_WORD.search(text[: found.start()][-2:])
    ]
