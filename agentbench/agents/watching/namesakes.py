"""Finds the project's functions that have a tool's name."""

import gc
import sys
from collections import defaultdict
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from agentbench import refs
from agentbench.intercept.imports import project_modules
from agentbench.intercept.trampolines import copies, watched, with_copies

_MAX_DEPTH = 6  # references from a module's variable to the function
_MAX_ITEMS = 500  # A larger container holds data, and no tools.


class Namesakes:
    """The project's functions by name. Each module is searched once, when a tool is first offered."""

    def __init__(self) -> None:
        self._functions: defaultdict[str, list[FunctionType]] = defaultdict(list)
        self._nested: defaultdict[str, list[CodeType]] = defaultdict(list)  # defined inside of a function
        self._outer_names: defaultdict[str, set[str]] = defaultdict(set)  # of the functions around those
        self._modules: set[ModuleType] = set()
        self._similar: dict[tuple[str, frozenset[str]], list[FunctionType]] = {}

    def named(self, name: str, *, with_local: bool = True) -> list[FunctionType]:
        """Return the functions of this name. Finding the local ones among them is slow."""
        if not self._modules.issuperset(modules := project_modules()):
            new = [module for module in modules if module not in self._modules]
            self._modules.update(new)
            self._search([value for module in new for value in _variables(module)])
        found = self._functions.get(name, [])
        if with_local and name in self._nested:
            made = made_from(self._nested[name])
            made += [each for each in watched if each.__code__.co_name == name]  # These have other code.
            return list(dict.fromkeys(found + [each for each in made if each not in copies]))
        return found

    def defining(self, name: str) -> list[FunctionType]:
        """Return the functions that may define this tool. None does if a module or its class has it."""
        if any("<locals>" not in each.__qualname__ for each in self._functions.get(name, ())):
            return []
        return [function for outer in self._outer_names.get(name, ()) for function in self.named(outer)]

    def similar(self, name: str, parameters: frozenset[str]) -> list[FunctionType]:
        """Return the functions that have these parameters, or this name within their own or their class's."""
        if (found := self._similar.get((name, parameters))) is None:
            word = _letters(name)
            found = self._similar[name, parameters] = [
                function
                for functions in self._functions.values()
                for function in functions
                if word in _letters(function.__qualname__) or _has_all(function.__code__, parameters)
            ]
        return found

    def add(self, module: ModuleType) -> None:
        """Search a module that has just been loaded, even if it was searched while it was half done."""
        self._modules.add(module)
        self._search(_variables(module))

    def _search(self, values: list[Any]) -> None:
        self._similar.clear()
        seen: set[int] = set()
        for _ in range(_MAX_DEPTH):
            new = {id(value): value for value in values if gc.is_tracked(value) and id(value) not in seen}
            seen.update(new)
            values = [held for value in new.values() for held in self._open(value)]

    def _open(self, value: Any) -> Iterable[Any]:
        """Note a function, and return what an object holds. It runs none of the object's code."""
        kind = type(value)
        if kind is FunctionType:
            code = value.__code__
            if refs.is_users(code.co_filename) and value not in self._functions[code.co_name]:
                self._functions[code.co_name].append(value)
                for each in with_copies([value]):
                    self._add_nested(each.__code__)
            return [*(value.__closure__ or ()), *vars(value).values()]
        if issubclass(kind, type):
            is_own = sys.modules.get(vars(value).get("__module__", "")) in self._modules
            return vars(value).values() if is_own else ()
        if issubclass(kind, ModuleType) or (kind in (dict, list, tuple, set) and len(value) > _MAX_ITEMS):
            return ()
        return gc.get_referents(value)

    def _add_nested(self, code: CodeType, *outer_names: str) -> None:
        for inner in code.co_consts:
            if type(inner) is CodeType:
                self._nested[inner.co_name].append(inner)
                self._outer_names[inner.co_name].update([code.co_name, *outer_names])
                self._add_nested(inner, code.co_name, *outer_names)


def made_from(codes: list[CodeType]) -> list[FunctionType]:
    """Find the living functions that have one of these codes. It goes through the whole heap."""
    return [each for each in gc.get_referrers(*codes) if type(each) is FunctionType] if codes else []


def defines(outer: FunctionType, function: FunctionType) -> bool:
    return function.__code__.co_qualname.startswith(f"{outer.__code__.co_qualname}.")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _has_all(code: CodeType, names: frozenset[str]) -> bool:
    return bool(names) and names.issubset(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def _variables(module: ModuleType) -> list[Any]:
    return [value for name, value in vars(module).copy().items() if not name.startswith("__")]


namesakes = Namesakes()
