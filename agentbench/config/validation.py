"""Validates parsed settings, and says on which line each problem stands."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from agentbench.config.records import HOST, ModelAlias, Price, ProjectSettings
from agentbench.errors import InvalidInputError, KeyPath, Position, UsageError
from agentbench.specs import After, Before, Bounds, Flaw, FlawsError, ParsedBy, Spec, refuse, validate
from agentbench.values import as_list

_KEY = r"""[\w-]+|"[^"]*"|'[^']*'"""


def _matching(pattern: str, what: str) -> ParsedBy:
    """Take text that fits the pattern. The message does not quote the value, which may be a secret."""

    def parse(value: Any) -> str:
        if not (isinstance(value, str) and re.fullmatch(pattern, value)):
            raise ValueError(f"this must be {what}")
        return value

    return ParsedBy(parse, str)


def _parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    flaws = []
    for key, value in parameters.items():
        if key in ("model", "messages", "input", "tools"):
            flaws.append(Flaw((key,), f"`{key}` is not a model parameter", "Remove it from `settings`."))
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            flaws.append(Flaw((key,), f"`{key}` must be a JSON value: no date, inf or nan"))
    refuse(flaws)
    return parameters


def _alias_name(name: str) -> str:
    if name in ("fake", "own"):
        raise FlawsError([Flaw((), f"`{name}` is a built-in model", "Give the alias another name.")])
    return name


_Dollars = Annotated[float, Bounds(ge=0)]
_Host = Annotated[str, _matching(HOST, "a host or host:port, without a scheme or a path")]
_Folder = Annotated[str, _matching(r"[^\0]+", "the path of a folder")]
# Keys such as `hf_…` and `gsk_…` would pass for names, but for their long run of mixed characters.
_VARIABLE = _matching(r"(?a)[A-Z_][A-Z\d_]*|[A-Za-z_]\w{0,27}", "the name of a variable, not the key itself")


class _PriceSpec(Spec):
    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None


_Price = Annotated[_PriceSpec, After(lambda spec: Price(**vars(spec)))]


class _AliasSpec(Spec):
    model: Annotated[str, _matching(r"[\w.-]+:\S+", 'a provider and a name, such as "openai:gpt-4o"')]
    base_url: Annotated[
        str, _matching(r"https?://[^\s/]\S*", "an address that starts with http:// or https://")
    ] = ""
    api_key_env: Annotated[str, _VARIABLE] = ""
    settings: Annotated[dict[str, Any], After(_parameters)] = {}
    price: _Price | None = None
    requests_per_minute: Annotated[float | None, Bounds(gt=0)] = None


_Alias = Annotated[_AliasSpec, After(lambda spec: ModelAlias(**vars(spec)))]


class _ProjectSpec(Spec):
    record_hosts: Annotated[list[_Host], Before(as_list)] = []
    allow_hosts: Annotated[list[_Host], Before(as_list)] = []
    suites: Annotated[list[_Folder], Before(as_list)] = []
    models: dict[Annotated[str, After(_alias_name)], _Alias] = {}
    prices: dict[str, _Price] = {}


def validate_settings(root: Path, data: object, file: str, text: str, at: KeyPath = ()) -> ProjectSettings:
    """Validate the table that stands at these keys of the file. Raises InvalidInputError."""
    try:
        return ProjectSettings(root, **vars(validate(_ProjectSpec, data)))
    except FlawsError as error:
        placed = sorted((_locate(at + flaw.path, file, text), flaw.message, flaw) for flaw in error.flaws)
        raise InvalidInputError([_problem(flaw, position) for position, _, flaw in placed]) from None


def _problem(flaw: Flaw, position: Position) -> UsageError:
    path, message, hint = flaw
    key = str(path[-1]) if path else ""
    is_unknown = message.startswith("unknown key")
    if key == "api_key_env" or (is_unknown and re.search(r"(?i)key|token|secret", key) and "env" not in key):
        # The error has no position, so that the line with the secret is not quoted.
        hint = "Put the key in the environment or in `.env`, and its variable's name in `api_key_env`."
        return UsageError(f"{position}: {message}", hint=hint)
    if path == ("tool",):
        hint = "In agentbench.toml, keys stand without `tool.agentbench` before them."
    elif is_unknown and len(path) > 2 and key[:1].isdigit():
        hint = f'A name with a dot needs quotes: "{path[-2]}.{key}".'
    return UsageError(message, position=position, hint=hint)


def _locate(at: KeyPath, file: str, text: str) -> Position:
    """Find the first line that spells out most of these keys, since tomllib keeps no positions."""
    best, position = 0, Position(file)
    table: KeyPath = ()
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match(rf"\s*(\[*)\s*((?:{_KEY})(?:\s*\.\s*(?:{_KEY}))*)\s*[=\]]", line):
            keys = tuple(key.strip("\"'") for key in re.findall(_KEY, found[2]))
            table, keys = (keys, keys) if found[1] else (table, table + keys)
            shared = min(len(keys), len(at))
            if shared > best and keys[:shared] == at[:shared]:
                best, position = shared, Position(file, number, found.start(2) + 1)
    return position
