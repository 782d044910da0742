"""Which variables and fields hold a secret, going by their names and the looks of their values."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from agentbench.walking import leaves

PLACEHOLDER = re.compile(r"<redacted:\w+>")
CREDENTIAL = "<redacted:credential>"  # for a secret that no variable holds
ANCHOR = 6  # the shortest secret, and how much of each end is looked for first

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
_PASSWORD = r"passw(or)?d$|(^|_|db)(pass|pwd)$"
_NOT_A_PASSWORD = r"(^|_)(first|second|third|last|final|next|single|multi|on|if|must)_pass$"
_CURSOR = (
    r"(page|next|prev|previous|resume|continuation|cursor|sync|pagination|idempotency|partition|sort|public)_"
)
_TRIVIAL = (
    r"(?i)ollama|unused|empty|none|null|undefined|false|(en|dis)abled|default|required|optional|redacted"
    r"|(agentbench-|sk-)?(dummy|fake|placeholder)([-_](api[-_])?key)?|lm-studio|not[-_](needed|used|set)"
    r"|(sk-)?no-key(-required)?|your[-_](api[-_])?key([-_]here)?|change[-_]?me|password|postgres|anything"
    r"|anonymous|x-oauth-basic|[-+]?[\d.,]{1,19}|(?P<one>.)(?P=one){3,}"
)
_PATH = r"(~|\.\.?|/[\w.-]+)/.*|/.*\.[a-z]{2,4}|[A-Za-z]:[\\/].*"
_RANDOM_RUN = r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12}"
USERINFO = r"(?<=://)([^/?#@:\s<]*)(?::([^/?#\s]*))?@"


def is_credential(name: str, value: str, *, in_body: bool = True) -> bool:
    """Return whether a field holds a credential. Under an ambiguous name, it must look like one."""
    name = snake(name)
    if not value or (_is_dummy(value) and "pass" not in name):
        return False
    if re.search(_FIELD, name) or (name == "sig" and not in_body):
        return True
    last = name.rpartition("_")[2]
    if re.search(_CURSOR, name):
        return False
    if last in ("token", "auth", "bearer", "cookie", "credential", "credentials"):
        word = value.removeprefix("Bearer ").removeprefix("Basic ")
        return " " not in word and len(word) >= (12 if word.isalpha() else ANCHOR)
    if not in_body and (last in ("key", "appid", "signature") or name == "sessionid"):
        return is_opaque(value, 8) or bool(re.fullmatch(r"[\w-]{16,}", value))
    return (name in ("key", "sig") or (name == "code" and not in_body)) and is_opaque(value, 20)


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name)).lower()


def secrets_of(name: str, value: str, is_named: bool) -> Iterator[str]:
    """Yield the secrets in a variable's value. `is_named` says that the settings name it as a key."""
    if "://" in value:
        yield from map(password_in, re.finditer(USERINFO, value))
        if "HOOK" in name.upper():
            yield from (part for part in value.split("/")[3:] if is_opaque(part, 20))
    if "=" in value and ("://" in value or ";" in value or "HEADERS" in name):  # also connection strings
        for key, item in re.findall(r"([\w-]+)=([^&;,#]+)", value):
            if is_credential(key, item, in_body=False):
                yield unquote(item).removeprefix("Bearer ")
    if "HEADERS" in name:  # the SDKs' own form, `Name: value` on each line
        lines = re.findall(r"(?m)^\s*([\w-]+):\s*(?:Bearer |Basic )?(\S+)", value)
        yield from (v for key, v in lines if is_credential(key, v, in_body=False) or is_opaque(v, 16))
    words = snake(name)
    if is_named or _names_a_secret(words):
        is_path = re.fullmatch(_PATH, value) and not re.fullmatch(r"(?=.*\d)(?=.*[A-Z])[^._ -]{32,}", value)
        if is_named or not is_path:  # a key in base64 may start with a slash too
            yield from value.split(",") if words.endswith("keys") else [value.removeprefix("Bearer ")]
    if value.startswith(("{", "[")):
        yield from _secrets_in_json(value)


def _names_a_secret(words: str) -> bool:
    return bool(re.search(_VARIABLE, words) and not re.search(_NOT_A_VARIABLE, words))


def _secrets_in_json(text: str) -> Iterator[str]:
    """Yield the passwords, and the random texts under a secret's name. Other texts may be labels."""
    with suppress(ValueError, RecursionError):
        for path, value in leaves(json.loads(text, strict=False)):  # dotenv turns `\n` into a line break.
            names = [_singular(snake(key)) for key in path if isinstance(key, str)]
            if not (names and isinstance(value, str)):
                continue
            is_named = is_credential(names[-1], value) or any(map(_names_a_secret, names))
            if _is_password(names[-1], value) or (is_named and looks_random(value)):
                yield value.strip().removeprefix("Bearer ")


def _is_password(name: str, value: str) -> bool:
    is_folder = name == "pwd" and value.startswith("/") and value.islower()
    return bool(re.search(_PASSWORD, name)) and not (
        is_folder or " " in value or re.search(_NOT_A_PASSWORD, name)
    )


def _singular(name: str) -> str:
    return name if name.endswith("ss") else name.removesuffix("s")


def password_in(userinfo: re.Match[str]) -> str:
    """Return a URL's password, or a long user name without one, which is a token."""
    return unquote(userinfo[2] or (userinfo[1] if len(userinfo[1]) >= 16 else ""))


def _is_dummy(value: str) -> bool:
    return bool(re.fullmatch(_TRIVIAL, value)) and not value[-1].isdigit()


def is_trivial(value: str) -> bool:
    if len(value) < 8 and not is_opaque(value, ANCHOR):
        return True
    return bool(re.fullmatch(_TRIVIAL, value) or PLACEHOLDER.search(unquote(value)))


def looks_random(value: str) -> bool:
    return bool(re.search(_RANDOM_RUN, value))


def is_opaque(value: str, length: int) -> bool:
    """Return whether the value is at least this long, is one word, and has both letters and digits."""
    return len(value) >= length and bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=%~-]+", value))
