"""Finds keys by the shapes that their providers give them, for text that holds other people's keys."""

import re
from collections.abc import Sequence
from typing import TypeVar, cast

from agentbench.redaction.values import Secrets

T = TypeVar("T")
_SHAPES = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic and those who follow them
    r"[sr]k_(?:live|test)_\w{16,}",  # Stripe
    r"(?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}",  # GitHub and GitLab
    r"xox[abpr]-[\w-]{20,}",  # Slack
    r"(?:hf_|gsk_)[\w-]{20,}",  # Hugging Face and Groq
    r"AIza[\w-]{20,}|A[KS]IA\w{16}",  # Google and AWS
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",  # a JSON Web Token
)
_KEY = re.compile("|".join(_SHAPES), re.ASCII)
# This tells a key from a name with dashes. Google's and GitLab's keys may be full of dashes themselves.
_RANDOM = re.compile(r"[A-Za-z\d]{16}|^(\D*\d){4}|^AIza|^glpat-")
_WITHIN_A_WORD = re.compile(r"(?<!\\)(?<!%[\dA-F])[A-Za-z\d]\Z")  # An escape such as `\n` or `%20` is none.


def keys_in(text: str) -> list[str]:
    keys, at = [], 0
    while found := _KEY.search(text, at):
        before = text[max(found.start() - 3, 0) : found.start()]
        is_key = _RANDOM.search(found[0]) and not _WITHIN_A_WORD.search(before)
        keys += [found[0]] if is_key else []
        at = found.end() if is_key else found.start() + 1  # A key may begin within what was none.
    return keys


def without_keys(value: T, keys: Sequence[str]) -> T:
    """Redact these keys in a JSON value, also where it holds only the start or the end of one."""
    if not keys:
        return value
    secrets = Secrets({})
    for key in keys:
        secrets.learn(key)
    return cast(T, secrets.data(value))
