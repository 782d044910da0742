"""Secrets that are known by their value, in every spelling."""

import json
import marshal
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import count
from threading import Lock
from typing import Any
from urllib.parse import quote, quote_plus

from agentbench.redaction.names import ANCHOR, CREDENTIAL, PLACEHOLDER, is_trivial, secrets_of
from agentbench.redaction.variables import random_texts
from agentbench.walking import map_texts, texts_in

_ASSIGNMENT = r"""\b(\w+)["']? *[=:] *(?:"([^"]*)"|'([^']*)'|([^\s{\[=]\S*))"""


class Secrets:
    """Replaces secrets by stable placeholders. What holds none is returned as it is, not copied."""

    def __init__(self, env: Mapping[str, str], also: Iterable[str] = ()) -> None:
        self._placeholders: dict[str, str] = {}  # by each spelling of each secret
        self._by_start: dict[str, list[str]] = {}  # the spellings, by their first characters
        self._by_end: dict[str, list[str]] = {}
        self._spared: set[str] = set()
        self._lock = Lock()
        self.restores = True  # whether `restored` puts secrets back
        self._named = set(also)
        self._variables: set[tuple[str, str]] = set()  # those that were looked at
        self._by_placeholder: dict[str, str] = {}  # the secret of each placeholder that names a variable
        self.learn_environment(env)

    def learn_environment(self, env: Mapping[str, str]) -> None:
        """From now on, also replace the values of those variables that are named like secrets."""
        for name, value in sorted(env.items() - self._variables):
            self._variables.add((name, value))
            for secret in secrets_of(name, value.strip(), name in self._named):
                self._add_variable(name, secret)

    def learn_module(self, namespace: Mapping[str, Any]) -> list[dict[str, str]]:
        """From now on, also replace the keys that a module's variables hold. Return what it looked at."""
        found = [{name.strip("_"): value} for name, value in random_texts(namespace)]
        for variable in found:
            self.learn_environment(variable)
        return found

    def learn_file(self, file_name: str, text: str) -> None:
        """From now on, also replace the keys in a file of settings, or one that holds a key alone."""
        learn = self.learn_environment if ".env" in file_name else self.learn_module
        for name, *spellings in re.findall(_ASSIGNMENT, text):
            learn({name: "".join(spellings)})
        if len(words := text.split()) == 1 and not re.search(_ASSIGNMENT, text):
            self.learn_module({file_name.partition(".")[0]: words[0]})

    def restored(self, value: Any) -> Any:
        """Put the secrets that are known here back in place of their variables' placeholders."""
        if not (self.restores and self._by_placeholder and b"<redacted:" in marshal.dumps(value)):
            return value
        return map_texts(
            value, partial(PLACEHOLDER.sub, lambda found: self._by_placeholder.get(found[0], found[0]))
        )

    def learn(self, value: str) -> None:
        """From now on, also replace this value, unless it is too short or common to be told from prose."""
        self._add(value.strip(), CREDENTIAL)

    def learn_key(self, key: str) -> None:
        """From now on, also replace this key. Its placeholder has its digest, so a replay can restore it."""
        from hashlib import blake2b

        self._add_variable(f"key_{blake2b(key.encode(), digest_size=4).hexdigest()}", key)

    def found_in(self, data: bytes) -> dict[str, str]:
        """Return the placeholder of each secret that may be in the data, for another process to `adopt`."""
        return {secret: self._placeholders[secret] for secret in self._suspects(data.decode(errors="ignore"))}

    def adopt(self, placeholders: Mapping[str, str]) -> None:
        for secret, placeholder in placeholders.items():
            self._add(secret, placeholder)

    def spare(self, arguments: Any) -> None:
        """Never learn these texts: a model's arguments stay as they are, wherever a tool then sends them."""
        self._spared.update(map(str.strip, texts_in(arguments)))

    def text(self, text: str) -> str:
        """Redact a text. This also finds a secret whose start or end is cut off by `…` or `...`."""
        return self.pieces([text])[0] if self._suspects(text) else text

    def pieces(self, pieces: list[str]) -> list[str]:
        """Redact a text that came in pieces. A placeholder goes where its secret began."""
        whole = "".join(pieces)
        spans = sorted(self._spans(whole), key=lambda span: (span[0], -span[1]), reverse=True)
        redacted, done, end = [], 0, 0
        for piece in pieces:
            parts, end = [], end + len(piece)
            while spans and spans[-1][0] < end:
                start, stop, placeholder = spans.pop()
                if stop > done:
                    parts += [whole[done:start], placeholder]
                    done = stop
            redacted.append("".join(parts) + whole[done:end])
            done = max(done, end)
        return redacted

    def settled(self, text: str, end: int) -> int:
        """Return how much of a growing text can be redacted and shown now, which is at most `end`."""
        for spelling in tuple(self._placeholders):
            starts = range(max(len(text) - len(spelling) - 3, 0), end)
            end = next((start for start in starts if _may_become(spelling, text[start:])), end)
        for start, stop, _ in sorted(self._spans(text), reverse=True):
            # A secret that is cut off is known only beside its ellipsis.
            start = len(text[:start].removesuffix("...").removesuffix("…"))
            stop = len(text) - len(text[stop:].removeprefix("...").removeprefix("…"))
            end = start if start < end < stop else end
        return end

    def data(self, value: Any) -> Any:
        """Redact every text, key and byte string in a JSON value."""
        if not self._placeholders:
            return value
        try:  # by far the fastest way to lay all of a value's strings side by side
            if not self._suspects(marshal.dumps(value).decode(errors="ignore")):
                return value
        except ValueError:  # it holds other types than the built-in ones
            pass
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bytes):
            return self.text(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        return [self.data(item) for item in value] if isinstance(value, list | tuple) else value

    def _add_variable(self, name: str, secret: str) -> None:
        """Give each secret a placeholder of its own, even if one name has held several."""
        stem = re.sub(r"\W", "_", name)
        placeholders = (f"<redacted:{stem}{f'_{number}' * (number > 1)}>" for number in count(1))
        placeholder = next(each for each in placeholders if each not in self._by_placeholder)
        self._add(secret, placeholder)
        if self._placeholders.get(secret) == placeholder:
            is_plain = json.dumps(secret)[1:-1] == secret  # Any other would break a call's JSON arguments.
            self._by_placeholder[placeholder] = secret if is_plain else placeholder

    def _add(self, secret: str, placeholder: str) -> None:
        if secret in self._placeholders or secret in self._spared or is_trivial(secret):
            return
        with self._lock:
            for spelling in _spell(secret):
                if spelling not in self._placeholders:
                    self._placeholders[spelling] = placeholder
                    self._by_start.setdefault(spelling[:ANCHOR], []).append(spelling)
                    self._by_end.setdefault(spelling[-ANCHOR:], []).append(spelling)

    def _suspects(self, text: str) -> list[str]:
        """Return the spellings that may be in the text, whole or cut off."""
        found = _anchored(self._by_end, text)
        return found + _anchored(self._by_start, text) if "…" in text or "..." in text else found

    def _spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        for secret in set(self._suspects(text)):
            placeholder, start = self._placeholders[secret], text.find(secret)
            while start >= 0:
                yield start, start + len(secret), placeholder
                start = text.find(secret, start + len(secret))
            yield from ((start, stop, placeholder) for start, stop in _cut_off(secret, text))


def _anchored(spellings: dict[str, list[str]], text: str) -> list[str]:
    if len(spellings) < 200:
        return [spelling for anchor in tuple(spellings) if anchor in text for spelling in spellings[anchor]]
    # With a token for every case, the cost must depend on the text alone.
    anchors = spellings.keys() & (text[i : i + ANCHOR] for i in range(len(text)))
    return [spelling for anchor in anchors for spelling in spellings[anchor]]


def _spell(secret: str) -> set[str]:
    """Return the secret as it is, and as JSON, a repr, a URL and base64 (as in Basic auth) spell it."""
    raw, in_json = secret.encode(errors="replace"), json.dumps(secret)[1:-1]
    spellings = {secret, repr(secret)[1:-1], quote(raw), quote(raw, safe=""), quote_plus(raw)}
    spellings |= {in_json, in_json.replace("/", r"\/"), json.dumps(in_json)[1:-1]}
    spellings.add(json.dumps(secret, ensure_ascii=False)[1:-1])
    for shift, first in enumerate((0, 2, 3)):  # only the characters that no neighbouring byte affects
        spellings.add(b64encode(bytes(shift) + raw).decode()[first : (shift + len(raw)) * 4 // 3])
    return spellings


def _cut_off(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield where a long start of the secret stands before an ellipsis, or a long end after one."""
    for dots in re.finditer(r"…|\.{3}", text):
        before, after = dots.span()
        for size in range(len(secret) - 1, 7, -1):
            if text.endswith(secret[:size], 0, before) and (size >= 12 or not secret[:size].isalpha()):
                yield before - size, before
            if text.startswith(secret[-size:], after) and (size >= 12 or not secret[-size:].isalpha()):
                yield after, after + size


def _may_become(secret: str, tail: str) -> bool:
    """Say whether the end of a growing text may turn out to be this secret, whole or cut off."""
    if tail.startswith(("…", "...")):
        return tail.lstrip("….") in secret
    return secret.startswith(tail.rstrip("."))
