"""Shows what `accept` and `mutate --apply` changed in the suites, and what they could not."""

from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from agentbench.documents import dump
from agentbench.errors import Position, dotted
from agentbench.files import shown
from agentbench.reporting.text import Paint, indented, one_line, safe
from agentbench.suite.editing import Edited
from agentbench.values import plural


def edits_text(edited: Edited, paint: Paint) -> str:
    blocks = ["\n".join(_diff(shown(file), *texts, paint)) for file, texts in edited.texts.items()]
    for edit, reason in edited.refused:
        checks = dump({dotted(path): value for path, value in edit.values.items()}, compact=True)
        heading = left_alone(edit.position, str(edit.name), f"{reason}. Write this by hand:", paint)
        blocks.append(f"{heading}\n{indented(checks.rstrip(), '    ')}")
    summary = f"Changed {plural(edited.cases, 'case')} in {plural(len(edited.texts), 'file')}."
    return "\n\n".join([*blocks, summary if edited.cases else "No suite was changed."])


def left_alone(position: Position, name: str, reason: str, paint: Paint) -> str:
    place = one_line(f"{shown(position.file)}:{position.line}  {name}")
    return f"{paint('LEFT ALONE', 'yellow')} {place}\n  {one_line(reason[:1].upper() + reason[1:])}"


def _diff(name: str, before: str, after: str, paint: Paint) -> Iterator[str]:
    old, new = before.splitlines(), after.splitlines()
    yield paint(one_line(name), "bold")
    for group in _LocalMatcher(old, new).get_grouped_opcodes(2):
        yield paint(f"@@ line {group[0][3] + 1}", "dim")
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                yield from (f" {safe(line)}" for line in old[old_start:old_end])
            else:
                yield from (paint(f"-{safe(line)}", "red") for line in old[old_start:old_end])
                yield from (paint(f"+{safe(line)}", "green") for line in new[new_start:new_end])


class _LocalMatcher(SequenceMatcher[str]):
    """Compares from one unique line to the next, since difflib alone is quadratic on a long suite."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        in_old, in_new, places = Counter(old), Counter(new), {line: j for j, line in enumerate(new)}
        unique = [(i, places[line]) for i, line in enumerate(old) if in_old[line] == in_new[line] == 1]
        blocks: list[Match] = []
        a = b = 0
        for i, j in [*unique, (len(old), len(new))]:
            if j >= b:
                for x, y, size in SequenceMatcher(None, old[a:i], new[b:j]).get_matching_blocks()[:-1]:
                    last = blocks[-1] if blocks else Match(-1, -1, 0)
                    joins = (last.a + last.size, last.b + last.size) == (a + x, b + y)
                    blocks.append(
                        blocks.pop()._replace(size=last.size + size) if joins else Match(a + x, b + y, size)
                    )
                a, b = i, j
        return [*blocks, Match(len(old), len(new), 0)]
