"""Any JSON API: the suite gives the request, and the paths to the reply and the calls."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentbench.agents.outside.services.protocol import (
    ReportedCall,
    ServiceAnswer,
    ServiceProtocol,
    unexpected,
)
from agentbench.errors import CaseError
from agentbench.templates import words_in
from agentbench.transcript import UNOBSERVED, as_text
from agentbench.turn_input import Part, chat_content, needs
from agentbench.values import ABSENT, as_list, type_word
from agentbench.wire import Response, arguments_of


class PlainJson(ServiceProtocol):
    def ask(self, given: str | list[Part]) -> ServiceAnswer:
        if needs(given):
            self._require("an image or a file", "content", "messages")
        content = chat_content(given)
        messages = [*self.history, {"role": "user", "content": content}]
        text = given if isinstance(given, str) else "\n".join(p for p in given if isinstance(p, str))
        response = self.post(user=text, content=content, history=self.history, messages=messages)
        reply = "".join(self._pieces_of_reply(response))
        self.history = [*messages, {"role": "assistant", "content": reply}]
        return ServiceAnswer(reply, list(self._calls(response)))

    def check(self) -> None:
        if self.history:
            self._require("the case's `history`", "history", "messages")

    def _require(self, what: str, *variables: str) -> None:
        if words_in(self.spec.request).isdisjoint(variables):
            hint = "Put {} in it.".format(" or ".join(f"`{{{{ {name} }}}}`" for name in variables))
            raise CaseError("setup", f"the agent's `request` has no place for {what}", hint=hint)

    def _pieces_of_reply(self, response: Response) -> Iterator[str]:
        """Yield the reply's texts. A mapping becomes JSON text, unless it is one of several in a stream."""
        pieces = _values_at("reply", self.spec.reply, response)
        for piece in pieces:
            is_structured = isinstance(piece, dict) and self.spec.reply and len(pieces) == 1
            if not (is_structured or isinstance(piece, str)):
                problem = f"the service's reply is {type_word(piece)}, not text"
                raise unexpected(problem, response, "Set `reply` to the dotted path of the text.")
            yield as_text(piece)

    def _calls(self, response: Response) -> Iterator[ReportedCall]:
        for found in _values_at("calls", self.spec.calls, response) if self.spec.calls else ():
            for call in as_list(found):
                if not (isinstance(call, dict) and isinstance(call.get("name"), str) and "args" in call):
                    problem = f"`{self.spec.calls}` is not a list of {{name, args, result}}"
                    raise unexpected(problem, found)
                args = arguments_of(call["args"]) if isinstance(call["args"], str) else call["args"]
                error = as_text(call["error"]) if call.get("error") else None
                yield ReportedCall(call["name"], args, call.get("result", UNOBSERVED), error)


def _values_at(key: str, path: str | None, response: Response) -> list[Any]:
    """Return the value at the path in the body, or in each event of a stream that has one."""
    values = [_follow(each, path.split(".") if path else []) for each in _documents(response)]
    if found := [value for value in values if value is not ABSENT and value is not None]:
        return found
    problem = f"the service's answer has nothing at `{path}`" if path else "the service's answer is empty"
    raise unexpected(problem, response, f"Check the agent's `{key}`.")


def _documents(response: Response) -> list[Any]:
    """Return the body, or a stream's events. An error among them raises, even beside a reply."""
    if response.events is not None:
        events = [(event.name, event.data) for event in response.events if event.data != "[DONE]"]
    elif any(kind in response.headers.get("content-type", "") for kind in ("ndjson", "jsonl")):
        try:
            events = [(None, json.loads(line)) for line in as_text(response.body).split("\n") if line.strip()]
        except ValueError:
            raise unexpected("a line of the service's answer is not JSON", response) from None
    elif _is_error(response.body):
        raise unexpected("the service reported an error", response)
    elif "json" in response.headers.get("content-type", ""):
        return _unquoted([response.body])
    else:
        return [response.body]
    for name, data in events:
        if name == "error" or _is_error(data):
            raise unexpected("the service's stream reported an error", data)
        if isinstance(data, str) and data.startswith('{"'):
            raise unexpected("an event of the service's stream is not valid JSON", data)
    documents = [data for _, data in events]
    return documents if response.events is None else _unquoted(documents)


def _unquoted(documents: list[Any]) -> list[Any]:
    """Decode the texts, if all are JSON strings. Only mappings and lists come parsed."""
    if all(each.startswith('"') for each in documents if isinstance(each, str) and each):
        with suppress(ValueError):
            return [json.loads(each) if isinstance(each, str) and each else each for each in documents]
    return documents


def _is_error(data: Any) -> bool:
    return isinstance(data, dict) and bool(data.get("error") or data.get("type") == "error")


def _follow(value: Any, steps: list[str]) -> Any:
    for step in steps:
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            return ABSENT
    return value
