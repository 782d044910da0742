"""Makes the mutants in which an agent gets its reply wrong."""

import re
from collections.abc import Iterator

from agentbench.mutation.transcript_editor import Mutant, TranscriptEditor

MAX_NUMBERS = 3  # At most this many numbers of one reply are changed.
_NUMBER = re.compile(r"[0-9]+(?:[.,:][0-9]+)*")
_LIST_MARK = re.compile(r"^\s*[0-9]+[.)] ", re.MULTILINE)


def reply_mutants(editor: TranscriptEditor) -> Iterator[Mutant]:
    given: set[str] = set()  # These numbers came from the user or a tool.
    for index, turn in enumerate(editor.transcript.turns):
        given.update(_NUMBER.findall(f"{turn.user} {[(call.args, call.result) for call in turn.calls]}"))
        if not (reply := turn.reply or "").strip():
            continue
        yield Mutant("empty_reply", "The reply could be empty", index, editor.with_reply(index, ""))
        numbers = list(dict.fromkeys(_NUMBER.findall(_LIST_MARK.sub("", reply))))
        for number in [each for each in numbers if each in given][:MAX_NUMBERS] or numbers[:1]:
            other = number[:-1] + ("8" if number[-1] == "9" else str(int(number[-1]) + 1))
            transcript = editor.with_reply(index, _with_number_replaced(reply, number, other))
            change = f"The reply could say {other} in place of {number}"
            yield Mutant("other_number", change, index, transcript, number=number)


def _with_number_replaced(text: str, number: str, other: str) -> str:
    return _NUMBER.sub(lambda found: other if found[0] == number else found[0], text)
