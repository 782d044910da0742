"""A cassette in memory."""

from dataclasses import dataclass, field
from typing import Any

from agentbench.channels.exchanges import Interaction

# Format 1 holds the requests of these APIs unread, and their streams as one body.
APIS_OF_FORMAT_2 = ("gemini", "bedrock", "ollama")


@dataclass(slots=True)
class Cassette:
    """`metadata` names the model, suite, case and trial. Writing adds `generator` and `format`."""

    interactions: list[Interaction] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    digest: str = field(default="", compare=False)  # of the file that it was loaded from
