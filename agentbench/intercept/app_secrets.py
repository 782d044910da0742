"""Tells the redactor of each variable that the app sets, or reads from a dotenv file."""

import os
from types import ModuleType
from typing import Any

from agentbench.intercept.keys import DUMMY_KEY
from agentbench.intercept.patching import Function, ImportWatcher, wrap
from agentbench.redaction import Redactor

_watcher = ImportWatcher({"os": "app_secrets:install_os", "dotenv.main": "app_secrets:install_dotenv"})
_redactor = Redactor({})


def watch_secrets(redactor: Redactor) -> None:
    """Have `redactor` learn the secrets in `os.environ` now, and those that the app loads from now on."""
    global _redactor
    _redactor = redactor
    _watcher.watch()
    redactor.learn_environment(os.environ)


def install_os(module: ModuleType) -> None:
    wrap(module, "putenv", _putenv)  # Every write to `os.environ` goes through it.


def install_dotenv(main: ModuleType) -> None:
    wrap(main.DotEnv, "dict", _read_dotenv)  # pydantic-settings reads its `env_file` this way too.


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
