"""Reads a suite's file into cases."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agentbench.documents import Document, Reader
from agentbench.errors import KeyPath, UsageError
from agentbench.files import shown
from agentbench.results import BASE
from agentbench.specs import Flaw, FlawsError, S, validate
from agentbench.suite import each
from agentbench.suite.agent_spec import AgentSpec, merged
from agentbench.suite.case_spec import CaseSpec
from agentbench.suite.cases import Case, Suite, fingerprint, fingerprinted_keys, layers_of, locate, locate_in
from agentbench.suite.problems import Problems, invalid
from agentbench.suite.rows import Row, read_rows
from agentbench.suite.spec import SuiteSpec
from agentbench.templates import TemplateError, words_in


def load_suite(path: Path, reader: Reader, problems: Problems) -> Suite:
    """Read a suite, and collect its problems. Raises UsageError only if it cannot be read at all."""
    source = reader.read(path)
    data = {} if source.data is None else source.data
    if not isinstance(data, dict):
        hint = "If it is not a suite, start the file's name with `_`."
        raise UsageError("a suite is a mapping with `agent` and `cases`", position=source.start, hint=hint)
    try:
        spec = validate(SuiteSpec, data)
    except FlawsError as error:
        problems.add(invalid(error.flaws, source.locate))
        # Loading goes on, so that the problems of its cases are reported too.
        spec = _valid_part(SuiteSpec, data, error.flaws) or validate(SuiteSpec, {})
    agent = None
    try:
        agent = _agent(data.get("agent"), source.locate)
    except UsageError as error:
        problems.add(error)
    return Suite(
        spec.name or path.stem, path, spec, agent, source, fingerprint(fingerprinted_keys(data)), shown(path)
    )


def variants_of(suite: Suite, problems: Problems) -> dict[str, Suite]:
    """Return the suite as each of its valid variants makes it, `base` among them."""
    found = {BASE: suite}
    for name, changes in suite.spec.variants.items() if suite.agent else ():
        with problems.collecting():
            if name == BASE:
                position, hint = suite.source.locate(("variants", name)), "Give this variant another name."
                raise UsageError(f"`{BASE}` is the suite's own agent", position=position, hint=hint)
            data = merged(suite.spec.agent or {}, changes)
            agent = _agent(data, partial(locate_in, layers_of(suite.source, name)))
            spec = suite.spec.replace(agent=data)
            found[name] = replace(suite, spec=spec, agent=agent, variant=name)
    return found


def cases_of(suite: Suite, reader: Reader, problems: Problems) -> Iterator[tuple[Case, Callable[[], Case]]]:
    """Yield each case with a function that rebuilds it, since 100,000 cases are too big to keep.

    An invalid case yields its valid part, since checking that against the agent may show more problems.
    """
    seen: dict[str, Document] = {}
    for source in _case_sources(suite.source.at(("cases",))) if suite.spec.cases else ():
        try:
            rows = _names_and_rows(suite, source, reader)
        except UsageError as error:
            problems.add(error)
            continue
        for name, row in rows:
            if name is not None and (first := seen.get(name)):
                problems.add(_duplicate(name, source, first))
            seen.setdefault(name, source)
            try:
                case = _case(suite, source, name, row, problems)
            except UsageError as error:
                problems.add(error)
                continue
            if case:
                yield (
                    case,
                    partial(_identity, case) if row is None else partial(_case, suite, source, name, row),
                )


def case_in(suite: Suite, data: dict[str, Any]) -> Any:
    """Build a case that is not in the suite's file, as if it were."""
    return _case(suite, Document(data, suite.source.start, {}), data["name"], None)


def _identity(case: Case) -> Case:
    return case


def _case_sources(cases: Document) -> Iterator[Document]:
    """Yield the source of each case, flattening the lists that a `$file` brings in."""
    if isinstance(cases.data, list):
        for index in range(len(cases.data)):
            yield from _case_sources(cases.at((index,)))
    else:
        yield cases


def _names_and_rows(suite: Suite, source: Document, reader: Reader) -> Iterable[tuple[Any, Row | None]]:
    data = source.data
    if not isinstance(data, dict):
        raise UsageError(
            "a case is a mapping with `name`, `user` or `turns`, and `expect`", position=source.start
        )
    if "each" not in data:
        return [(str(data["name"]) if "name" in data else None, None)]
    rows = read_rows(source.at(("each",)), reader)
    if unfilled := sorted(words_in(suite.source.data.get("always")) & each.variables(rows[0]).keys()):
        raise UsageError(
            f"`always` is not filled in from rows, so its `{unfilled[0]}` would stay text",
            position=suite.source.locate(("always",)),
            hint="Move that check into the case's `expect`. To look for the braces themselves, use `$regex`.",
        )
    return zip(each.names(data.get("name"), rows), rows, strict=True)


def _case(
    suite: Suite, source: Document, name: str, row: Row | None, problems: Problems | None = None
) -> Any:
    """Build and validate a case. Return None if it is valid but its suite's agent is not."""
    data, find = source.data, partial(locate, source, suite)
    try:
        if row is not None:
            data = each.fill(data, row)
            data |= {"name": name} if "name" in data else {}
        spec = validate(CaseSpec, data)
    except TemplateError as error:
        raise _invalid_case([Flaw(error.path, error.message, error.hint)], source, row) from None
    except FlawsError as error:
        problem = _invalid_case(error.flaws, source, row)
        if problems is None or (sound := _valid_part(CaseSpec, data, error.flaws)) is None:
            raise problem from None
        problems.add(problem)
        spec = sound
    else:
        if suite.needs_checks and not (spec.has_checks or suite.source.data.get("always")):
            hint = "Add `expect:`, for example `expect: {calls: []}`, or let `agentbench accept` write it."
            raise UsageError("this case has no check", position=source.start, hint=hint)
    agent = suite.agent if spec.agent is None else _agent(merged(suite.spec.agent, spec.agent), find)
    return Case(suite, name, spec, agent, source, row) if agent else None


def _agent(data: object, find: Callable[[KeyPath], Any]) -> AgentSpec:
    try:
        return validate(AgentSpec, {} if data is None else data)
    except FlawsError as error:
        raise invalid(error.flaws, lambda path: find(("agent", *path))) from None


def _valid_part(spec: type[S], data: dict[str, Any], flaws: list[Flaw]) -> S | None:
    """Validate the data without its flawed keys, and without those that become flawed in turn."""
    rest = deepcopy(data)
    for owner, key in [last for flaw in flaws for last in _keys_along(rest, flaw.path)[-1:]]:
        owner.pop(key, None)
    try:
        return validate(spec, rest)
    except FlawsError as error:
        return None if rest == data else _valid_part(spec, rest, error.flaws)


def _keys_along(data: Any, path: KeyPath) -> list[tuple[dict[Any, Any], Any]]:
    """List each mapping and key along the path. List items are skipped, since their indices must stay."""
    if path and isinstance(data, dict) and path[0] in data:
        return [(data, path[0]), *_keys_along(data[path[0]], path[1:])]
    if path and isinstance(data, list) and isinstance(path[0], int) and path[0] < len(data):
        return _keys_along(data[path[0]], path[1:])
    return []


def _invalid_case(flaws: list[Flaw], source: Document, row: Row | None) -> UsageError:
    hinted = [flaw._replace(hint=each.column_hint(flaw.message, row) or flaw.hint) for flaw in flaws]
    return invalid(hinted, source.locate, "" if row is None else f" (in the row {each.label(row)})")


def _duplicate(name: str, source: Document, first: Document) -> UsageError:
    if first is source:
        message = f"duplicate row (in `{name}`)"
        return UsageError(
            message, position=source.locate(("each",)), hint="Give each row an `id` of its own."
        )
    hint = f"It is also the name of the case on line {first.start.line}."
    return UsageError(f"duplicate case name `{name}`", position=source.locate(("name",)), hint=hint)
