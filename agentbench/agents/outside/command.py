"""Drives an agent in a process of its own: a line `{"user": …}` in, a line `{"reply": …}` out."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Self

from agentbench.agents.case_context import AgentFactory, CaseContext
from agentbench.agents.outside.driver import OutsideDriver
from agentbench.agents.outside.messages import Message
from agentbench.agents.outside.process import SECONDS_TO_EXIT, ChildProcess, find_program
from agentbench.errors import CaseError
from agentbench.intercept.gateway import Gateway
from agentbench.suite import Case
from agentbench.transcript import UNOBSERVED
from agentbench.turn_input import Part, chat_content

MAX_LINE_BYTES = 16 * 2**20


def command_factory(case: Case) -> AgentFactory:
    path = ("agent", "command")
    folder, (program, *words) = case.folder(path).resolve(), case.agent.command or [""]
    code = [folder / program, [folder / word for word in words]]
    return AgentFactory(partial(_start, [find_program(program, case, path), *words], folder), code=code)


def _start(command: list[str], folder: Path, context: CaseContext) -> OutsideDriver:
    env = context.exits.enter_context(Gateway(context.env).admit(context.channel))
    process = context.exits.enter_context(_AgentProcess(command, folder, env))
    context.child_output.append(process.last_lines)
    history = context.case.option("history", [])

    def respond(user: str | list[Part]) -> Any:
        transcript = context.channel.builder.transcript
        first = {"history": history} if history and len(transcript.turns) == 1 else {}
        reply = process.ask(json.dumps({"user": chat_content(user), **first}))["reply"]
        if first:
            _check_history_was_sent(history, transcript.turns[0].request)
        return reply

    return OutsideDriver(context, respond, ("image", "file"))


class _AgentProcess(ChildProcess):
    """A process that answers line for line, and that does not outlive its case."""

    def __init__(self, command: list[str], folder: Path, env: Mapping[str, str]) -> None:
        self._heard: SimpleQueue[Any] = SimpleQueue()  # numbered answers, and then the error that ends them
        self._asked = self._answered = 0
        super().__init__(command, folder, env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:  # It may have files to flush.
                self.close_input()
                self.exited.wait(SECONDS_TO_EXIT)
        finally:
            self.kill()
        if not failure:
            self._check_in_step()

    def ask(self, line: str) -> Any:
        assert self._child.stdin
        self._check_in_step()
        self._asked += 1
        with suppress(OSError):  # It has exited, which `_on_exit` reports.
            self._child.stdin.write(f"{line}\n".encode())
            self._child.stdin.flush()
        while not isinstance(heard := self._heard.get(), CaseError):
            number, answer = heard
            if number == self._asked:  # Any other is late, for a turn of a chat that was stopped.
                return answer
        self._heard.put(heard)  # It ends the later turns too.
        raise heard

    def _check_in_step(self) -> None:
        if self._answered > self._asked:
            message = "the agent's process wrote more than one reply to a message"
            raise CaseError("crash", message, hint="Write one line with `reply` for each line that it reads.")

    def _read_output(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(MAX_LINE_BYTES + 1):
                if len(line) > MAX_LINE_BYTES:
                    message = f"the agent's process wrote a line of more than {MAX_LINE_BYTES // 2**20} MB"
                    self._heard.put(CaseError("crash", message))
                    return
                text = line.decode("utf-8-sig", errors="replace")
                if (answer := _message_in(text)) is None:
                    self._print(text)
                else:
                    self._answered += 1
                    self._heard.put((self._answered, answer))

    def _on_exit(self) -> None:
        hint = 'It must answer each line that it reads with a line {"reply": "…"}.'
        message = f"the agent's process {self.ending} before it replied"
        hint = "" if self._child.returncode else hint
        self._heard.put(CaseError("crash", message, detail=self.last_lines(), hint=hint))


def _message_in(line: str) -> dict[str, Any] | None:
    """Find the reply in a line. Other output is ignored, also where it starts the reply's own line."""
    for start in dict.fromkeys([0, max(line.find('{"reply"'), 0)]):
        try:
            message = json.loads(line[start:])
        except (ValueError, RecursionError):
            continue
        if isinstance(message, dict) and "reply" in message:
            return message
    return None


def _check_history_was_sent(history: list[Message], request: Any) -> None:
    """Raise if the process read only `user`, since it would pass a case that it was never given."""
    texts = [json.dumps(said["content"])[1:-1] for said in history if isinstance(said.get("content"), str)]
    if texts and request is not UNOBSERVED and not any(text in json.dumps(request) for text in texts):
        hint = "The first line that it reads has the messages under `history`."
        raise CaseError("setup", "the agent's process ignored the case's `history`", hint=hint)
