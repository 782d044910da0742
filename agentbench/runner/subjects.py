"""The distinct agents of a run, each imported and fingerprinted once."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from agentbench.agents import blueprint_of
from agentbench.errors import UsageError
from agentbench.runner.jobs import Subject
from agentbench.suite import Case, fingerprint


class Subjects:
    def __init__(self) -> None:
        self._known: dict[object, Subject | UsageError] = {}
        self._digest = cache(_digest)

    def of(self, case: Case) -> Subject:
        own = case.spec.agent
        key = (case.suite, own and (fingerprint(own), case.folder(("agent",))))
        if key not in self._known:
            try:
                blueprint = blueprint_of(case)
                code = [self._digest(file) for file in _files(blueprint.code)]
                self._known[key] = Subject(blueprint, fingerprint([case.suite.spec.agent, own, code]))
            except UsageError as error:
                self._known[key] = error
        if isinstance(subject := self._known[key], UsageError):
            raise subject.with_traceback(None)
        return subject


def _files(code: Iterable[object]) -> Iterator[Path]:
    for part in code:
        if isinstance(part, list):
            yield from _files(part)
        elif isinstance(part, Path):
            yield part
        elif part is not None:
            is_definition = inspect.ismodule(part) or inspect.isclass(part) or inspect.isroutine(part)
            with suppress(TypeError, OSError):  # it is built in
                yield Path(inspect.getfile(part if is_definition else type(part)))  # type: ignore[arg-type]


def _digest(file: Path) -> str:
    with suppress(OSError):  # a word of a command need not be a file
        return blake2b(file.read_bytes().replace(b"\r\n", b"\n"), digest_size=8).hexdigest()
    return ""
