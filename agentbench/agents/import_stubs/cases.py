"""Checks a case's stubs by import path before the run, and puts them in force when the case starts."""

import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from agentbench import refs
from agentbench.agents.case_context import CaseContext
from agentbench.agents.import_stubs import calls
from agentbench.agents.import_stubs.layers import Layer, stubbable_layers, twins_of
from agentbench.agents.stubs import StubPlayer
from agentbench.errors import CaseError, UsageError
from agentbench.specs import Flaw
from agentbench.suite import Case


class _StubbedName:
    """The functions that one stub names, in each module that their file was imported as."""

    def __init__(self, module: ModuleType, names: str, layers: list[Layer]) -> None:
        self.module, self.names, self.layers = module, names, layers
        self.modules_seen = 0

    def patched(self) -> list[Layer]:
        """Patch the functions, also in any module that is new, and return them all."""
        if self.modules_seen != (count := len(sys.modules)):
            known = {layer.function for layer in self.layers}
            twins = [layer for twin in twins_of(self.module, self.names) for layer in stubbable_layers(twin)]
            self.layers = self.layers + [layer for layer in twins if layer.function not in known]
            for layer in self.layers:
                calls.patch(layer.function)
            self.modules_seen = count
        return self.layers


_references: dict[tuple[str, Path], _StubbedName] = {}


def import_stub_flaws(case: Case) -> Iterator[Flaw]:
    """Find the stubs that could not take effect. Raises UsageError if an import fails."""
    for name in case.stubs:
        path = ("stubs", name)
        if case.agent.command or case.agent.url:
            hint = "Answer its requests with `http:`."
            yield Flaw(path, f"a stub cannot reach into the process of a `{case.agent.kind}` agent", hint)
        elif ":" in name:
            _find(name, case).patched()
        elif case.agent.kind in ("python", "factory"):
            hint = f"Name the Python function by its import path, such as `app.tools:{name}`."
            message = "this agent runs its own tools, so a stub cannot replace one by name"
            yield Flaw(path, message, hint)


def enter_import_stubs(context: CaseContext) -> None:
    calls.active.clear()
    for name, stubs in context.case.stubs.items():
        if ":" in name:
            reference = _find(name, context.case)
            player, layers = StubPlayer(name.replace(":", "/"), stubs, context.channel), reference.patched()
            calls.active += [calls.ImportStub(name, layer, player, context.channel) for layer in layers]
            context.exits.callback(_check_still_patched, name, reference, layers, context)


def _find(name: str, case: Case) -> _StubbedName:
    path = ("stubs", name)
    if (key := (name, case.folder(path))) not in _references:
        found, (module, _, names) = case.resolve(name, path), name.partition(":")
        try:
            _references[key] = _StubbedName(
                refs.import_target(module, key[1]), names, stubbable_layers(found)
            )
        except UsageError as error:
            message = f"`{name}` cannot be stubbed: {error.message}"
            raise UsageError(message, position=case.locate(path), hint=error.hint) from None
    return _references[key]


def _check_still_patched(
    name: str, reference: _StubbedName, layers: list[Layer], context: CaseContext
) -> None:
    if len(reference.patched()) > len(layers):
        message = f"the stub `{name}` had no effect: the case imported its file again, under another name"
        hint = "Name the module as the agent imports it."
        position = context.case.locate(("stubs", name))
        context.channel.fail(CaseError("setup", message, position=position, hint=hint))
