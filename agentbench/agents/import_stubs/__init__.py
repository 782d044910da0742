"""Stubs by import path: `app.mail:deliver`, wherever the function has been handed since."""

from agentbench.agents.import_stubs.cases import enter_import_stubs, import_stub_flaws

__all__ = ["enter_import_stubs", "import_stub_flaws"]
