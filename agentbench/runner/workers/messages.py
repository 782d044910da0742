"""What a worker and its parent tell each other: lines of JSON, each a list that starts with its kind.

To a worker: `setup`, `job` and `answer`. From one: `ready`, `refusal`, `beat`, `limits` and `done`.
"""

import json
from typing import Any

from agentbench.files import shown
from agentbench.runner.jobs import Job, Outcome, Recording
from agentbench.runner.recording.case_cassettes import path_of
from agentbench.transcript import Tool

BEAT_SECONDS = 0.25
_PARTS = ("", "judge")


def encode(*message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def decode(line: bytes) -> list[Any]:
    """Anything else is what a dying interpreter says."""
    try:
        if type(message := json.loads(line)) is list:
            return message
    except ValueError:
        pass
    return ["words", line[:500].decode(errors="replace")]


def read_cassettes(job: Job) -> list[str | None]:
    """For a worker that has another disk. Latin-1 carries any bytes, so a damaged file stays damaged."""
    paths = [path_of(job, part) for part in _PARTS if job.has_cassette and job.mode != "live"]
    return [path.read_bytes().decode("latin-1") if path.is_file() else None for path in paths]


def write_cassettes(job: Job, cassettes: list[str | None]) -> None:
    for part, text in zip(_PARTS, cassettes, strict=False):
        (path := path_of(job, part)).unlink(missing_ok=True)
        if text is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode("latin-1"))


class Outcomes:
    """Turns outcomes into plain data, or back. An agent's tools travel only when they change."""

    def __init__(self) -> None:
        self._tools: list[Tool] = []

    def pack(self, job: Job, outcome: Outcome) -> list[Any]:
        is_same, self._tools = outcome.tools == self._tools, outcome.tools
        tools = None if is_same else [[tool.name, tool.plugin, tool.parameters] for tool in outcome.tools]
        recordings = [[r.path != path_of(job), r.text, r.is_whole, r.fills_a_gap] for r in outcome.recordings]
        return [outcome.result, recordings, outcome.rerecord_mode, tools]

    def unpack(self, job: Job, data: list[Any]) -> Outcome:
        """The paths are our own, whatever the worker says."""
        result, recordings, rerecord_mode, tools = data
        if tools is not None:
            self._tools = [Tool(*tool) for tool in tools]
        result["file"] = shown(job.entry.suite.path)
        recordings = [Recording(path_of(job, _PARTS[is_judges]), *rest) for is_judges, *rest in recordings]
        return Outcome(result, recordings, rerecord_mode, self._tools)
