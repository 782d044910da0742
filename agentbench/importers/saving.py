"""Adds a chat to its suite, and runs the new case to see that it passes."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agentbench import documents
from agentbench.documents.editing import with_case
from agentbench.errors import UsageError
from agentbench.files import read_text, shown, write_whole
from agentbench.importers.chat_case import ChatCase
from agentbench.importers.trying import quiet_harness
from agentbench.redaction import Redactor
from agentbench.results import Result
from agentbench.runner import Entry, Job, Options, Selection, jobs_for
from agentbench.runner.chat.session import ChatSession
from agentbench.runner.recording.case_cassettes import cassette_of, write_recording
from agentbench.runner.trials.trial import Trial
from agentbench.suite.literals import name_of
from agentbench.transcript import UNOBSERVED, Call, Transcript


@dataclass(slots=True)
class Saved:
    pinned: dict[str, str] = field(default_factory=dict)  # This says why each tool is stubbed.
    cassettes: list[Path] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)  # The first is on the fake model.


def require_room(file: Path, name: str, entries: Iterable[Entry]) -> None:
    """Raise UsageError if no case of this name could be added."""
    if not name.strip():
        raise UsageError("--save needs a name for the case")
    if twin := next((entry for entry in entries if entry.name == name), None):
        raise UsageError(
            f"the suite already has a case named `{name}`",
            position=twin.position,
            hint="Choose another name.",
        )
    if not (os.access(file, os.W_OK) and os.access(file.resolve().parent, os.W_OK)):
        raise UsageError(f"cannot write {shown(file)}")
    suite, own = documents.Reader().read(file), documents.load(file).data or {}
    if "$file" in own or ("cases" not in own and (suite.data or {}).get("cases")):
        hint = "Chat with the suite in that file, or give this one a `cases:` list."
        raise UsageError(
            f"{shown(file)} takes its cases from another suite", position=suite.locate(("cases",)), hint=hint
        )
    with_case(_as_it_stands(file), {"name": name}, str(file))


def save(chat: ChatSession, name: str, redactor: Redactor) -> Saved:
    """Add the chat as a case, and stub each tool that would not give the same result again.

    Raises UsageError, with the case as its detail, if the file can no longer take it.
    """
    file, saved = chat.case.suite.path, Saved(dict.fromkeys(_live_tools(chat), "its HTTP was live"))
    chat_case, before = ChatCase(chat, saved.pinned), None
    while True:
        case = redactor.data(chat_case.case(name))
        before = _add(case, file, before)
        options = Options(variants=(chat.job.entry.variant,), ignores_skip=True)
        with quiet_harness(file, options) as harness:
            [entry] = [entry for entry in harness.load([file]) if entry.name == case["name"]]
            jobs = list(jobs_for([entry], Selection(["fake", *entry.suite.models])))
            _record(jobs, chat_case, saved, redactor)
            [faked] = harness.outcomes([replace(jobs[0], then=_transcript_of)])
            if not (tool := next(_changing_tools(chat_case, faked.extra, redactor), None)):
                saved.results = [outcome.result for outcome in (faked, *harness.outcomes(jobs[1:]))]
                return saved
        saved.pinned[tool] = "it gave another result when the case ran"


def _add(case: dict[str, Any], file: Path, before: str | None) -> str:
    """Add the case, and return the text without it. The file may have been edited during the chat."""
    try:
        if before is None:
            before = _as_it_stands(file)
            _require_free(case["name"], file)
        write_whole(file.resolve(), with_case(before, case, str(file)), mode=file.stat().st_mode)
    except (UsageError, OSError) as error:
        reason = error.message if isinstance(error, UsageError) else error.strerror
        message = f"the case was not saved in {shown(file)}: {reason}"
        raise UsageError(message, detail=documents.dump([case]), hint="Add it by hand.") from None
    return before


def _require_free(name: str, file: Path) -> None:
    data = documents.Reader().read(file).data or {}
    cases = data.get("cases") or [] if isinstance(data, dict) else None
    if not isinstance(cases, list | dict):
        raise UsageError("it is no longer a suite")
    if any(isinstance(case, dict) and str(case.get("name")) == name for case in cases):
        raise UsageError(f"it now has a case named `{name}`")


def _as_it_stands(file: Path) -> str:
    read_text(file)  # This says what is wrong with a file that cannot be read.
    return file.read_bytes().decode()


def _record(jobs: list[Job], chat_case: ChatCase, saved: Saved, redactor: Redactor) -> None:
    """Write the cassettes that the case needs to run offline. Only those of an earlier try are replaced."""
    while saved.cassettes:
        saved.cassettes.pop().unlink(missing_ok=True)
    for job in jobs:
        if job.model in ("fake", chat_case.chat.job.model):
            interactions = chat_case.interactions(job.model)
            for recording in cassette_of(job, redactor).recordings(interactions, None):
                if not recording.path.exists():
                    write_recording(recording, job.entry.project.root)
                    saved.cassettes.append(recording.path)


def _transcript_of(trial: Trial, _: Result) -> Transcript:
    return trial.transcript


def _live_tools(chat: ChatSession) -> Iterator[str]:
    """Yield the kernel's tools that made an HTTP request during the chat."""
    for recorded in chat.turns if chat.is_on_kernel else ():
        for live in recorded.live:
            if live.call and live.exchange.kind == "http":
                yield name_of(live.call, chat.transcript.tools)


def _changing_tools(chat_case: ChatCase, transcript: Transcript | None, redactor: Redactor) -> Iterator[str]:
    """Yield the tools that now gave another result, in the order in which they ended."""

    def ending(call: Call) -> Any:
        return redactor.data([call.error, None if call.result is UNOBSERVED else call.result])

    if not (chat_case.chat.is_on_kernel and transcript):
        return
    for recorded, turn in zip(chat_case.chat.turns, transcript.turns, strict=False):
        pairs = list(zip(chat_case.calls(recorded), turn.calls, strict=False))
        changed = [
            then
            for then, now in pairs
            if then.received is not UNOBSERVED
            and now.received is not UNOBSERVED
            and ending(then) != ending(now)
            if then.name == now.name and chat_case.name_of(then) not in chat_case.pinned
        ]
        yield from (chat_case.name_of(c) for c in changed if all(other.parent != c.id for other in changed))
