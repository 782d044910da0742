"""Works out who makes a model request: which agent, and inside which tool call.

Both differ between the tasks of one case, so they are kept in context variables.
"""

from collections.abc import Mapping
from contextvars import ContextVar, Token
from dataclasses import dataclass, field, replace

from agentbench.channels.events import ModelRequest
from agentbench.transcript import Call, Tool


@dataclass(slots=True, eq=False)
class CallFrame:
    """A running tool call, or a conversation's top level. Requests inside `with frame:` belong to it."""

    running: "list[CallFrame]"  # the conversation's open frames, which also tells conversations apart
    agent: str | None = None
    call: Call | None = None
    outer: "CallFrame | None" = None
    _tokens: "tuple[Token[CallFrame | None], Token[_Speaker | None]]" = field(init=False)

    def __enter__(self) -> None:
        self._tokens = _frame.set(self), _speaker.set(None)
        self.running.append(self)

    def __exit__(self, *_: object) -> None:
        self.running.remove(self)
        try:
            _frame.reset(self._tokens[0])
            _speaker.reset(self._tokens[1])
        except ValueError:  # An abandoned coroutine is closed in whatever context collects it.
            pass


_Speaker = tuple[CallFrame, str | None]  # an agent's name, and the one frame in which it speaks

_frame: ContextVar[CallFrame | None] = ContextVar("call_frame", default=None)
_speaker: ContextVar[_Speaker | None] = ContextVar("speaker", default=None)


class Attribution:
    """One conversation's running calls and speakers."""

    def __init__(self) -> None:
        self.is_active = False  # Until a driver starts it, only the wire is read.
        self.tool_names: dict[str, tuple[str, str | None]] = {}  # wire name → name and plugin
        self._running: list[CallFrame] = []
        self._top = CallFrame(self._running)

    def start(self, agent: str | None) -> None:
        """Mark this context as the top level. `agent` speaks wherever no other is named."""
        self.is_active, self._top.agent = True, agent
        _frame.set(self._top)

    @property
    def call(self) -> Call | None:
        """The innermost call that the current code runs in."""
        return self._current_frame().call

    @property
    def inherited_call(self) -> Call | None:
        """The call that the current code is sure to run in. Unlike `call`, it makes no guess for a thread."""
        frame = _frame.get()
        return frame.call if frame and frame.running is self._running else None

    @property
    def speaker(self) -> str | None:
        return self._speaker_in(self._current_frame())

    def set_speaker(self, agent: str | None) -> None:
        """Name the agent whose requests this task or thread makes from here on."""
        _speaker.set((self._current_frame(), agent or self._top.agent))

    def frame(self, agent: str | None = None, call: Call | None = None) -> CallFrame:
        """Make a frame in which this agent speaks. Without a `call`, it stays in the current one."""
        outer = self._current_frame()
        return CallFrame(self._running, agent or self._top.agent, call or outer.call, outer)

    def request(self, tools: Mapping[str, Tool]) -> ModelRequest:
        """Describe a request that the current code makes, which offers these tools."""
        frame = self._current_frame()
        return ModelRequest(tools, self._speaker_in(frame), frame.call)

    def named(self, tool: Tool) -> Tool:
        """Give a tool from the wire the name and plugin that its framework knows it by."""
        if names := self.tool_names.get(tool.name):
            return replace(tool, name=names[0], plugin=names[1])
        return tool

    def _current_frame(self) -> CallFrame:
        frame = _frame.get()
        if frame and frame.running is self._running:
            return frame
        # A tool's own thread inherits no context. It works for the running call, if there is just one.
        running = list(self._running)
        outer = {frame.outer for frame in running}
        innermost = [frame for frame in running if frame not in outer]
        return innermost[0] if len(innermost) == 1 else self._top

    def _speaker_in(self, frame: CallFrame) -> str | None:
        speaker = _speaker.get()
        return speaker[1] if speaker and speaker[0] is frame else frame.agent
