"""`agentbench init`."""

import os
import re
from argparse import Namespace
from contextlib import suppress
from itertools import count
from pathlib import Path

from agentbench.errors import InvalidInputError, UsageError
from agentbench.files import missing, relative_to, shown, write_whole
from agentbench.values import plural

_STARTER = Path(__file__).parent / "starter"
_EXAMPLE = ("suites/weather.yaml", "suites/weather.py")
_PROJECT = ("agentbench.toml", "reports/.gitignore")


def main(args: Namespace) -> int:
    """Write the starter files. A file that exists is never changed."""
    if args.agent is not None:
        return _for_agent(args.agent, args.folder)
    _report(_create(args.folder, _EXAMPLE + _PROJECT))
    print(f"\nNext: agentbench run {shown(args.folder / 'suites')}/")
    return 0


def _create(folder: Path, names: tuple[str, ...]) -> dict[Path, bool]:
    """Create the files that are missing, and return for each file whether it is new."""
    pyproject, files = folder / "pyproject.toml", {}
    has_settings = pyproject.is_file() and b"[tool.agentbench" in pyproject.read_bytes()
    for name in names:
        if (path := folder / name).exists():
            files[path] = False
        elif name != "agentbench.toml" or not has_settings:
            write_whole(path, "*\n" if path.name == ".gitignore" else (_STARTER / name).read_bytes())
            files[path] = True
    return files


def _report(files: dict[Path, bool]) -> None:
    for path, is_new in files.items():
        print(f"{'created' if is_new else 'kept':8} {shown(path)}")


def _for_agent(reference: str, folder: Path) -> int:
    from agentbench.importers.first_suite import write_first_suite
    from agentbench.reporting.failures import explain
    from agentbench.reporting.text import one_line

    file, reference = _suite_for(reference, folder)
    if file.exists():
        _report({file: False})
        return 0
    files = _create(folder, _PROJECT) | {file: True}
    try:
        greeting = write_first_suite(file, reference)
    except BaseException as error:
        for path in filter(files.get, files):
            path.unlink(missing_ok=True)
        for made in (file.parent, folder / "reports"):
            with suppress(OSError):  # It holds other files.
                made.rmdir()
        if isinstance(error, InvalidInputError):  # A place in the suite means nothing now that it is gone.
            [problem, *_] = error.problems
            position = None if problem.position and problem.position.file == str(file) else problem.position
            raise UsageError(
                problem.message, position=position, hint=problem.hint, detail=problem.detail
            ) from None
        raise
    _report(files)
    names = one_line(", ".join(tool.name for tool in greeting.tools))
    print(f"\nThe agent offered {plural(len(greeting.tools), 'tool')}{': ' * bool(names)}{names}.")
    if not greeting.passed:
        if "error_info" in greeting.result:  # It quotes the suite of the trial.
            greeting.result["error_info"].pop("quote", None)
        print(f"The suite does not pass yet:\n\n{explain(greeting.result)}")
        return 1
    print(f"Next: agentbench run {shown(file)}")
    return 0


def _suite_for(reference: str, folder: Path) -> tuple[Path, str]:
    """Return the suite's file, and the reference as that file has to write it."""
    from agentbench.config import load_settings

    target, _, name = reference.rpartition(":")
    if not (target and name):
        raise UsageError(f"`{reference}` names no object", hint="Write `--agent app.py:agent`.")
    suites = Path(os.path.normpath(folder.absolute() / next(iter(load_settings(folder).suites), "suites")))
    if target.endswith(".py"):
        if not (source := next(filter(Path.is_file, (Path(target), folder / target)), None)):
            raise missing(Path(target))
        reference = f"{relative_to(source, suites)}:{name}"
    stem = re.findall(r"[^\W_][\w-]*", target.removesuffix(".py") if name == "agent" else name)
    stems = (f"{stem[-1] if stem else 'agent'}{f'_{n}' * (n > 1)}" for n in count(1))
    files = (suites / f"{each}.yaml" for each in stems)
    return next(file for file in files if not file.exists() or _names(file, reference)), reference


def _names(suite: Path, reference: str) -> bool:
    """Tell whether a suite is for this agent, however it writes the path to it."""
    return reference.lstrip("./").encode() in suite.read_bytes()
