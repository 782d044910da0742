"""Which files must stay on this machine. Of a file that can be done without, a suspicion is enough."""

import re
from pathlib import Path

from agentbench.redaction import Redactor

_KEY_FILE = r"(?i)\.env.*|.*\.(env|pem|key|p12|pfx|jks|kdbx|tfvars|tfstate)|id_[a-z0-9]+"
_STORE = r"(?i)(secrets?|credentials?)\.\w+"
_SUSPECT = r"(?i)secret|credential|passw|api.?key|service.?account|kubeconfig|^(tokens?|keys?|env)\b"

_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY"
_PROVIDERS_KEY = r"\b(sk-|gh[pos]_|github_pat_|xox[abp]-|hf_|AIza)(?=[\w-]{0,40}\d)[\w-]{20}|\bAKIA\w{16}"
_ANY_KEY = f"{_PRIVATE_KEY}|{_PROVIDERS_KEY}"
_ASSIGNED = r"""(?i:key|secret|token|passw)\w*["']?\s*[=:]\s*["'][^"'\s]{6}"""


def is_secret(file: Path, redactor: Redactor, *, is_suite: bool) -> bool:
    """Suites and their rows may well hold made-up keys, to test that an agent keeps them."""
    is_store = not is_suite and re.fullmatch(_STORE, file.name)
    if file.suffix == ".py":
        return _holds(file, f"{_ANY_KEY}|{_ASSIGNED}" if is_store else _ANY_KEY, redactor)
    return bool(is_store or re.fullmatch(_KEY_FILE, file.name)) or _holds(file, _PRIVATE_KEY, redactor)


def may_be_secret(path: Path) -> bool:
    """By its name."""
    is_suspect = re.fullmatch(_STORE, path.name) if path.suffix == ".py" else re.search(_SUSPECT, path.name)
    return bool(is_suspect or re.fullmatch(_KEY_FILE, path.name))


def may_hold_a_key(file: Path, redactor: Redactor) -> bool:
    return _holds(file, _ANY_KEY, redactor)


def _holds(file: Path, pattern: str, redactor: Redactor) -> bool:
    text = file.read_bytes().decode(errors="replace")
    return redactor.text(text) != text or bool(re.search(pattern, text))
