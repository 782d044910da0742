"""Makes a case from each row. Expressions are filled in once, so a row's own `{{` stays text."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from agentbench.documents import Document
from agentbench.errors import KeyPath, did_you_mean
from agentbench.suite.cases import Case, fingerprint
from agentbench.suite.rows import CrossedRow, Row
from agentbench.suite.service_spec import TEMPLATE_KEYS
from agentbench.templates import TemplateError, render, render_text
from agentbench.transcript import as_text

_LONGEST_LABEL = 60
_OPEN = "{{ '{{' }}"


class _Deferred:
    """Wraps a part of a fake step or of a service's request, which is filled in only when it is used."""

    def __init__(self, value: Any) -> None:
        self.value = value


def variables(row: Row | None) -> dict[str, Any]:
    """Return what expressions see: each cell, and all of them as `row`, unless a column has that name."""
    return {} if row is None else {"row": row, **row}


def column_hint(message: str, row: Row | None) -> str:
    """Say how to reach a column, if the error's expression names one wrongly."""
    for name in row or ():
        if not name.isidentifier() and "{{" in message and name in message and "row[" not in message:
            quoted = json.dumps(name, ensure_ascii=False)
            return f"Write `{{{{ row[{quoted}] }}}}` for a column whose name is not one word."
    missing = re.search(r"\brow[.\[].* has no attribute '(.*)'", message)
    return did_you_mean(missing[1], row) if row and missing else ""


def fill(template: dict[str, Any], row: Row) -> Any:
    """Fill a case in from a row. Fake steps and a service's request wait, since they read more variables."""
    held = _map_steps({key: value for key, value in template.items() if key != "each"}, _Deferred)
    if isinstance(agent := held.get("agent"), dict):
        held["agent"] = {k: _Deferred(v) if k in TEMPLATE_KEYS else v for k, v in agent.items()}
    filled = _map_steps(render(held, variables(row)), _unwrap)
    if isinstance(agent, dict):
        filled["agent"] |= {key: agent[key] for key in TEMPLATE_KEYS if key in agent}
    return filled


def filled_part(case: Case, path: KeyPath) -> object:
    """Return the part of a case at this path, with its row filled in."""
    return Document(fill(case.source.data, case.row or {}), case.source.start, {}).at(path).data


def names(template: object, rows: list[Row]) -> Iterator[str]:
    """Fill in the case's name for each row, and add the row's label unless the name is then unique."""
    filled = [_filled_name(as_text(template), row) for row in rows]
    counts = Counter(filled)
    for name, row in zip(filled, rows, strict=True):
        yield name if counts[name] == 1 and name != template else f"{name} [{label(row)}]"


def label(row: Row) -> str:
    """Name a row by its `id`, or else by its content, so that reordering rows renames none."""
    if isinstance(row, CrossedRow):
        return ", ".join(map(label, row.parts))
    if row.get("id") not in (None, ""):
        return as_text(row["id"])
    content = ", ".join(f"{key}={as_text(value)}" for key, value in sorted(row.items()))
    if len(content) <= _LONGEST_LABEL and content.isprintable():
        return content
    return f"{' '.join(content[: _LONGEST_LABEL - 10].split())}… {fingerprint(row)[:10]}"


def _filled_name(template: str, row: Row) -> str:
    try:
        return render_text(template, variables(row))
    except TemplateError:  # The error is reported when the whole case is filled in.
        return template


def _map_steps(part: Any, change: Callable[[Any], Any], in_steps: bool = False) -> Any:
    """Return a copy of the case in which `change` is applied to each `say`, `call` and `args` of a step."""
    if isinstance(part, list):
        return [_map_steps(item, change, in_steps) for item in part]
    if not isinstance(part, dict):
        return part
    changed = dict(part)
    for key in part.keys() & (("say", "call", "args", "calls") if in_steps else ("turns", "fake")):
        is_leaf = key in ("say", "call", "args")
        changed[key] = change(part[key]) if is_leaf else _map_steps(part[key], change, key != "turns")
    return changed


def _unwrap(value: Any) -> Any:
    """Take a deferred part out of its wrapper. In a part that a row brought, escape each `{{`."""
    if isinstance(value, _Deferred):
        return value.value
    if isinstance(value, dict):
        return {_unwrap(key): _unwrap(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unwrap(item) for item in value]
    return value.replace("{{", _OPEN) if isinstance(value, str) else value
