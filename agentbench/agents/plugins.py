"""Loads the plugins that a suite names: Python, OpenAPI and MCP."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agentbench.agents.case_context import CaseContext
from agentbench.errors import KeyPath, UsageError
from agentbench.kernel import Function, functions_of
from agentbench.kernel.plugins import knows_its_functions
from agentbench.suite import Case, PluginSpec


class Plugin(NamedTuple):
    open: Callable[[CaseContext], Any]  # gives one case its instance
    functions: list[Function] | None = None  # None if only an instance can tell
    code: object = None
    shared: bool = False
    notes: Sequence[str] = ()


def plugin_of(name: str, spec: PluginSpec, case: Case, path: KeyPath) -> Plugin:
    if spec.python:
        return _python(name, case.resolve(spec.python, path))
    return _openapi(name, spec, case.folder(path)) if spec.openapi else _mcp(spec, case.folder(path))


def _python(name: str, target: Any) -> Plugin:
    if not isinstance(target, type):
        functions = functions_of(target, name)
        return Plugin(lambda _: target, functions, target, shared=not inspect.isfunction(target))
    if inspect.isabstract(target):
        raise UsageError(f"{target.__name__} is abstract", hint="Name a class that implements its methods.")
    try:
        if {"__init__", "__new__"} & {name for base in target.__mro__[:-1] for name in vars(base)}:
            inspect.signature(target).bind()  # That of `object` takes milliseconds to read.
    except TypeError as error:
        hint = "Give its parameters defaults, and set other values with `given`."
        raise UsageError(f"each case calls {target.__name__}(), which fails: {error}", hint=hint) from None
    shared = _has_class_state(target)
    if not knows_its_functions(target):
        return Plugin(lambda _: target(), None, target, shared)
    # Not `target()`: its constructor may need the case's fixture.
    return Plugin(lambda _: target(), functions_of(object.__new__(target), name), target, shared)


def _has_class_state(plugin: type) -> bool:
    """Tell whether its instances share something like `orders = []` in its body. CONSTANTS do not count."""
    return any(
        isinstance(value, list | dict | set)
        and not (name.isupper() or name.startswith("__") or name == "model_config")
        for owner in plugin.__mro__
        for name, value in vars(owner).items()
    )


def _openapi(name: str, spec: PluginSpec, folder: Path) -> Plugin:
    from agentbench.kernel.openapi import OpenApiPlugin, load_openapi

    def load(source: Path | str) -> OpenApiPlugin:
        return load_openapi(
            source, base_url=spec.base_url, headers=spec.headers, namespacing=spec.namespacing
        )

    def notes(plugin: OpenApiPlugin) -> list[str]:
        return [f"plugin `{name}`: {skipped}" for skipped in plugin.skipped]

    def fetch(context: CaseContext) -> OpenApiPlugin:
        plugin = load(source)
        context.notes += notes(plugin)
        return plugin

    source = spec.openapi or ""
    if source.lower().startswith(("http://", "https://", "${")):
        return Plugin(fetch)
    plugin = load(folder / source)
    return Plugin(lambda _: plugin, functions_of(plugin, name), folder / source, notes=notes(plugin))


def _mcp(spec: PluginSpec, folder: Path) -> Plugin:
    from agentbench.kernel.mcp import McpPlugin

    def start(context: CaseContext) -> McpPlugin:
        server = McpPlugin(spec.mcp or (), cwd=folder, env=spec.env, timeout=context.timeout + 1)
        context.child_output.append(server.last_output)
        context.loop.run(server.__aenter__())
        context.exits.push(lambda *ending: context.loop.run(server.__aexit__(*ending)))
        return server

    return Plugin(start, code=[folder / word for word in spec.mcp or ()])
