"""Fingerprints what a `python` check is made of, without the rest of its file, which may hold the agent."""

import ast
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from textwrap import dedent
from typing import Any

from agentbench import refs
from agentbench.suite import fingerprint

_PLAIN = (str, bytes, int, float, type(None), re.Pattern)
_DEEPEST = 30


def check_fingerprint(check: object, known: dict[int, tuple[object, str]]) -> str:
    """Cover the check, and the user's functions, classes and values that it names. `known` is a cache."""
    if id(check) not in known:
        known[id(check)] = check, fingerprint(_describe(check, {}, 0))
    return known[id(check)][1]


def _describe(value: Any, seen: dict[int, object], depth: int) -> object:
    """Describe a value as JSON that is the same on any machine."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, PurePath):
        return value.name
    if id(value) in seen or depth > _DEEPEST:
        return None
    seen[id(value)] = value
    described = [_describe(part, seen, depth + 1) for part in _parts(value)]
    return sorted(described, key=str) if isinstance(value, set | frozenset) else described


def _parts(value: Any) -> Iterator[object]:
    if isinstance(value, dict):
        yield from (part for item in list(value.items()) for part in item)
    elif isinstance(value, list | tuple | set | frozenset):
        yield from value
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif inspect.ismethod(value):
        yield from (value.__func__, value.__self__)
    elif inspect.isfunction(value) or inspect.isclass(value):
        yield from _definition(value)
    else:
        yield type(value)
        if type(value).__module__ in ("decimal", "datetime", "fractions"):
            yield str(value)
        elif _is_users(type(value)):
            yield getattr(value, "__dict__", None)
        else:  # a library's decorator, such as `functools.cache`
            yield inspect.getattr_static(value, "__wrapped__", None)


def _definition(value: Any) -> Iterator[object]:
    yield value.__qualname__
    is_function = inspect.isfunction(value)
    if not _is_users(value):
        yield vars(value).get("__wrapped__")
        return
    tree, names = _parsed(value.__code__ if is_function else value)
    yield tree
    yield from _named(names, value.__globals__ if is_function else vars(sys.modules[value.__module__]), set())
    if is_function:
        yield from (value.__defaults__, value.__kwdefaults__)
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # it is empty
                yield cell.cell_contents


def _named(names: tuple[str, ...], scope: Mapping[str, object], modules: set[int]) -> Iterator[object]:
    """Yield what these names stand for. Of the user's own modules, only the named attributes count."""
    for value in (scope[name] for name in names if name in scope):
        if not inspect.ismodule(value):
            yield value
        elif refs.is_users_module(value) and id(value) not in modules:
            yield from _named(names, vars(value), modules | {id(value)})


def _parsed(code: Any) -> tuple[str, tuple[str, ...]]:
    """Return a definition without its comments and layout, and the names that it uses."""
    source = ""
    with suppress(OSError, TypeError, SyntaxError):  # the line of a lambda may be no statement
        nodes = list(ast.walk(tree := ast.parse(source := dedent(inspect.getsource(code)))))
        names = [node.id for node in nodes if isinstance(node, ast.Name)]
        names += [node.attr for node in nodes if isinstance(node, ast.Attribute)]
        return ast.unparse(tree), tuple(dict.fromkeys(names))
    return source, tuple(dict.fromkeys(re.findall(r"\w+", source)))


def _is_users(definition: Any) -> bool:
    if inspect.isfunction(definition):
        return refs.is_users(definition.__code__.co_filename)
    return refs.is_users_module(sys.modules.get(definition.__module__))
