"""Images and files in a case's messages. Loading checks them, and only a trial holds their content."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from agentbench.errors import KeyPath, UsageError
from agentbench.files import files_read, missing, shown
from agentbench.specs import NOT_EMPTY, QUOTES_HINT, Before, Flaw, FlawsError, ParsedBy, Text
from agentbench.turn_input import Media, Part, chat_content
from agentbench.values import as_list

if TYPE_CHECKING:
    from agentbench.suite.cases import Case

MAX_MEDIA_BYTES = 20_000_000

_IMAGE_TYPES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def _part(written: object) -> Part | None:
    """Read text, `{image: PATH}` or `{file: PATH}`. The file is not read yet, so its `url` is empty."""
    match written:
        case {"image": str(name), **rest} if not rest:
            return Media("image", name if re.match("https?://", name) else "", name)
        case {"file": str(name), **rest} if not rest:
            return Media("file", "", name)
    return str(written) if type(written) in (str, int) else None


def _valid_part(written: object) -> Part:
    if (part := _part(written)) is None:
        raise FlawsError(
            [Flaw((), "a part of a message is text, {image: PATH} or {file: PATH}", QUOTES_HINT)]
        )
    return part


def _lone_file_as_list(written: object) -> object:
    return [written] if isinstance(written, dict) and _part(written) else written


_WrittenPart = Text | dict[str, str]
_Parts = Annotated[list[Annotated[Part, ParsedBy(_valid_part, _WrittenPart)]], NOT_EMPTY]
UserMessage = Annotated[Text | _Parts, Before(_lone_file_as_list, _WrittenPart | _Parts)]


def media_flaws(case: "Case") -> Iterator[Flaw]:
    for path, media in _named_files(case):
        try:
            _inspect(case, path, media)
        except UsageError as error:
            yield Flaw(path, error.message, error.hint)


def media_digests(case: "Case") -> list[str]:
    """Return a digest of each file that a valid case names."""
    return [_inspect(case, path, media)[1] for path, media in _named_files(case)]


def with_media(case: "Case") -> "Case":
    """Return the case with its files' content, and with its history as Chat Completions has it."""
    changes: dict[str, Any] = {}
    for path, parts in _messages_in_parts(case):
        loaded = [_loaded(case, (*path, i), p) if _is_file(p) else p for i, p in enumerate(parts)]
        match path:
            case "turns", int(index), _:
                turns = changes.setdefault("turns", list(case.spec.turns or ()))
                turns[index] = turns[index].replace(user=loaded)
            case "history", int(index), _:
                history = changes.setdefault("history", [dict(said) for said in case.option("history")])
                history[index]["content"] = [
                    p if isinstance(p, dict) else chat_content([p])[0] for p in loaded
                ]
            case _:
                changes["user"] = loaded
    return replace(case, spec=case.spec.replace(**changes)) if changes else case


def _messages_in_parts(case: "Case") -> Iterator[tuple[KeyPath, list[Any]]]:
    """Yield the path and the parts of each user's message that may name a file."""
    if isinstance(case.spec.user, list):
        yield ("user",), case.spec.user
    for index, said in enumerate(case.option("history", ())):
        if said["role"] == "user" and not isinstance(content := said.get("content"), str):
            parts = [part if (short := _part(part)) is None else short for part in as_list(content)]
            if any(isinstance(part, Media) for part in parts):
                yield ("history", index, "content"), parts
    for index, turn in enumerate(case.spec.turns or ()):
        if isinstance(turn.user, list):
            yield ("turns", index, "user"), turn.user


def _named_files(case: "Case") -> Iterator[tuple[KeyPath, Media]]:
    for path, parts in _messages_in_parts(case):
        yield from (((*path, index), part) for index, part in enumerate(parts) if _is_file(part))


def _is_file(part: object) -> bool:
    return isinstance(part, Media) and not part.url


def _loaded(case: "Case", path: KeyPath, media: Media) -> Media:
    media_type, _ = _inspect(case, path, media)
    file = case.folder(path) / media.name
    return Media.of(media.kind, file.read_bytes(), media_type, file.name)


def _inspect(case: "Case", path: KeyPath, media: Media) -> tuple[str, str]:
    """Return the file's media type and its digest. Raises UsageError if it cannot be sent."""
    file = case.folder(path) / media.name
    files_read.add(file)
    try:
        if not file.is_file():
            raise UsageError(f"{shown(file)} is not a file") if file.exists() else missing(file)
        if (status := file.stat()).st_size > MAX_MEDIA_BYTES:
            raise UsageError(f"{shown(file)} is larger than the limit of {MAX_MEDIA_BYTES // 10**6} MB")
        return _inspect_content(file, media.kind, status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise UsageError(f"cannot read {shown(file)}: {error.strerror}") from None


@lru_cache(maxsize=4096)
def _inspect_content(file: Path, kind: str, _size: int, _modified: int) -> tuple[str, str]:
    import mimetypes

    if not (content := file.read_bytes()):
        raise UsageError(f"{shown(file)} is empty")
    if content.startswith(b"version https://git-lfs"):
        raise UsageError(f"{shown(file)} is a Git LFS pointer", hint="Fetch its content with `git lfs pull`.")
    found = next((name for name, start in _IMAGE_TYPES.items() if re.match(start, content)), None)
    if kind == "image" and not found:
        hint = "Convert it, or send it as {file: PATH}."
        raise UsageError(f"{shown(file)} is not a PNG, JPEG, GIF or WebP image", hint=hint)
    # Python's own table, unlike the machine's, gives every machine the same request.
    media_type = found or mimetypes.MimeTypes().guess_type(file)[0] or "application/octet-stream"
    return media_type, blake2b(content, digest_size=8).hexdigest()
