"""The Agent2Agent protocol over JSON-RPC: version 1.0, and 0.3 for a service that does not know 1.0."""

from typing import Any

from agentbench.agents.outside.messages import as_parts
from agentbench.agents.outside.services.protocol import ServiceAnswer, ServiceProtocol, unexpected
from agentbench.errors import CaseError
from agentbench.transcript import as_text
from agentbench.turn_input import Part

_UNKNOWN_METHOD, _UNKNOWN_VERSION = -32601, -32009


class A2A(ServiceProtocol):
    _is_old = False  # the service speaks 0.3
    _sent = 0
    _ids: dict[str, str] = {}  # of the context, and of a task that waits for the user
    _seen: list[Any] = []  # the artifacts that such a task has made in earlier turns

    def check(self) -> None:
        if self.history:
            raise CaseError("setup", "A2A has no place for the case's `history`", hint="Write it as `turns`.")

    def ask(self, given: str | list[Part]) -> ServiceAnswer:
        parts = as_parts(given)
        answer = self._send(parts)
        match answer:
            case {"error": {"code": code}} if code in (_UNKNOWN_METHOD, _UNKNOWN_VERSION) and self._sent == 1:
                self._is_old = True
                answer = self._send(parts)
        match answer:
            case {"result": {"message": dict(message)} | ({"kind": "message"} as message)}:
                self._ids = _present(contextId=message.get("contextId"))
                return ServiceAnswer(_text(message))
            case {"result": {"task": dict(task)} | ({"kind": "task"} as task)}:
                return self._answer_of(task)
            case {"error": error}:
                raise unexpected("the service reported an error", error)
        raise unexpected("the service's answer is neither a message nor a task of A2A", answer)

    def _send(self, parts: list[Part]) -> Any:
        self._sent += 1
        message: dict[str, Any] = {"messageId": f"{self.session}-{self._sent}", **self._ids}
        if self._is_old:
            message |= {"kind": "message", "role": "user", "parts": list(map(_old_part, parts))}
        else:
            message |= {"role": "ROLE_USER", "parts": list(map(_part, parts))}
        params = {"message": message} | ({"configuration": {"blocking": True}} if self._is_old else {})
        method, version = ("message/send", "0.3") if self._is_old else ("SendMessage", "1.0")
        body = {"jsonrpc": "2.0", "id": self._sent, "method": method, "params": params}
        return self.post(body, {"a2a-version": version}).body

    def _answer_of(self, task: dict[str, Any]) -> ServiceAnswer:
        """Read a task. Its new artifacts and the message of its status make the reply."""
        status = task["status"]
        state = status["state"].removeprefix("TASK_STATE_").lower().replace("_", "-")
        if state not in ("completed", "input-required", "rejected"):
            raise unexpected(f"the service's task is `{state}`", _text(status.get("message")) or task)
        artifacts, waits = task.get("artifacts") or [], state == "input-required"
        texts = [_text(each) for each in [*artifacts, status.get("message")] if each not in self._seen]
        self._ids = _present(contextId=task.get("contextId"), taskId=waits and task["id"])
        self._seen = artifacts if waits else []
        reply = "\n".join(dict.fromkeys(filter(None, texts)))
        return ServiceAnswer(reply, stop="filtered" if state == "rejected" else "done")


def _text(holder: dict[str, Any] | None) -> str:
    """Join the parts of a message or an artifact, which may be a stream's pieces. Data becomes JSON."""
    parts = holder["parts"] if holder else []
    return "".join(as_text(part.get("text", part.get("data", ""))) for part in parts)


def _present(**ids: Any) -> dict[str, str]:
    return {name: value for name, value in ids.items() if value}


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"raw": part.base64, "mediaType": part.media_type, "filename": part.name}


def _old_part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"kind": "text", "text": part}
    return {"kind": "file", "file": {"bytes": part.base64, "mimeType": part.media_type, "name": part.name}}
