"""Matches values against matchers. A matcher stays the plain data that the user wrote.

To add a `$` operator, subclass `Operator` and list it in the table below.
"""

from operator import ge, gt, le, lt

from agentbench.checks.matchers import containers, json_schema, logic, scalars
from agentbench.checks.matchers.base import OPERATORS, Fit, is_operators
from agentbench.checks.matchers.fitting import fit, matches

__all__ = ["Fit", "fit", "is_operators", "matches"]

OPERATORS.update(
    {
        "$eq": scalars.Equals(),
        "$any": logic.Anything(),
        "$icontains": scalars.ContainsInAnyCase(),
        "$iequals": scalars.EqualsInAnyCase(),
        "$regex": scalars.MatchesRegex(),
        "$gt": scalars.LowerBound(gt, "more than"),
        "$gte": scalars.LowerBound(ge, "at least"),
        "$lt": scalars.UpperBound(lt, "less than"),
        "$lte": scalars.UpperBound(le, "at most"),
        "$type": scalars.HasType(),
        "$schema": json_schema.FitsSchema(),
        "$partial": containers.Partial(),
        "$optional": logic.OptionalKey(),
        "$one_of": logic.OneOf(),
        "$all": logic.AllOf(),
        "$not": logic.Not(),
        "$contains": containers.Contains(),
        "$len": containers.HasLength(),
        "$unordered": containers.Unordered(),
        "$json": containers.JsonText(),
        "$approx": scalars.Approx(),
        "$tolerance": scalars.Tolerance(),
    }
)
