"""Changes a passing transcript in the ways that agents go wrong, to see whether a check notices."""

from agentbench.mutation.engine import CaseMutations, Counts, Survivor, mutate
from agentbench.mutation.suggestions import Suggestion
from agentbench.mutation.summary import summarise

__all__ = ["CaseMutations", "Counts", "Suggestion", "Survivor", "mutate", "summarise"]
