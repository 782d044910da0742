"""A case's stubs by import path: checked before anything runs, and in force while it does."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from agentbench import refs
from agentbench.agents.case_context import CaseContext
from agentbench.agents.import_stubs import diversion
from agentbench.agents.import_stubs.targets import Target, targets_of, twins_of
from agentbench.agents.stubs import StandIn
from agentbench.errors import CaseError, UsageError
from agentbench.specs import Flaw
from agentbench.suite import Case


@dataclass(slots=True)
class _Named:
    """What one reference names, in each module that its file was imported as."""

    module: ModuleType
    names: str
    targets: list[Target]
    modules_seen: int = 0

    def held(self) -> list[Target]:
        if self.modules_seen != (count := len(sys.modules)):
            known = {target.function for target in self.targets}
            twins = [target for twin in twins_of(self.module, self.names) for target in targets_of(twin)]
            self.targets = self.targets + [target for target in twins if target.function not in known]
            for target in self.targets:
                diversion.hold(target.function)
            self.modules_seen = count
        return self.targets


_named: dict[tuple[str, Path], _Named] = {}


def import_stub_flaws(case: Case) -> Iterator[Flaw]:
    """Also those of an outside agent's stubs by tool name. Raises UsageError if an import fails."""
    for name in case.stubs:
        path = ("stubs", name)
        if case.agent.command:
            hint = "Answer its requests with `http:`."
            yield Flaw(path, "a stub cannot reach into the process of a `command` agent", hint)
        elif ":" in name:
            _find(name, case).held()
        elif case.agent.kind in ("python", "factory"):
            hint = f"Name the Python function by its import path, such as `app.tools:{name}`."
            yield Flaw(
                path, "an outside agent runs its own tools, so a stub cannot replace one by name", hint
            )


def enter_import_stubs(context: CaseContext) -> None:
    stubs = diversion.CaseStubs(context.channel)
    diversion.this_case.set(stubs)
    for name, forms in context.case.stubs.items():
        if ":" in name:
            named, stand_in = (
                _find(name, context.case),
                StandIn(name.replace(":", "/"), forms, context.channel),
            )
            targets = named.held()
            stubs.stand_ins |= dict.fromkeys(targets, (name, stand_in))
            diversion.ever_stubbed.update(target.function for target in targets)
            context.exits.callback(_check_held, name, named, targets, context)
    if stubs.stand_ins:
        diversion.running.add(stubs)
        context.exits.callback(diversion.running.discard, stubs)


def _find(name: str, case: Case) -> _Named:
    path = ("stubs", name)
    if (key := (name, case.folder(path))) not in _named:
        found, (module, _, names) = case.resolve(name, path), name.partition(":")
        try:
            _named[key] = _Named(refs.import_target(module, key[1]), names, targets_of(found))
        except UsageError as error:
            message = f"`{name}` cannot be stubbed: {error.message}"
            raise UsageError(message, position=case.locate(path), hint=error.hint) from None
    return _named[key]


def _check_held(name: str, named: _Named, targets: list[Target], context: CaseContext) -> None:
    if len(named.held()) > len(targets):
        message = f"the stub `{name}` did not take hold: the case imported its file again, under another name"
        hint = "Name the module as the agent imports it."
        context.channel.fail(
            CaseError("setup", message, position=context.case.locate(("stubs", name)), hint=hint)
        )
