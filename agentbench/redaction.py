"""The one redactor: secrets are known by their value everywhere, and by their field's name in HTTP."""

import json
import marshal
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

PLACEHOLDER = re.compile(r"<redacted:\w+>")
_CREDENTIAL = "<redacted:credential>"  # for a secret that no variable holds
_ANCHOR = 6  # the shortest secret, and how much of each end is looked for first

# Names are matched in snake case. The other patterns are text, compiled by `re` only if they are needed.
_VARIABLE = (
    r"((^|_)(keys?|pat|credentials?)|apikey|token|secrets?|passw(or)?d|passphrase)\d*(_|$)|_(pass|pwd|auth)$"
)
_NOT_A_VARIABLE = (
    r"(^|_)(public|partition|sort|cache|idempotency|config)_key|(^|_)(page|eos|bos|pad|stop)_token"
    r"|_(file|path|dir|url|uri|endpoint|host|domain|name|env|type|mode|method|provider|backend|header|prefix"
    r"|scopes?|region|user|username|email|version|model|encoding|format|algorithm|audience|issuer|field)$"
)
_FIELD = (
    r"(^|_)(authorization|passphrase|pwd|jwt|client_assertion|amz_(signature|credential)"
    r"|(api|access|secret|private|auth|app|account|subscription|functions|license|master|client)_?keys?"
    r"|(api|access|refresh|id|auth|bearer|session|security|private|oauth|bot|user|app|csrf)_?token)$"
    r"|(secret|passw(or)?d|apikey|^pass)$"
)
_CURSOR = (
    r"(page|next|prev|previous|resume|continuation|cursor|sync|pagination|idempotency|partition|sort|public)_"
)
_TRIVIAL = (
    r"(?i)ollama|unused|empty|none|null|undefined|false|(en|dis)abled|default|required|optional|redacted"
    r"|(agentbench-|sk-)?(dummy|fake|placeholder)([-_](api[-_])?key)?|lm-studio|not[-_](needed|used|set)"
    r"|(sk-)?no-key(-required)?|your[-_](api[-_])?key([-_]here)?|change[-_]?me|password|postgres|anything"
    r"|[-+]?[\d.,]{1,19}|(?P<one>.)(?P=one){3,}"
)
_PATH = r"(~|\.\.?|/[\w.-]+)/.*|/.*\.[a-z]{2,4}|[A-Za-z]:[\\/].*"
_USERINFO = r"(?<=://)([^/?#@:\s<]*)(?::([^/?#\s]*))?@"
_PAIR = r"(?<![^?&#;])([^?&#;=\s]+)=(<redacted:\w+>|[^&#\s>]*)"
_TEXT_FIELDS = (
    r'(; name="([^"]+)"\r\n(?:[^\r\n]+\r\n){0,4}\r\n)([^\r]*)(?=\r\n--)',  # multipart
    r"(<(?:\w+:)?(\w+)(?: [^<>]*)?>)([^<]+)(?=</)",  # XML
)


class Redactor:
    """Replaces secrets by stable placeholders. What holds none is returned as it is, not copied."""

    def __init__(self, env: Mapping[str, str], also: Iterable[str] = ()) -> None:
        self._placeholders: dict[str, str] = {}  # by each spelling of each secret
        self._by_start: dict[str, list[str]] = {}  # the spellings, by their first characters
        self._by_end: dict[str, list[str]] = {}
        self._spared: set[str] = set()
        self._lock = Lock()
        named = set(also)
        for name, value in sorted(env.items()):
            for secret in _secrets_of(name, value.strip(), name in named):
                self._add(secret, "<redacted:{}>".format(re.sub(r"\W", "_", name)))

    def learn(self, value: str) -> None:
        """From now on, also replace this value, unless it is too short or common to be told from prose."""
        self._add(value.strip(), _CREDENTIAL)

    def spare(self, arguments: Any) -> None:
        """Never learn these texts: a model's arguments stay as they are, wherever a tool then sends them."""
        if isinstance(arguments, str):
            self._spared.add(arguments.strip())
        elif isinstance(arguments, dict | list):
            for item in arguments.values() if isinstance(arguments, dict) else arguments:
                self.spare(item)

    def text(self, text: str) -> str:
        """Also catches a secret of which `…` or `...` has cut off the start or the end."""
        return self.pieces([text])[0] if self._suspects(text) else text

    def pieces(self, pieces: list[str]) -> list[str]:
        """Redacts a text that came in pieces. A placeholder goes where its secret began."""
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

    def data(self, value: Any) -> Any:
        """Redacts every text, key and byte string in a JSON value."""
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

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Redacts credential-named headers. Like `url` and `fields`, it learns what it finds."""
        return {name: self._header(name, value) for name, value in headers.items()}

    def url(self, url: str) -> str:
        """Redacts a URL's user and password, and its credential-named parameters."""
        if "@" in url:
            url = re.sub(_USERINFO, lambda found: self._hide(_password(found)) + "@", url)
        return self.text(re.sub(_PAIR, self._pair, url) if "=" in url else url)

    def fields(self, body: Any) -> Any:
        """Redacts credential-named fields in a tool's HTTP body: JSON, a form, multipart or XML."""
        if isinstance(body, bytes):
            return self.fields(body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if not isinstance(body, str):
            return self.data(self._field("", body))
        for pattern in _TEXT_FIELDS:
            body = re.sub(pattern, lambda m: m[1] + self._field(m[2], m[3]), body)
        return self.url(body) if re.fullmatch(r"\S+\s?", body) else self.text(body)

    def _header(self, name: str, value: str) -> str:
        if name.lower().endswith("cookie"):
            for crumb in re.findall(r"=\"?([^;\s\"]+)", value):
                if _is_opaque(crumb, 12):
                    self.learn(crumb)
            return _CREDENTIAL
        if not is_credential(name, value, in_body=False):
            return self.url(value)
        scheme, space, token = value.partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                user, _, password = b64decode(token).decode().partition(":")
                self.learn(password or user)
        return f"{scheme} {self._hide(token)}" if space and scheme.isalpha() else self._hide(value)

    def _pair(self, pair: re.Match[str]) -> str:
        value = unquote_plus(pair[2])
        if not is_credential(unquote_plus(pair[1]), value, in_body=False):
            return pair[0]
        placeholder = self._hide(value)
        if value in self._placeholders:
            self._add(pair[2], placeholder)  # as this client spells it
        return f"{pair[1]}={placeholder}"

    def _field(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._field(name if key == "value" else str(key), v) for key, v in value.items()}
        if isinstance(value, list):
            return [self._field(name, item) for item in value]
        if isinstance(value, str) and is_credential(name, value):
            return self._hide(value.removeprefix("Bearer "))
        if type(value) is int and _snake(name).endswith(("password", "secret", "api_key")):
            return _CREDENTIAL
        return self.url(value) if isinstance(value, str) and re.fullmatch(r"[\w+]+://\S+", value) else value

    def _hide(self, value: str) -> str:
        self.learn(value)
        return value if PLACEHOLDER.fullmatch(value) else self._placeholders.get(value, _CREDENTIAL)

    def _add(self, secret: str, placeholder: str) -> None:
        if secret in self._placeholders or secret in self._spared or _is_trivial(secret):
            return
        with self._lock:
            for spelling in _spell(secret):
                if spelling not in self._placeholders:
                    self._placeholders[spelling] = placeholder
                    self._by_start.setdefault(spelling[:_ANCHOR], []).append(spelling)
                    self._by_end.setdefault(spelling[-_ANCHOR:], []).append(spelling)

    def _suspects(self, text: str) -> list[str]:
        """The spellings that may be in the text, whole or cut off."""
        found = _anchored(self._by_end, text)
        return found + _anchored(self._by_start, text) if "…" in text or "..." in text else found

    def _spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        for secret in set(self._suspects(text)):
            placeholder, start = self._placeholders[secret], text.find(secret)
            while start >= 0:
                yield start, start + len(secret), placeholder
                start = text.find(secret, start + len(secret))
            yield from ((start, stop, placeholder) for start, stop in _cut_off(secret, text))


def is_credential(name: str, value: str, *, in_body: bool = True) -> bool:
    """Whether a field holds a credential. Under a name with other uses, the value must look like one."""
    name = _snake(name)
    if not value or (_is_dummy(value) and "pass" not in name):
        return False
    if re.search(_FIELD, name) or (name == "sig" and not in_body):
        return True
    last = name.rpartition("_")[2]
    if re.search(_CURSOR, name):
        return False
    if last in ("token", "auth", "bearer", "cookie", "credential", "credentials"):
        word = value.removeprefix("Bearer ").removeprefix("Basic ")
        return " " not in word and len(word) >= (12 if word.isalpha() else _ANCHOR)
    if not in_body and (last in ("key", "appid", "signature") or name == "sessionid"):
        return _is_opaque(value, 8) or bool(re.fullmatch(r"[\w-]{16,}", value))
    return (name in ("key", "sig") or (name == "code" and not in_body)) and _is_opaque(value, 20)


@lru_cache(maxsize=4096)
def _snake(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name)).lower()


def _secrets_of(name: str, value: str, is_named: bool) -> Iterator[str]:
    if "://" in value:
        yield from map(_password, re.finditer(_USERINFO, value))
        if "HOOK" in name.upper():
            yield from (part for part in value.split("/")[3:] if _is_opaque(part, 20))
    if "=" in value and ("://" in value or ";" in value or "HEADERS" in name):  # also connection strings
        for key, item in re.findall(r"([\w-]+)=([^&;,#]+)", value):
            if is_credential(key, item, in_body=False):
                yield unquote(item).removeprefix("Bearer ")
    words = _snake(name)
    if is_named or (re.search(_VARIABLE, words) and not re.search(_NOT_A_VARIABLE, words)):
        is_path = re.fullmatch(_PATH, value) and not re.fullmatch(r"(?=.*\d)(?=.*[A-Z])[^._ -]{32,}", value)
        if is_named or not is_path:  # a key in base64 may start with a slash too
            yield from value.split(",") if words.endswith("keys") else [value.removeprefix("Bearer ")]


def _password(userinfo: re.Match[str]) -> str:
    """A long user's name without a password is a token."""
    return unquote(userinfo[2] or (userinfo[1] if len(userinfo[1]) >= 16 else ""))


def _anchored(spellings: dict[str, list[str]], text: str) -> list[str]:
    if len(spellings) < 200:
        return [spelling for anchor in tuple(spellings) if anchor in text for spelling in spellings[anchor]]
    # With a token for every case, the cost must depend on the text alone.
    anchors = spellings.keys() & (text[i : i + _ANCHOR] for i in range(len(text)))
    return [spelling for anchor in anchors for spelling in spellings[anchor]]


def _is_dummy(value: str) -> bool:
    return bool(re.fullmatch(_TRIVIAL, value)) and not value[-1].isdigit()


def _is_trivial(value: str) -> bool:
    if len(value) < 8 and not _is_opaque(value, _ANCHOR):
        return True
    return bool(re.fullmatch(_TRIVIAL, value) or PLACEHOLDER.search(unquote(value)))


def _is_opaque(value: str, length: int) -> bool:
    """Long, in one piece, and with both letters and digits."""
    return len(value) >= length and bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=%~-]+", value))


def _spell(secret: str) -> set[str]:
    """The secret as it is, and in JSON, a repr, a URL and base64 (Basic auth, whatever the user's name)."""
    raw, in_json = secret.encode(errors="replace"), json.dumps(secret)[1:-1]
    spellings = {secret, repr(secret)[1:-1], quote(raw), quote(raw, safe=""), quote_plus(raw)}
    spellings |= {in_json, in_json.replace("/", r"\/"), json.dumps(in_json)[1:-1]}
    spellings.add(json.dumps(secret, ensure_ascii=False)[1:-1])
    for shift, first in enumerate((0, 2, 3)):  # only the characters that no neighbouring byte affects
        spellings.add(b64encode(bytes(shift) + raw).decode()[first : (shift + len(raw)) * 4 // 3])
    return spellings


def _cut_off(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Where a long start of the secret stands before an ellipsis, or a long end after one."""
    for dots in re.finditer(r"…|\.{3}", text):
        before, after = dots.span()
        for size in range(len(secret) - 1, 7, -1):
            if text.endswith(secret[:size], 0, before) and (size >= 12 or not secret[:size].isalpha()):
                yield before - size, before
            if text.startswith(secret[-size:], after) and (size >= 12 or not secret[-size:].isalpha()):
                yield after, after + size
