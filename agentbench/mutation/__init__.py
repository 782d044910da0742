"""Changes a passing transcript in the ways that agents go wrong, to see whether a check notices."""

from agentbench.mutation.engine import CaseMutations, mutate
from agentbench.mutation.summary import summarise

__all__ = ["CaseMutations", "mutate", "summarise"]
