"""Shows what `accept` and `mutate --apply` changed in the suites, and what they could not."""

from collections.abc import Iterator
from difflib import unified_diff

from agentbench.documents import dump
from agentbench.errors import Position, dotted
from agentbench.files import shown
from agentbench.reporting.text import Paint, indented, one_line, safe
from agentbench.suite.editing import Edited
from agentbench.values import plural

_STYLES = {"+": "green", "-": "red", "@": "dim"}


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
    for line in unified_diff(before.splitlines(), after.splitlines(), name, name, n=2, lineterm=""):
        yield paint(safe(line), _STYLES[line[0]]) if line[0] in _STYLES else safe(line)
