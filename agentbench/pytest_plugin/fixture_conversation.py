"""Holds the conversation of a Python test. Each `with` block of the fixture is one of its turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from agentbench.agents.kernel_monitor import monitor_kernels
from agentbench.agents.watching import Watcher, listed_tools
from agentbench.channels import Regex, Script, Step, events
from agentbench.errors import CaseError, Position
from agentbench.files import relative_to
from agentbench.intercept import learn_module_secrets, routing
from agentbench.runner.conversation import CassetteUse, Conversation
from agentbench.runner.jobs import TrialKey
from agentbench.runner.live.limits import Limits
from agentbench.runner.live.meter import Meter
from agentbench.runner.recording.case_cassettes import CaseCassette
from agentbench.runner.recording.estimate import Planned, estimate_cassettes
from agentbench.runner.recording.modes import RunMode
from agentbench.runner.workspace import Workspace
from agentbench.specs import Before, Bounds, Spec
from agentbench.suite import HttpSpec
from agentbench.transcript import Turn
from agentbench.values import as_list
from agentbench.wire import Format, history_of
from agentbench.wire.parts import text_of


class MarkSettings(Spec):
    """What the `agentbench` mark takes. Each key means what it does in a suite."""

    http: list[HttpSpec] = []
    volatile: Annotated[list[Regex], Before(as_list)] = []
    known_tools: Annotated[list[str], Before(as_list)] = []
    watch: Annotated[list[str], Before(as_list)] | None = None
    tool_errors: Literal["allow", "fail"] = "fail"
    max_requests: Annotated[int, Bounds(ge=1)] = 100


class FixtureConversation(Conversation):
    """No driver runs the agent here, so the user's message and the reply are read from the traffic.

    Raises UsageError for a model that is unknown, or that has to go live and has no key.
    """

    def __init__(
        self,
        workspace: Workspace,
        limits: Limits,
        file: Path,
        test: str,
        model: str,
        mode: RunMode,
        settings: MarkSettings,
    ) -> None:
        project = workspace.projects[workspace.root]
        suite = relative_to(file.resolve(), project.root)
        self.key, self.model = TrialKey(suite, test, model, 1), model
        self.position = Position(str(file))  # of the latest block
        self.ambiguous_turns: set[int] = set()  # those whose requests answer several messages of the user
        self._steps: list[Step] = []
        self._user_is_given = self._user_was_found = False
        is_needed = model != "fake" or bool(project.hosts.record)
        cassette = CaseCassette(project.root, self.key, workspace.redactor, is_needed)
        use = _cassette_use(mode, cassette)
        if not isinstance(target := project.model(model), str) and use != "replay":
            target.require_ready()
        super().__init__(
            target,
            cassette,
            use,
            meter=Meter(None if use == "replay" else limits, self.key),
            hosts=project.hosts,
            script=Script(locate=lambda _: self.position),
            http=settings.http,
            volatile=settings.volatile,
            max_requests=settings.max_requests,
        )
        self.channel.listeners.append(self._find_user_message)
        monitor_kernels()
        self.channel.attribution.start(None)
        tools = [tool for reference in settings.watch or () for tool in listed_tools(reference, file.parent)]
        self._watcher = Watcher(self.channel, None if settings.watch is None else tools, settings.known_tools)

    def estimate(self) -> str:
        """Say about how much it will cost to record, or nothing if no model will be recorded."""
        if self.use != "record" or self.model == "fake":
            return ""
        path, price = self._cassette.path, getattr(self.channel.routes.model, "price", None)
        return estimate_cassettes([[Planned(path, path, price)]])

    @contextmanager
    def block(self, steps: list[Step], user: str | None, position: Position) -> Iterator[None]:
        """Take a turn around a `with` block. The channel keeps any fault, whatever the test catches."""
        self.position, self._steps, self.channel.ended = position, steps, False
        self._user_is_given, self._user_was_found = user is not None, False
        try:
            self.open()
        except CaseError as error:
            self.channel.fail(error)
            self.channel.is_offline = True
        try:
            with self.turn(user or "", steps), routing(self.channel), self._watcher.watching():
                yield
        finally:
            learn_module_secrets()
            self.channel.ended = True
            self.report_reply()

    def check_finished(self) -> None:
        self.check_turn()
        super().check_finished()
        if self.model != "fake" and not self.channel.saw_http:
            hint = "Call the model inside the `with` block, through an HTTP library that agentbench sees."
            raise CaseError("unobserved", "no request was seen", position=self.position, hint=hint)

    def report_reply(self) -> None:
        """Take the model's latest text for the turn's reply."""
        self.channel.report(events.TurnEnded(_last_reply(self.transcript.turns[-1])))

    def _find_user_message(self, event: events.ConversationEvent) -> None:
        if self._user_is_given or not isinstance(event, events.RequestMade):
            return
        user = _latest_user_message(event.body, event.wire)
        if not self._user_was_found:
            self._user_was_found = True
            self.channel.report(events.UserMessageFound(user or ""))
            self.channel.script.start_turn(user or "", self._steps, ())
        elif user not in (None, self.transcript.turns[-1].user):
            self.ambiguous_turns.add(len(self.transcript.turns))


def _cassette_use(mode: RunMode, cassette: CaseCassette) -> CassetteUse:
    if mode == "replay" or (mode == "record" and cassette.path.exists()):
        return "replay"
    return "record" if cassette.is_needed and mode != "live" else "live"


def _latest_user_message(body: dict[str, Any], wire: Format) -> str | None:
    users = [message for message in history_of(wire, body) if message["role"] == "user"]
    return text_of(users[-1]["content"]) if users else None


def _last_reply(turn: Turn) -> str:
    """Return the text of the model's last answer, which is empty if that only made calls."""
    last_call = turn.calls[-1].round if turn.calls else 0
    said = [message for message in turn.messages if message.parent is None]
    return said[-1].text if said and said[-1].round >= last_call else ""
