"""`agentbench chat`."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from agentbench.cli.common import redactors
from agentbench.config import suite_files
from agentbench.errors import CaseError, UsageError
from agentbench.files import shown
from agentbench.importers.saving import require_room, save
from agentbench.redaction import Redactor
from agentbench.reporting.chat_screen import ChatScreen
from agentbench.reporting.failures import explain, explain_usage
from agentbench.runner.chat.process import ChatProcess
from agentbench.runner.chat.session import ChatSession
from agentbench.runner.planning.selection import require_variants
from agentbench.signals import Terminated, exit_code_of
from agentbench.values import plural

_PROMPT = "you> "


def main(args: Namespace) -> NoReturn:
    file = _one_suite(args.suite)
    variants = [args.variant] if args.variant else []
    require_variants(variants, (), [file])
    gc.enable()
    process, chat, code = ChatProcess(file, variants), None, 130
    redactors.append(process.redactor)
    screen = ChatScreen(process.screen, process.redactor)
    try:
        with process.open(args.model) as services:
            entries = [loaded.entry for loaded in process.loader.load([file])]
            screen.on_output(process.printed())
            if args.save is not None:
                require_room(file, args.save, entries)
            chat = ChatSession(process, services, file, args.model, screen)
            try:
                code = _converse(chat, process, screen, args.save)
            except KeyboardInterrupt as interruption:
                code = exit_code_of(interruption)
    finally:
        if chat and args.save is not None and not _save(chat, args.save, process.redactor, screen):
            code = code or 1
    process.screen.flush()
    os._exit(code)  # Python would wait for any thread that the agent has left


def _one_suite(path: Path) -> Path:
    files = suite_files([path])
    if len(files) != 1:
        hint = f"Name one, such as {shown(files[0])}." if files else ""
        raise UsageError(f"{shown(path)} holds {plural(len(files), 'suite')}", hint=hint)
    return files[0]


def _converse(chat: ChatSession, process: ChatProcess, screen: ChatScreen, name: str | None) -> int:
    with process.at_the_terminal():
        is_typed = sys.stdin.isatty()
    lines = _typed(screen) if is_typed else _piped(screen)
    ending = " Ctrl-D ends the talk" + (" and saves it." if name else ".")
    try:
        with chat.open():
            screen.speaker = who = ", ".join(chat.names)
            screen.say(f"Talking to {who} on {chat.job.key.side}.{ending * is_typed}", "dim")
            for note in (*chat.factory.notes, *chat.notes):
                screen.say(note, "dim")
            for text in filter(None, map(str.strip, _read_at_the_terminal(lines, process))):
                _take_turn(chat, text, screen, is_typed)
    except CaseError as error:
        screen.say(explain_usage(error).rstrip(), "yellow")
        return 1
    return int(bool(chat.failed_turns) and not is_typed)


def _read_at_the_terminal(lines: Iterator[str], process: ChatProcess) -> Iterator[str]:
    while True:
        with process.at_the_terminal():
            line = next(lines, None)
        if line is None:
            return
        yield line


def _take_turn(chat: ChatSession, text: str, screen: ChatScreen, is_typed: bool) -> None:
    try:
        chat.say(text.encode(errors="replace").decode())
    except CaseError as error:
        screen.say(explain_usage(error).rstrip(), "yellow")
    except KeyboardInterrupt as interruption:
        screen.say("Stopped.", "yellow")
        if not is_typed or isinstance(interruption, Terminated):
            raise
    else:
        if chat.pause:
            screen.say(chat.pause.prompt, "yellow")
        elif (stop := chat.turns[-1].turn.stop) != "done":
            screen.say(f"The turn was cut off by `{stop}`.", "yellow")


def _typed(screen: ChatScreen) -> Iterator[str]:
    """Yield the lines that are typed. Ctrl-C drops the current one, or ends the talk if that is empty."""
    being_typed: Callable[[], str] = str
    with suppress(ImportError):  # Windows has none, and its console edits lines by itself
        from readline import get_line_buffer as being_typed
    while True:
        try:
            yield input(_PROMPT)
        except EOFError:
            screen.write("\n")
            return
        except KeyboardInterrupt as interruption:
            screen.write("\n")
            if isinstance(interruption, Terminated) or not (sys.stdout.isatty() and being_typed()):
                raise


def _piped(screen: ChatScreen) -> Iterator[str]:
    for line in sys.stdin.buffer:
        if text := line.decode("utf-8-sig", "replace").strip():
            screen.say(_PROMPT + text)
            yield text


def _save(chat: ChatSession, name: str, redactor: Redactor, screen: ChatScreen) -> bool:
    """Save the talk as a case, run it, and return whether it passes."""
    if not chat.turns:
        screen.say("No turn was finished, so nothing was saved.")
        return not chat.failed_turns
    try:
        saved = save(chat, name, redactor)
    except KeyboardInterrupt:
        screen.say(f"Stopped while running `{name}`. See it in {shown(chat.case.suite.path)}.", "yellow")
        raise
    screen.say(f"Saved `{name}` in {shown(chat.case.suite.path)}, with {plural(len(chat.turns), 'turn')}.")
    if chat.failed_turns:
        screen.say(f"  Left out: {plural(chat.failed_turns, 'turn')} that did not finish.")
    for tool, reason in saved.pinned.items():
        screen.say(f"  {tool} is stubbed, since {reason}.")
    for cassette in saved.cassettes:
        screen.say(f"  Recorded {shown(cassette)}.")
    failures = [result for result in saved.results if result["verdict"] != "passed"]
    screen.say("It does not pass yet:" if failures else "It passes.", "yellow" if failures else "green")
    for result in failures:
        screen.write("\n" + explain(result, screen.paint))
    return not failures
