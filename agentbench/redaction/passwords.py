"""Masks passwords and their like in a logged conversation, where only a field's name gives them away."""

import re
from typing import Any, TypeVar, cast

from agentbench.redaction.names import ANCHOR, PLACEHOLDER, is_credential
from agentbench.redaction.values import Secrets
from agentbench.walking import map_texts

T = TypeVar("T")
_ENDINGS = "passw(?:or)?d|passphrase|secret|key|token"
_SIGN = re.compile(rf"""(?:{_ENDINGS})\\*["']? *[:=]""")  # This is far quicker to look for than a field.
# This finds a field in JSON, escaped or not, in Python, or in a line such as `Password: x1y2z3`.
_FIELD = re.compile(
    rf"""(?P<head>\b(?P<name>[\w-]{{0,40}}(?:{_ENDINGS}))(?:\\?["'])?[ ]*[:=][ ]*)
    (?: (?P<quote>\\?["'])(?P<quoted>(?:\\.|[^\\\n]){{0,4096}}?)(?P=quote)
      | (?=[^\s"'\\,;&]{{0,64}}\d)(?P<word>[^\s"'\\,;&{{\[]{{{ANCHOR},4096}})(?<![.)}}\]]) )""",
    re.I | re.X,
)


def without_passwords(value: T) -> T:
    """Mask each such field in a JSON value and in its texts, and its value wherever that is repeated."""
    if not _SIGN.search(repr(value).lower()):
        return value
    masker = _Masker()
    masked = masker.in_fields(value)
    return cast(T, map_texts(masked, masker.secrets.text)) if masker.placeholders else value


class _Masker:
    """Gives each password a placeholder of its own, so that calls with different ones stay different."""

    def __init__(self) -> None:
        self.placeholders: dict[str, str] = {}
        self.secrets = Secrets({})

    def in_fields(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {key: self.in_fields(item, str(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.in_fields(item) for item in value]
        if not isinstance(value, str):
            return value
        text = self._masked(name, value)
        return _FIELD.sub(self._in_text, text) if _SIGN.search(text.lower()) else text

    def _in_text(self, field: re.Match[str]) -> str:
        quote, value = field["quote"] or "", field["word"] or field["quoted"]
        return field["head"] + quote + self._masked(field["name"], value) + quote

    def _masked(self, name: str, value: str) -> str:
        is_secret = _SIGN.search(f"{name.lower()}:") and is_credential(name, value)
        if not is_secret or PLACEHOLDER.search(value):
            return value
        if value not in self.placeholders:
            self.placeholders[value] = f"<redacted:credential_{len(self.placeholders) + 1}>"
            self.secrets.adopt({value: self.placeholders[value]})
        return self.placeholders[value]
