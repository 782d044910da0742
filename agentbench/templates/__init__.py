"""Fills in `{{ expression }}` in cases, fake steps and prompts."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from agentbench.errors import AgentbenchError, KeyPath, did_you_mean
from agentbench.transcript import as_text, to_json

Variables = Mapping[str, Any]
Expression = Callable[[Variables], Any]

_NAME = re.compile(r"\s*([A-Za-z_]\w*)\s*")
_CONSTANTS = {"true", "false", "none", "True", "False", "None"}
# Quotes and braces inside an expression may hold a `}}` that does not end it.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]""", re.S)


class TemplateError(AgentbenchError):
    path: KeyPath = ()


def render(value: Any, variables: Variables) -> Any:
    """Fill in every text within a value, once. A text that is one expression keeps that value's type."""
    if isinstance(value, str):
        if "{{" not in value:
            return value
        parts = _parts(value)
        return (
            parts[0](variables) if len(parts) == 1 and callable(parts[0]) else render_text(value, variables)
        )
    if isinstance(value, list):
        return [_render_at(index, item, variables) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {render_text(key, variables): _render_at(key, item, variables) for key, item in value.items()}
    return value


def render_text(source: str, variables: Variables, escape: Callable[[str, str], str] | None = None) -> str:
    """Fill in a text. `escape` gets each value and the text before it, and returns what is to be written."""
    if "{{" not in source:
        return source
    text = ""
    for part in _parts(source):
        piece = part if isinstance(part, str) else as_text(part(variables))
        text += escape(piece, text) if escape and callable(part) else piece
    return text


def words_in(value: Any) -> set[str]:
    """Return the words in a value's expressions, among which are all the variables that they read."""
    if isinstance(value, list | dict):
        return set().union(*map(words_in, value.values() if isinstance(value, dict) else value))
    expressions = re.findall(r"(?s)\{\{(.*?)\}\}", value) if isinstance(value, str) else ()
    return set(re.findall(r"\w+", " ".join(expressions)))


def check_syntax(value: Any) -> None:
    """Raise TemplateError for a template that could never be filled in."""
    if isinstance(value, str) and "{{" in value:
        _parts(value)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            check_syntax(item)


def _render_at(step: str | int, value: Any, variables: Variables) -> Any:
    try:
        return render(value, variables)
    except TemplateError as error:
        error.path = (step, *error.path)
        raise


@lru_cache(maxsize=4096)
def _parts(source: str) -> list[str | Expression]:
    """Split a template into text and expressions. `{%` and `{#` stay text, as prompts and regexes need."""
    parts: list[str | Expression] = []
    done = 0
    while (start := source.find("{{", done)) >= 0:
        end = _end_of_expression(source, start + 2)
        parts += [source[done:start], _expression(source[start + 2 : end])]
        done = end + 2
    return [part for part in [*parts, source[done:]] if part]


def _end_of_expression(source: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(source, start):
        if depth == 0 and source.startswith("}}", token.start()):
            return token.start()
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    raise TemplateError("`{{` is never closed", hint="To write it as text, use {{ '{{' }}.")


@lru_cache(maxsize=4096)
def _expression(source: str) -> Expression:
    name = _NAME.fullmatch(source)
    # Most expressions are a bare name, which spares the run the import of Jinja.
    compute = _lookup(name[1]) if name and name[1] not in _CONSTANTS else _compiled(source)

    def evaluate(variables: Variables) -> Any:
        try:
            return to_json(compute(variables))
        except Exception as error:
            unknown = re.fullmatch(r"'(\w+)' is undefined", str(error))
            raise TemplateError(
                f"cannot fill in `{{{{{source}}}}}`: {error}",
                hint=did_you_mean(unknown[1], variables) if unknown else "",
            ) from None

    return evaluate


def _lookup(name: str) -> Expression:
    def look_up(variables: Variables) -> Any:
        if name not in variables:
            raise LookupError(f"'{name}' is undefined")
        return variables[name]

    return look_up


def _compiled(source: str) -> Expression:
    from jinja2 import TemplateSyntaxError

    from agentbench.templates.sandbox import compile_expression

    try:
        return compile_expression(source)
    except TemplateSyntaxError as error:
        raise TemplateError(f"`{{{{{source}}}}}` is not a valid expression: {error.message}") from None
