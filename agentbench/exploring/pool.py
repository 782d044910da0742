"""Gathers the values that arguments are drawn from, each with the words of the name that it stood under."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import Any, NamedTuple

from agentbench import refs
from agentbench.errors import KeyPath
from agentbench.exploring.moves import PUNCTUATION, Reference, plain
from agentbench.values import is_number
from agentbench.walking import leaves

_MOST_VALUES, _MOST_WORDS, _LONGEST_TEXT = 200, 40, 80
_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object")


class Known(NamedTuple):
    name: str
    value: Any  # This is a text, a number, or a reference to one.


def values_in(data: Any) -> list[Known]:
    """List the texts and numbers in JSON data, and its keys, since those are often ids."""
    return _values_at((path, value, 0) for path, value in leaves(data))


def values_in_state(state: Mapping[KeyPath, Any]) -> list[Known]:
    """List the state's values and ids, without the names of variables or the words of tools' schemas."""
    schemas = {path[:2] for path, value in state.items() if _is_in_schema(path, value)}
    # A path starts with a module or a plugin and its variable, or with `state` for what a fixture yields.
    return _values_at(
        (path, value, 1 if path[0] == "state" else 2)
        for path, value in state.items()
        if path[:2] not in schemas
    )


def _is_in_schema(path: KeyPath, value: Any) -> bool:
    return path[-3::2] == ("properties", "type") and value in _JSON_TYPES


def _values_at(places: Iterable[tuple[KeyPath, Any, int]]) -> list[Known]:
    """List values and their keys. Each comes with its path, and how many keys at its start are no ids."""
    found: list[Known] = []
    for path, value, skipped in islice(places, 5 * _MOST_VALUES):
        keys = [key for key in path if isinstance(key, str) and not key.startswith("$")]
        found.append(Known(" ".join(keys[-2:]), value))
        for owner, key in islice(zip(["", *keys], keys, strict=False), skipped, None):
            found.append(Known(owner, int(key) if key.isascii() and key.isdecimal() else key))
        if path and path[-1] == "$regex" and isinstance(value, str):
            texts = re.sub(r"\(\?\w+\)|\\[a-zA-Z]|\.[*+]|[\\^$()]", "", value).split("|")
            found += [Known(" ".join(keys[-2:]), text) for text in texts]
    return distinct(found)


def values_in_result(tool: str, occurrence: int, result: Any) -> Iterator[Known]:
    """Yield references to the parts of a result, and to those words of its texts that may be ids."""
    for path, value in islice(leaves(result), _MOST_VALUES):
        name = " ".join([tool, *(key for key in path if isinstance(key, str))][-2:])
        if _is_usable(value):
            yield Known(name, Reference(tool, occurrence, path, None, value))
        words = value.split()[:_MOST_WORDS] if isinstance(value, str) else []
        for index, word in enumerate(word.strip(PUNCTUATION) for word in words):
            if word != value and re.search(r"[\d@_-]|^[A-Z]{2}", word) and _is_usable(word):
                seen = int(word) if re.fullmatch(r"0|[1-9]\d{0,14}", word, re.ASCII) else word
                before = words[index - 1].strip(PUNCTUATION) if index else ""
                yield Known(f"{name} {before}", Reference(tool, occurrence, path, index, seen))
    if isinstance(result, dict):
        yield from (Known(tool, key) for key in islice(result, _MOST_WORDS) if _is_usable(key))


def words_in(text: str) -> list[Known]:
    """List what a message or a description names: quoted words, numbers, and words that look like ids."""
    found = re.findall(
        r"""["'`]([^"'`\s]+)["'`]|(?<![\w.-])(\d{1,9})\b(?![-@])|(\w[\w.]*[@_-][\w.@-]*\w)""", text[:2000]
    )
    return distinct(Known("", int(number) if number else quoted or word) for quoted, number, word in found)


def constants_of_project() -> list[Known]:
    """List the numbers and short texts in the project's functions, since those are what it compares with."""
    found: list[Known] = []
    for module in sorted(refs.users_modules(), key=lambda module: module.__file__ or ""):
        with suppress(AttributeError, ImportError, OSError, SyntaxError):
            found += _constants(module.__loader__.get_code(module.__name__), "")  # type: ignore[union-attr]
    return distinct(sorted(found, key=lambda known: not known.name))


def _constants(value: Any, name: str) -> Iterator[Known]:
    """Yield the constants in compiled code, each under the names of its function's parameters."""
    if isinstance(value, CodeType):
        own = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
        yield from _constants(value.co_consts, " ".join([name, *own]).strip())
    elif isinstance(value, tuple | frozenset):
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _constants(item, name)
    elif not (isinstance(value, str) and re.search(r"\s|[.!?:]$", value)):  # That is a message.
        yield Known(name, value)


def distinct(values: Iterable[Known]) -> list[Known]:
    usable = dict.fromkeys(known for known in values if _is_usable(plain(known.value)))
    numbers = [known for known in usable if not isinstance(plain(known.value), str)]
    texts = [known for known in usable if isinstance(plain(known.value), str)]
    return numbers[:_MOST_VALUES] + texts[:_MOST_VALUES]


def _is_usable(value: Any) -> bool:
    """Allow numbers and short texts, but no object's address, absolute path or wildcard.

    An address differs from run to run, and a tool may delete files.
    """
    if isinstance(value, str):
        return 0 < len(value) <= _LONGEST_TEXT and not re.match(r"[/\\~.*]|\w:[/\\]|.*\{\{|<.* at 0x", value)
    return is_number(value) and abs(value) < 10**15


@lru_cache(maxsize=4096)
def name_words(name: str) -> frozenset[str]:
    """Split a name, so that `order_id` is found to have to do with `orders` and `orderId`."""
    return frozenset(word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name))
