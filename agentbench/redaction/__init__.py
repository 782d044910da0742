"""The one redactor: secrets are known by their value everywhere, and by their field's name in HTTP."""

from agentbench.redaction.fields import Redactor
from agentbench.redaction.names import PLACEHOLDER, is_credential

__all__ = ["PLACEHOLDER", "Redactor", "is_credential"]
