"""What a turn puts to an agent: a message, which may have images and files, or the answer to a pause."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from agentbench.errors import AgentbenchError, CaseError
from agentbench.transcript import as_text
from agentbench.values import as_list


@dataclass(frozen=True, slots=True)
class Media:
    """An image or a file in a message."""

    kind: Literal["image", "file"]
    url: str  # a `data:` URL, or in a history also an address
    name: str = ""

    @classmethod
    def of(cls, kind: Literal["image", "file"], data: bytes, media_type: str, name: str = "") -> Self:
        return cls(kind, f"data:{media_type};base64,{b64encode(data).decode()}", name)

    @property
    def is_inline(self) -> bool:
        return self.url.startswith("data:")

    @property
    def media_type(self) -> str:
        import mimetypes

        return mimetypes.guess_type(self.url)[0] or "application/octet-stream"

    @property
    def data(self) -> bytes:
        return b64decode(self.base64)

    @property
    def base64(self) -> str:
        if not self.is_inline:
            raise CaseError("setup", f"this agent takes the {self.kind} itself, and not its address")
        return self.url.partition(",")[2]


@dataclass(frozen=True, slots=True)
class Approval:
    """Approves or declines the calls that wait: all of them alike, or each by its tool's name."""

    answer: bool | Mapping[str, bool]

    def allows(self, tool: str) -> bool:
        if isinstance(self.answer, bool):
            return self.answer
        if tool not in self.answer:
            hint = "Name each tool that waits, or answer all with `approve: true` or `approve: false`."
            raise CaseError(
                "script", f"`{tool}` waits for approval, and `approve` does not name it", hint=hint
            )
        return self.answer[tool]


@dataclass(frozen=True, slots=True)
class Resume:
    """Answers a pause with any value."""

    value: Any


Part = str | Media
TurnInput = str | list[Part] | Approval | Resume


def needs(given: TurnInput) -> set[str]:
    """Return what an agent must take, beyond text, to be given this: image, file, approve or resume."""
    if isinstance(given, list):
        return {part.kind for part in given if isinstance(part, Media)}
    return set() if isinstance(given, str) else {"approve" if isinstance(given, Approval) else "resume"}


def media_in(content: object) -> set[str]:
    """Return the kinds of media in the `content` of a message in Chat Completions."""
    types = [part.get("type") for part in as_list(content) if isinstance(part, dict)]
    return {kind for name, kind in (("image_url", "image"), ("file", "file")) if name in types}


def input_text(given: TurnInput) -> str:
    """Return the text that stands for the input in a transcript."""
    match given:
        case str():
            return given
        case Approval(answer):
            return f"[approve: {as_text(answer)}]"
        case Resume(value):
            return f"[resume: {as_text(value)}]"
    return "\n".join(part if isinstance(part, str) else _label(part) for part in given)


def _label(media: Media) -> str:
    return f"[{media.kind}: {media.name}]" if media.name else f"[{media.kind}]"


def without_media(content: Any) -> Any:
    """Return a message's `content` with labels in place of its media, for a model that reads only text."""
    return input_text(parts_of(content)) if media_in(content) else content


def chat_content(message: str | list[Part]) -> str | list[dict[str, Any]]:
    """Write a message as the `content` of Chat Completions."""
    return message if isinstance(message, str) else [_chat_part(part) for part in message]


def _chat_part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.kind == "image":
        return {"type": "image_url", "image_url": {"url": part.url}}
    return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}


def parts_of(content: object) -> list[Part]:
    """Read the `content` of a message in Chat Completions, such as one of a case's `history`."""
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        return [_read_part(part) for part in content]
    return [] if content in (None, "") else [as_text(content)]


def _read_part(part: dict[str, Any]) -> Part:
    match part:
        case {"text": str(text)}:
            return text
        case {"image_url": {"url": str(url)} | str(url)}:
            return Media("image", url)
        case {"file": {"file_data": str(url)} as file}:
            return Media("file", url, file.get("filename", ""))
    raise AgentbenchError(f"a message has a part of type `{part['type']}`, which cannot be passed on")
