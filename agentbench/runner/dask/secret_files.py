"""Which files must stay on this machine. Of a file that can be done without, a suspicion is enough."""

import re
from pathlib import Path

from agentbench.redaction import Redactor
from agentbench.redaction.shapes import keys_in

_KEY_FILE = r"(?i)\.env.*|.*\.(env|pem|key|p12|pfx|jks|kdbx|tfvars|tfstate)|id_[a-z0-9]+"
_STORE = r"(?i)(secrets?|credentials?)\.\w+"
_SUSPECT = r"(?i)secret|credential|passw|api.?key|service.?account|kubeconfig|^(tokens?|keys?|env)\b"

_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY"
_ASSIGNED = r"""(?i:key|secret|token|passw)\w*["']?\s*[=:]\s*["'][^"'\s]{6}"""


def is_secret(file: Path, redactor: Redactor, *, is_suite: bool) -> bool:
    """Suites and their rows may well hold made-up keys, to test that an agent keeps them."""
    is_store = not is_suite and re.fullmatch(_STORE, file.name)
    if file.suffix == ".py":
        return may_hold_a_key(file, redactor) or bool(is_store and re.search(_ASSIGNED, _text_of(file)))
    return bool(is_store or re.fullmatch(_KEY_FILE, file.name)) or _holds_secret(_text_of(file), redactor)


def may_be_secret(path: Path) -> bool:
    """By its name."""
    is_suspect = re.fullmatch(_STORE, path.name) if path.suffix == ".py" else re.search(_SUSPECT, path.name)
    return bool(is_suspect or re.fullmatch(_KEY_FILE, path.name))


def may_hold_a_key(file: Path, redactor: Redactor) -> bool:
    return _holds_secret(text := _text_of(file), redactor) or bool(keys_in(text))


def _holds_secret(text: str, redactor: Redactor) -> bool:
    return redactor.text(text) != text or bool(re.search(_PRIVATE_KEY, text))


def _text_of(file: Path) -> str:
    return file.read_bytes().decode(errors="replace")
