"""Reads a project's settings and `.env`. Every run starts here, so parsers are imported on demand."""

import os
import re
from io import StringIO
from pathlib import Path
from typing import Any

from agentbench.config.records import ProjectSettings
from agentbench.errors import InvalidInputError, Position, UsageError
from agentbench.files import shown

MAX_FILE_BYTES = 4 * 1024 * 1024


def load_settings(root: Path) -> ProjectSettings:
    """Read the project's settings. Raises InvalidInputError with everything that is wrong in them."""
    own, shared = root / "agentbench.toml", root / "pyproject.toml"
    own_text, shared_text = _read(own), _read(shared)
    in_own = _parse(own, own_text) if own_text.strip() else {}
    in_shared = {}
    if "agentbench" in shared_text and isinstance(tool := _parse(shared, shared_text).get("tool"), dict):
        in_shared = tool.get("agentbench", {})
    if not in_own and in_shared == {}:
        return ProjectSettings(root)

    from agentbench.config.validation import validate_settings

    if not in_own:
        return validate_settings(root, in_shared, shown(shared), shared_text, ("tool", "agentbench"))
    if in_shared != {}:
        message = "Both agentbench.toml and `[tool.agentbench]` in pyproject.toml have settings."
        raise _invalid(own, message, "Move them all into one of the two.")
    return validate_settings(root, in_own, shown(own), own_text)


def read_env(root: Path) -> dict[str, str]:
    """Return the variables of `.env`, overridden by the process's own. `os.environ` is not changed."""
    if not (text := _read(root / ".env")):
        return dict(os.environ)

    from dotenv import dotenv_values

    values = dotenv_values(stream=StringIO(text))
    return {name: value for name, value in values.items() if value is not None} | dict(os.environ)


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _invalid(path, f"The file is larger than the limit of {MAX_FILE_BYTES >> 20} MB.")
        text = path.read_text("utf-8").removeprefix("\ufeff")
        if "\0" not in text:  # UTF-16 without a BOM is valid UTF-8
            return text
    except UnicodeDecodeError:
        pass
    except OSError as error:
        raise _invalid(path, f"The file cannot be read: {error.strerror}.") from None
    raise _invalid(path, "The file is not UTF-8 text.", "Save it as UTF-8.")


def _parse(path: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except RecursionError:
        raise _invalid(path, "The file is nested too deeply.") from None
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", place) or (len(text.splitlines()), 1))
        position = Position(shown(path), line, column)
        raise InvalidInputError([UsageError(f"Not valid TOML: {reason}.", position=position)]) from None


def _invalid(path: Path, message: str, hint: str = "") -> InvalidInputError:
    # The error has no position, since its line would be quoted, and a line of `.env` is a secret.
    return InvalidInputError([UsageError(f"{shown(path)}: {message}", hint=hint)])
