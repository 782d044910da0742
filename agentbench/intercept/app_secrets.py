"""Tells the redactor of the keys that the app loads: into `os.environ`, from files, or into its modules."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from agentbench.intercept.imports import on_import, project_modules
from agentbench.intercept.keys import DUMMY_KEY
from agentbench.intercept.patching import Function, wrap
from agentbench.redaction import Redactor
from agentbench.redaction.names import looks_random

_SETTINGS_FILE = (
    r"(?i)\.env|key|token|secret|credential|password|config|settings|\.(ya?ml|toml|ini|cfg|conf)$"
)
_LARGEST_SETTINGS = 100_000
_LONGEST_WORD = 15

_ASSIGNED_TEXT = re.compile(r"""[=:] *["']([^"'\s]{12,})["']""")
_ITS_NAME = re.compile(r"""(\w+)["'\]]*(?: *: *[\w |]+?)? *$""")  # It may have a type annotation.

_redactor = Redactor({})
_read_settings_files: set[tuple[Path, int]] = set()  # each with its time of change
_read_modules: set[ModuleType] = set()
_from_modules: list[dict[str, str]] = []  # kept for later redactors, since each pytest test has its own


def watch_secrets(redactor: Redactor) -> None:
    """Have `redactor` learn the secrets in `os.environ` now, and those that the app loads from now on."""
    global _redactor
    _redactor = redactor
    _read_settings_files.clear()
    on_import("os", _install_os)
    on_import("dotenv.main", _install_dotenv)
    on_import("netrc", _install_netrc)
    on_import("pydantic_settings", _install_settings)
    for variables in (os.environ, *_from_modules):
        redactor.learn_environment(variables)


def _install_os(module: ModuleType) -> None:
    wrap(module, "putenv", _putenv)  # Every write to `os.environ` goes through it.
    wrap(type(module.environ), "setdefault", _set_default)


def _install_dotenv(main: ModuleType) -> None:
    wrap(main.DotEnv, "dict", _read_dotenv)  # pydantic-settings reads its `env_file` this way too.


def _install_netrc(module: ModuleType) -> None:
    wrap(module.netrc, "__init__", _read_netrc)


def _install_settings(settings: ModuleType) -> None:
    wrap(settings.EnvSettingsSource, "__call__", _read_settings)
    wrap(settings.SecretsSettingsSource, "__call__", _read_secrets_folder)


def _set_default(set_default: Function, environment: Any, key: Any, value: Any) -> Any:
    """Let the app's default replace our dummy, which stands for a key that is not set."""
    if value and environment.get(key) == DUMMY_KEY:
        environment[key] = value
    return set_default(environment, key, value)


def _read_settings(read: Function, source: Any) -> Any:
    """Replace the dummies in the copy of the environment that pydantic-settings prefers to `env_file`."""
    source.env_vars = {
        name: os.environ.get(name.upper(), value) if value == DUMMY_KEY else value
        for name, value in source.env_vars.items()
    }
    return read(source)


def _read_secrets_folder(read: Function, source: Any) -> Any:
    secrets = read(source)
    _from_modules.extend(each for each in _redactor.learn_module(secrets) if each not in _from_modules)
    return secrets


def _read_netrc(read: Function, parsed: Any, /, *args: Any, **kwargs: Any) -> None:
    """Learn every entry, but no plain word, since requests reads the whole file whatever it asks for."""
    read(parsed, *args, **kwargs)
    for login, _, password in parsed.hosts.values():
        if password and (len(password) > _LONGEST_WORD or not password.isalpha()):
            _redactor.learn(password)
        if looks_random(login):  # Some services take a token as the login.
            _redactor.learn(login)


def _putenv(putenv: Function, name: Any, value: Any) -> None:
    putenv(name, value)
    _redactor.learn_environment({os.fsdecode(name): os.fsdecode(value)})


def _read_dotenv(read: Function, file: Any) -> Any:
    variables = read(file)
    given = {name: value for name, value in variables.items() if value}
    _redactor.learn_environment(given)
    # dotenv leaves a variable that is set alone, so our dummy would hide the app's own key.
    os.environ.update({name: value for name, value in given.items() if os.environ.get(name) == DUMMY_KEY})
    return variables


def learn_module_secrets() -> None:
    """Learn the keys in the variables and the source of the project's modules that are new."""
    for module in project_modules():
        if module not in _read_modules:
            _read_modules.add(module)
            for variables in (vars(module), *_literals_in(Path(str(module.__file__)))):
                _from_modules.extend(_redactor.learn_module(variables))


def _literals_in(file: Path) -> Iterator[dict[str, str]]:
    """Yield the texts that the source gives a name, also inside a function, where no variable shows them."""
    with suppress(OSError):
        source = file.read_text("utf-8", "replace") if file.suffix == ".py" else ""
        for found in _ASSIGNED_TEXT.finditer(source):
            if name := _ITS_NAME.search(source, max(found.start() - 60, 0), found.start()):
                yield {name[1]: found[1]}


def learn_file_secrets(file: Path) -> None:
    """Learn the keys in a file that the app opens, if it is named like one that holds settings."""
    # Docker and Kubernetes mount each secret as a file in such a folder.
    is_mounted = file.parent.name == "secrets" and not re.search(_SETTINGS_FILE, file.name)
    name = f"{file.stem}_secret" if is_mounted else file.name
    if not re.search(_SETTINGS_FILE, name) or file.suffix == ".py":
        return
    with suppress(OSError):
        status = file.stat()
        version = file, status.st_mtime_ns
        if version not in _read_settings_files and file.is_file() and status.st_size <= _LARGEST_SETTINGS:
            _read_settings_files.add(version)
            _redactor.learn_file(name, file.read_text("utf-8", "replace"))
