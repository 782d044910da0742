"""Finds the cassettes that no suite can use any more. In any doubt, a cassette stays."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from agentbench.channels.cassettes import cassette_path, find_cassettes, load
from agentbench.channels.cassettes.media import MEDIA_FOLDER
from agentbench.config import find_suites, load_settings
from agentbench.errors import CaseError, UsageError
from agentbench.files import shown
from agentbench.results import BASE
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Job
from agentbench.runner.options import Options
from agentbench.runner.recording.case_cassettes import path_of
from agentbench.runner.recording.modes import replay_first
from agentbench.runner.recording.suite_search import FoundSuite, possible_suites, read_suites
from agentbench.runner.recording.takeover import find_fitting
from agentbench.suite import Problems

Metadata = dict[str, Any]


def unused_cassettes(root: Path, named: Sequence[Path] = ()) -> list[Path]:
    """List them. Raises UsageError while a named suite, or one in the suites' folders, is invalid."""
    folders = [root / folder for folder in load_settings(root).suites if (root / folder).exists()]
    usual = find_suites([*folders, *(path for path in named if path.resolve() != root.resolve())])
    problems = Problems()
    suites = read_suites(usual, problems)
    problems.raise_any()
    cassettes = {
        path: about for path, about in find_cassettes(root) if about and _is_from_a_suite(path, about, root)
    }
    cassettes = _unused_by(suites, cassettes, root)

    recorded_from = {root / str(about["file"]) for about in cassettes.values() if "file" in about}
    stems = {str(about["suite"]) for about in cassettes.values()}
    others = {*possible_suites(root, stems, _refuse), *filter(_may_exist, recorded_from)}
    suites += read_suites(sorted(others - set(usual)))
    if not any(suite.cases for suite in suites):
        raise UsageError(
            "the project has no case, so every cassette would go", hint="Is this the right folder?"
        )
    return list(_unused_by(suites, cassettes, root))


def unused_media(root: Path, gone: Sequence[Path]) -> list[Path]:
    """Find the images and files that no cassette names, once these are gone."""
    files = [
        file for file in sorted((root / MEDIA_FOLDER).glob("*")) if re.fullmatch("[0-9a-f]{64}", file.name)
    ]
    staying = set((root / "cassettes").rglob("*.json")).difference(gone) if files else ()
    try:
        used = {digest for path in staying for digest in _digests_of(path)}
    except CaseError:  # A cassette that cannot be read may name any of them.
        return []
    return [file for file in files if file.name not in used]


def _digests_of(path: Path) -> list[str]:
    return cassette.metadata.get("media", []) if (cassette := load(path)) else []


def still_needed(root: Path, unused: Sequence[Path]) -> set[Path]:
    """Find the cassettes of removed variants that `record` would take over, by replaying their cases."""
    found = {path: each.metadata for path in unused if "+" in path.parents[1].name and (each := load(path))}
    files = sorted(
        {file for about in found.values() if (file := root / str(about.get("file", ""))).is_file()}
    )
    if not files:
        return set()
    variants = sorted({BASE}.union(*(suite.variants for suite in read_suites(files))))
    trials = {(about["suite"], about["case"], about["model"], about["trial"]) for about in found.values()}
    with Harness(files, Options(variants=tuple(variants)), lambda _: None, owns_process=False) as harness:
        entries = harness.load(files)
        jobs = [
            Job(entry, model, trial)
            for (model, trial), entry in product({key[2:] for key in trials}, entries)
            if (entry.suite.name, entry.name, model, trial) in trials
        ]
        stale = replay_first(jobs, "record", harness.run, lambda *_: True)
        fitting = find_fitting([job for job in stale if job.mode == "record"], harness)
    return found.keys() & {path_of(job, part) for job, _ in fitting.values() for part in ("", "judge")}


def remove(paths: Sequence[Path]) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise UsageError(f"cannot remove {shown(path)}: {error.strerror}") from None
        with suppress(OSError):  # it is not empty
            path.parent.rmdir()
            path.parent.parent.rmdir()


def _is_from_a_suite(path: Path, about: Metadata, root: Path) -> bool:
    """Rule out a Python test's cassette, and one that was moved by hand or has redacted names."""
    model, suite, case, part = (str(about.get(key, "")) for key in ("model", "suite", "case", "part"))
    return ".py" not in suite and path == cassette_path(
        root, model, suite, case, about["trial"], part, _variant(about)
    )


def _unused_by(suites: list[FoundSuite], cassettes: dict[Path, Metadata], root: Path) -> dict[Path, Metadata]:
    invalid = {suite.path for suite in suites if suite.name is None}
    return {
        path: about
        for path, about in cassettes.items()
        if not any(
            suite.may_have(str(about["suite"]), str(about["case"]), _variant(about)) for suite in suites
        )
        and root / str(about.get("file", "")) not in invalid
    }


def _variant(about: Metadata) -> str:
    return str(about.get("variant", BASE))


def _may_exist(file: Path) -> bool:
    try:
        file.lstat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def _refuse(error: OSError) -> None:
    message = f"cannot read {shown(error.filename)}, where a suite may be: {error.strerror}"
    raise UsageError(message, hint="Nothing was removed. Make it readable, or move it out of the project.")
