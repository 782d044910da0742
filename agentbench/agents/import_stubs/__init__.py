"""Stubs a function by its import path, such as `app.mail:deliver`, whoever holds a reference to it."""

from agentbench.agents.import_stubs.cases import enter_import_stubs, import_stub_flaws

__all__ = ["enter_import_stubs", "import_stub_flaws"]
