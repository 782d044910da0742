"""Fingerprints of the user's code: the same on any machine, and whatever else a run has imported."""

import inspect
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from agentbench import refs

# Read as text, since parsing is slow and an import inside a function may not have run.
_IMPORT = r"(?m)(?:^|[:;])[ \t]*(?:from +(\.*)([\w.]*) +)?import\b *(\([^)]*|(?:\\\n|[\w., ])*)"
_SCRIPTS = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".php", ".jar"}


class SourceFiles:
    def __init__(self) -> None:
        self._read = cache(_read)

    def digests(self, named: Iterable[tuple[str, Path]], code: Iterable[object] = ()) -> dict[Path, str]:
        """Digest the modules that references name, the files of `code`, and all that they import."""
        waiting = {(file, file.parent) for file in _files(code) if not refs.is_ours(str(file))}
        for reference, folder in named:
            module = refs.resolve(reference.rpartition(":")[0] or reference, folder)
            waiting |= {(file, folder) for file in _files([module])}
        digests: dict[tuple[Path, Path], str] = {}
        while waiting:
            file, folder = waiting.pop()
            digests[file, folder], imported = self._read(file, folder)
            waiting |= {(other, folder) for other in imported if (other, folder) not in digests}
        return {file: digest for (file, _), digest in digests.items()}


def _files(code: Iterable[object]) -> Iterator[Path]:
    for part in code:
        if isinstance(part, list):  # a command, whose other words may name files that it writes
            yield from (word for word in part if word.suffix in _SCRIPTS)
        elif isinstance(part, Path):
            yield part
        elif part is not None:
            is_definition = inspect.ismodule(part) or inspect.isclass(part) or inspect.isroutine(part)
            with suppress(TypeError, OSError):  # it is built in
                yield Path(inspect.getfile(part if is_definition else type(part)))  # type: ignore[arg-type]


def _read(file: Path, folder: Path) -> tuple[str, list[Path]]:
    """Return the file's digest, and the files that it imports when a suite in this folder names it."""
    with suppress(OSError):
        if file.is_file():
            content = file.read_bytes().replace(b"\r\n", b"\n")
            is_followed = file.suffix == ".py" and refs.is_users(str(file))
            imported = (
                list(_imported(content.decode("utf-8-sig", "replace"), file, folder)) if is_followed else []
            )
            return blake2b(content, digest_size=8).hexdigest(), imported
    return "", []


def _imported(text: str, file: Path, folder: Path) -> Iterator[Path]:
    top = next((parent for parent in file.parents if not (parent / "__init__.py").exists()), folder)
    homes = {file.parent, top, *refs.homes_of(folder)}
    found = [parent / "__init__.py" for parent in file.parents if top in parent.parents]
    for dots, package, names in re.findall(_IMPORT, re.sub("#.*", "", text)):
        for home in file.resolve().parents[len(dots) - 1 : len(dots)] if dots else homes:
            for name in ["", *re.findall(r"[\w.]+", names)]:
                found += _along(home, f"{package}.{name}")
    return (path for path in found if refs.is_users(str(path)))


def _along(folder: Path, dotted: str) -> Iterator[Path]:
    """Yield the files that importing this name may run."""
    for name in filter(None, dotted.split(".")):
        yield folder / f"{name}.py"
        if not (folder := folder / name).is_dir():
            return
        yield folder / "__init__.py"
