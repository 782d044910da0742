"""Secrets that are known by their field's name in HTTP."""

import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote, unquote_plus

from agentbench.redaction.names import (
    CREDENTIAL,
    PLACEHOLDER,
    USERINFO,
    is_credential,
    is_opaque,
    password_in,
    snake,
)
from agentbench.redaction.openapi import published_credentials
from agentbench.redaction.values import Secrets

_PAIR = r"(?<![^?&#;])([^?&#;=\s]+)=(<redacted:\w+>|[^&#\s>]*)"
_TEXT_FIELDS = (
    r'(; name="([^"]+)"\r\n(?:[^\r\n]+\r\n){0,4}\r\n)([^\r]*)(?=\r\n--)',  # multipart
    r"(<(?:\w+:)?(\w+)(?: [^<>]*)?>)([^<]+)(?=</)",  # XML
)
_MAX_READ_HEADERS = 4096
_SIGNATURE = r"(?:[?&]|&amp;|\\u0026)sig=([\w%+/=~-]+)"  # in a link anywhere, also in prose


class Redactor(Secrets):
    """Also redacts by name, and from then on knows by its value what it has found."""

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Redact credential-named headers. Like `url` and `fields`, it learns what it finds."""
        return {name: self._header(name, value) for name, value in headers.items()}

    def learn_headers(self, headers: Mapping[str, str]) -> None:
        """Learn the credentials in a request's headers. It reads each only once, since most never change."""
        if len(self._read_headers) > _MAX_READ_HEADERS:
            self._read_headers.clear()
        for header in headers.items():
            if header not in self._read_headers:
                self._header(*header)
                self._read_headers.add(header)

    @cached_property
    def _read_headers(self) -> set[tuple[str, str]]:
        return set()

    def url(self, url: str) -> str:
        """Redact a URL's user and password, and its credential-named parameters."""
        if "@" in url:
            url = re.sub(USERINFO, lambda found: self._hide(password_in(found)) + "@", url)
        return self.text(re.sub(_PAIR, self._pair, url) if "=" in url else url)

    def fields(self, body: Any) -> Any:
        """Redact credential-named fields in a tool's HTTP body: JSON, a form, multipart or XML."""
        if isinstance(body, bytes):
            return self.fields(body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        for credential in published_credentials(body):
            self._learn_from_url(credential)
        if not isinstance(body, str):
            return self.data(self._field("", body))
        self._learn_signatures(body)
        for pattern in _TEXT_FIELDS:
            body = re.sub(pattern, lambda m: m[1] + self._field(m[2], m[3]), body)
        return self.url(body) if re.fullmatch(r"\S+\s?", body) else self.text(body)

    def _header(self, name: str, value: str) -> str:
        if name.lower().endswith("cookie"):
            for crumb in re.findall(r"=\"?([^;\s\"]+)", value):
                if is_opaque(crumb, 12):
                    self.learn(crumb)
            return CREDENTIAL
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
            return {
                self._link(key): self._field(name if key == "value" else str(key), v)
                for key, v in value.items()
            }
        if isinstance(value, list):
            return [self._field(name, item) for item in value]
        if isinstance(value, str) and is_credential(name, value):
            return self._hide(value.removeprefix("Bearer "))
        if type(value) is int and snake(name).endswith(("password", "secret", "api_key")):
            return CREDENTIAL
        return self._link(value)

    def _link(self, value: Any) -> Any:
        """Redact a value or a key that is a URL, whole or relative."""
        if not isinstance(value, str):
            return value
        self._learn_signatures(value)
        is_link = ("://" in value or "?" in value) and re.fullmatch(r"[\w+]+://\S+|[^\s?]*\?\S+", value)
        return self.url(value) if is_link else value

    def _learn_signatures(self, text: str) -> None:
        for signature in re.findall(_SIGNATURE, text) if "sig=" in text else ():
            self._learn_from_url(signature)

    def _learn_from_url(self, value: str) -> None:
        self.learn(value)
        self.learn(unquote(value))

    def _hide(self, value: str) -> str:
        self.learn(value)
        return value if PLACEHOLDER.fullmatch(value) else self._placeholders.get(value, CREDENTIAL)
