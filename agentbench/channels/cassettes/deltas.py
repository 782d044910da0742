"""A request's body as an edit of an earlier one, so that a file grows in step with its conversation.

An edit is `{"set": value}`, or for a mapping `{"fields": {key: edit}, "drop": [keys]}`, or for a text
`{"keep": length, "append": text}`, or for a list `{"items": [runs]}`. A run is `{"copy": [start, stop]}`,
`{"add": [values]}`, or an edit of the item that its `"edit"` names. Users' data stands only under `set`
and `add`, where nothing is read as an edit.
"""

from collections import Counter
from os.path import commonprefix
from typing import Any

Edit = dict[str, Any]

MAX_EXPANDED_BYTES = 400_000_000
_MIN_SHARED = 200  # characters; below that, an edit is harder to read than the value itself


class Encoder:
    """Takes a cassette's request bodies in order. Values are compared by `repr`, for which true is not 1."""

    def __init__(self) -> None:
        self._bodies: dict[int, Any] = {}
        self._latest: dict[str, int] = {}  # the last request that held each part

    def encode(self, index: int, body: dict[str, Any]) -> Edit | None:
        """Return the body as an edit, or None if no earlier request has enough in common with it."""
        parts = {repr(part)[:4096] for value in body.values() for part in _parts(value)}
        votes: Counter[int] = Counter()
        for part in parts & self._latest.keys():
            votes[self._latest[part]] += len(part)
        # Several agents may take turns, so the request just before is not always the closest.
        bases = sorted(votes, key=lambda base: (-votes[base], -base))[:3]
        edits = [{"extends": base, **_edit(self._bodies[base], body)} for base in bases]
        self._bodies[index] = body
        self._latest.update(dict.fromkeys(parts, index))
        best = min(edits, key=lambda edit: len(repr(edit)), default=None)
        return best if best and len(repr(best)) < len(repr(body)) else None


def _parts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _edit(old: Any, new: Any) -> Edit:
    if isinstance(old, dict) and isinstance(new, dict):
        changed = (key for key in new if key not in old or repr(old[key]) != repr(new[key]))
        edit: Edit = {"fields": {key: _edit(old.get(key), new[key]) for key in changed}}
        return edit | {"drop": dropped} if (dropped := [key for key in old if key not in new]) else edit
    if isinstance(old, list) and isinstance(new, list):
        return {"items": _runs(old, new)}
    if isinstance(old, str) and isinstance(new, str) and _start_alike(old, new):
        keep = len(old) if new.startswith(old) else len(commonprefix([old, new]))  # noqa: RUF071
        return {"keep": keep, "append": new[keep:]}
    return {"set": new}


def _runs(old: list[Any], new: list[Any]) -> list[Edit]:
    """Describe the new list as runs of items that are copied from the old one, edited or added."""
    known = [repr(item) for item in old]
    places = {text: place for place, text in reversed(list(enumerate(known)))}
    runs: list[Edit] = []
    at = 0  # the old item that would come next
    for item in new:
        text, last = repr(item), runs[-1] if runs else {}
        place = at if known[at : at + 1] == [text] else places.get(text)
        if place == at and "copy" in last:
            last["copy"][1] = at = at + 1
        elif place is not None:
            at = place + 1
            runs.append({"copy": [place, at]})
        elif at < len(old) and _start_alike(known[at], text):
            runs.append({"edit": at, **_edit(old[at], item)})
            at += 1
        elif "add" in last:
            last["add"].append(item)
        else:
            runs.append({"add": [item]})
    return runs


def _start_alike(old: str, new: str) -> bool:
    return len(old) >= _MIN_SHARED and new.startswith(old[:_MIN_SHARED])


class Decoder:
    """Applies a cassette's edits. The results share what they have in common, and must not be changed."""

    def __init__(self) -> None:
        self._bytes = 0

    def apply(self, old: Any, edit: Edit) -> Any:
        if "fields" in edit:
            self._count_bytes(40 * len(old))
            new = old | {key: self.apply(old.get(key), inner) for key, inner in edit["fields"].items()}
            for key in edit.get("drop", ()):
                del new[key]
            return new
        if "items" in edit:
            return [item for run in edit["items"] for item in self._run(old, run)]
        if "keep" in edit:
            self._count_bytes(len(old))
            return old[: edit["keep"]] + edit["append"]
        return edit["set"]

    def _run(self, old: list[Any], run: Edit) -> Any:
        if "copy" not in run:
            return run["add"] if "add" in run else [self.apply(old[run["edit"]], run)]
        start, stop = run["copy"]
        if not 0 <= start < stop <= len(old):
            raise ValueError("it copies items that the earlier request does not have")
        self._count_bytes(8 * (stop - start))
        return old[start:stop]

    def _count_bytes(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_EXPANDED_BYTES:
            raise ValueError(f"its requests expand past the limit of {MAX_EXPANDED_BYTES // 10**6} MB")
