"""Checks parsed settings, and says on which line each problem stands."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentbench.config.records import HOST, ModelAlias, Price, ProjectSettings
from agentbench.errors import InvalidInputError, Position, UsageError, did_you_mean

Keys = tuple[str, ...]
Rule = Callable[[Any, Keys], Any]

_KEY = r"""[\w-]+|"[^"]*"|'[^']*'"""
_NOT_PARAMETERS = ("model", "messages", "input", "tools")


class Validator:
    """Collects the problems of a file.

    Each rule takes a value and its keys, and returns the value to keep.
    """

    def __init__(self, file: str, text: str) -> None:
        self._file, self._text = file, text
        self._problems: list[UsageError] = []

    def settings(self, root: Path, value: Any, at: Keys) -> ProjectSettings:
        hosts = self._list(self._matching(HOST, "a host or host:port, without a scheme or a path"))
        rules = {
            "record_hosts": hosts,
            "allow_hosts": hosts,
            "suites": self._list(self._matching(r"[^\0]+", "the path of a folder")),
            "models": self._each(self._alias),
            "prices": self._each(self._price),
        }
        fields = self._table(value, at, rules)
        if self._problems:
            raise InvalidInputError(self._problems)
        return ProjectSettings(root, **fields)

    def _alias(self, value: Any, at: Keys) -> ModelAlias | None:
        if at[-1] in ("fake", "own"):
            self._refuse(at, f"`{at[-1]}` is a built-in model.", "Give the alias another name.")
        rules = {
            "model": self._matching(r"[\w.-]+:\S+", 'a provider and a name, such as "openai:gpt-4o"'),
            "base_url": self._matching(
                r"https?://[^\s/]\S*", "an address that starts with http:// or https://"
            ),
            "api_key_env": self._variable,
            "settings": self._each(self._parameter),
            "price": self._price,
            "requests_per_minute": self._rate,
        }
        fields = self._table(value, at, rules, required=("model",))
        return None if self._problems else ModelAlias(**fields)

    def _price(self, value: Any, at: Keys) -> Price | None:
        rules: dict[str, Any] = dict.fromkeys(("input", "output", "cache_read", "cache_write"), self._dollars)
        fields = self._table(value, at, rules, ("input", "output"))
        return None if self._problems else Price(**fields)

    def _dollars(self, value: Any, at: Keys) -> Any:
        fits = type(value) in (int, float) and 0 <= value < math.inf
        return value if fits else self._must_be(at, "a number: dollars per million tokens")

    def _rate(self, value: Any, at: Keys) -> Any:
        fits = type(value) in (int, float) and 0 < value < math.inf
        return value if fits else self._must_be(at, "a number above zero")

    def _variable(self, value: Any, at: Keys) -> Any:
        # Keys such as `hf_…` and `gsk_…` would pass for names, but for their long run of mixed characters.
        if not (
            isinstance(value, str) and re.fullmatch(r"[A-Z_][A-Z\d_]*|[A-Za-z_]\w{0,27}", value, re.ASCII)
        ):
            self._refuse_secret(at, "`api_key_env` must be the name of a variable, not the key itself.")
        return value

    def _parameter(self, value: Any, at: Keys) -> Any:
        if at[-1] in _NOT_PARAMETERS:
            self._refuse(at, f"`{at[-1]}` is not a model parameter.", "Remove it from `settings`.")
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            self._must_be(at, "a JSON value: no date, inf or nan")
        return value

    def _matching(self, pattern: str, what: str) -> Rule:
        return lambda value, at: (
            value if isinstance(value, str) and re.fullmatch(pattern, value) else self._must_be(at, what)
        )

    def _list(self, rule: Rule) -> Rule:
        return lambda value, at: [rule(item, at) for item in (value if isinstance(value, list) else [value])]

    def _each(self, rule: Rule) -> Rule:
        return lambda value, at: (
            {key: rule(item, (*at, key)) for key, item in value.items()}
            if isinstance(value, dict)
            else self._must_be(at, "a table")
        )

    def _table(self, value: Any, at: Keys, rules: dict[str, Rule], required: Keys = ()) -> dict[str, Any]:
        if not isinstance(value, dict):
            self._must_be(at, "a table")
            return {}
        if unknown := [key for key in value if key not in rules]:
            for key in unknown:
                self._unknown((*at, key), value[key], rules)
        elif missing := [key for key in required if key not in value]:
            # A misspelt key is not also reported as missing.
            self._refuse(at, f"`{at[-1]}` needs `{'` and `'.join(missing)}`.")
        return {key: rules[key](item, (*at, key)) for key, item in value.items() if key in rules}

    def _unknown(self, at: Keys, value: Any, rules: dict[str, Rule]) -> None:
        key, message = at[-1], f"Unknown key `{at[-1]}`."
        if re.search(r"(?i)key|token|secret", key) and "env" not in key:
            self._refuse_secret(at, message)
        elif at == ("tool",):
            self._refuse(at, message, "In agentbench.toml, keys stand without `tool.agentbench` before them.")
        elif len(at) > 2 and key[:1].isdigit() and isinstance(value, dict):
            self._refuse(at, message, f'A name with a dot needs quotes: "{at[-2]}.{key}".')
        else:
            self._refuse(at, message, did_you_mean(key, rules))

    def _must_be(self, at: Keys, what: str) -> Any:
        self._refuse(at, f"`{at[-1]}` takes {what}.")

    def _refuse(self, at: Keys, message: str, hint: str = "") -> None:
        self._problems.append(UsageError(message, position=self._locate(at), hint=hint))

    def _refuse_secret(self, at: Keys, message: str) -> None:
        """Report a problem without a position, so that the line with the secret is not quoted."""
        hint = "Put the key in the environment or in `.env`, and its variable's name in `api_key_env`."
        self._problems.append(UsageError(f"{self._locate(at)}: {message}", hint=hint))

    def _locate(self, at: Keys) -> Position:
        """Find the first line that spells out most of these keys, since tomllib keeps no positions."""
        best, position = 0, Position(self._file)
        table: Keys = ()
        for number, line in enumerate(self._text.split("\n"), 1):
            if found := re.match(rf"\s*(\[*)\s*((?:{_KEY})(?:\s*\.\s*(?:{_KEY}))*)\s*[=\]]", line):
                keys = tuple(key.strip("\"'") for key in re.findall(_KEY, found[2]))
                table, keys = (keys, keys) if found[1] else (table, table + keys)
                shared = min(len(keys), len(at))
                if shared > best and keys[:shared] == at[:shared]:
                    best, position = shared, Position(self._file, number, found.start(2) + 1)
        return position
