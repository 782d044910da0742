"""Drives an agent in a process of its own: a line `{"user": …}` in, a line `{"reply": …}` out."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from agentbench.agents.case_context import AgentFactory, CaseContext
from agentbench.agents.outside.adapter import Message
from agentbench.agents.outside.driver import OutsideDriver
from agentbench.agents.outside.process import AgentProcess
from agentbench.errors import CaseError, UsageError
from agentbench.intercept import Gateway
from agentbench.suite import Case
from agentbench.transcript import UNOBSERVED


def command_factory(case: Case) -> AgentFactory:
    path = ("agent", "command")
    folder, (program, *words) = case.folder(path).resolve(), case.agent.command or [""]
    is_path = Path(program).name != program
    if not (found := shutil.which(folder / program if is_path else program)):
        hint = "Write the command as a list of words, and a program beside the suite as `./name`."
        raise UsageError(f"there is no program `{program}` to run", position=case.locate(path), hint=hint)
    code = [folder / program, [folder / word for word in words]]
    return AgentFactory(partial(_start, [str(Path(found).absolute()), *words], folder), code=code)


def _start(command: list[str], folder: Path, context: CaseContext) -> OutsideDriver:
    env = context.exits.enter_context(Gateway(context.env).admit(context.channel))
    process = context.exits.enter_context(AgentProcess(command, folder, env, _message_in))
    context.child_output.append(process.last_lines)
    history = context.case.option("history", [])

    def respond(text: str) -> Any:
        transcript = context.channel.builder.transcript
        first = {"history": history} if history and len(transcript.turns) == 1 else {}
        reply = process.ask(json.dumps({"user": text, **first}))["reply"]
        if first:
            _check_history_was_sent(history, transcript.turns[0].request)
        return reply

    return OutsideDriver(context, respond)


def _message_in(line: str) -> dict[str, Any] | None:
    """Finds the reply in a line. Other output is ignored, also where it starts the reply's own line."""
    for start in dict.fromkeys([0, max(line.find('{"reply"'), 0)]):
        try:
            message = json.loads(line[start:])
        except (ValueError, RecursionError):
            continue
        if isinstance(message, dict) and "reply" in message:
            return message
    return None


def _check_history_was_sent(history: list[Message], request: Any) -> None:
    """Raises if the process read only `user`, since it would pass a case that it was never given."""
    texts = [json.dumps(said["content"])[1:-1] for said in history if isinstance(said.get("content"), str)]
    if texts and request is not UNOBSERVED and not any(text in json.dumps(request) for text in texts):
        hint = "The first line that it reads has the messages under `history`."
        raise CaseError("setup", "the agent's process ignored the case's `history`", hint=hint)
